"""Transfer learning through the window, with made-up weights and a mock of the download."""

from dataclasses import replace
from threading import Event

from nnstudio.gui.models import transfer
from nnstudio.training.presets import load_preset
from tests.backbone import forget_backbone, hub, write_photos  # noqa: F401


def test_offer_download_train_and_reopen_without_weights(hub, launch, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(transfer, "load_preset", lambda name: replace(load_preset(name), image_size=(36, 36)))
    user = launch()
    assert not user.find_widget("use_transfer").isVisible()
    user.drop_files(write_photos(tmp_path / "photos"))
    user.wait_until_idle()
    user.click_widget("use_transfer")
    user.set_fields(epochs=30)
    user.trigger_action("train")  # waits for the reload, and then for the weights
    user.wait_until_idle()
    assert user.state.data.current.preprocessor.image_shape == (36, 36)
    assert (hub.calls, user.runs) == ([], [])

    is_released = Event()
    hub.on_chunk = lambda: is_released.wait(60)
    user.click_widget("download_backbone")
    user.wait_until(lambda: "50%" in user.find_widget("transfer_message").text())
    user.click_widget("cancel_download")
    is_released.set()
    user.wait_until_idle()
    assert not user.runs

    user.trigger_action("train")
    user.click_widget("download_backbone")
    user.wait_until(lambda: user.runs)
    user.wait_until_idle()
    [run] = user.runs
    assert (run.status, run.metrics["test_accuracy"], user.message) == ("finished", 1, "")
    assert user.state.active_network.run.id == run.id
    assert not user.find_widget("transfer_message").isVisible()

    user.set_fields(preset="photos")
    user.wait_until_idle()
    assert user.state.data.current.source.image_size is None

    user.window.close()
    forget_backbone()
    (tmp_path / "lab").mkdir()
    (tmp_path / "hub-cache.safetensors").rename(tmp_path / "lab" / "model.safetensors")
    user = launch()
    user.wait_until(lambda: user.runs)
    user.state.runs.select_run(user.runs[0].id)
    user.wait_until_idle()
    assert "needs its pretrained weights" in user.find_widget("transfer_message").text()
    assert (len(user.state.runs.selected.history), user.message) == (30, "")
    user.click_widget("backbone")
    user.choose_file(None, tmp_path / "lab")
    user.wait_until_idle()
    assert user.state.active_network.run.backbone == run.backbone
    assert len(hub.calls) == 2
