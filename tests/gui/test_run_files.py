import numpy as np
from PySide6.QtWidgets import QApplication


def test_damaged_file_loses_only_its_own_run(launch, home):
    user = launch()
    first, second = user.train_small_run(), user.train_small_run()
    user.window.close()
    (home / "runs" / f"{first.id}.safetensors").write_bytes(b"oops")
    (home / "window.ini").write_text("[General]\nstudio={\nzoom=a\nwindow=3\ntheme=pink")
    user = launch()
    assert [run.id for run in user.runs] == [second.id]
    assert first.id in user.message


def test_a_saved_run_opens_from_the_file_menu(user, tmp_path):
    run = user.train_small_run()
    user.choose_file("save_run", tmp_path / "mine")
    user.trigger_action("delete_run")
    user.choose_file("open_run", tmp_path / "mine.safetensors")
    user.wait_until_idle()
    assert np.array_equal(user.state.active_network.run.parameters, run.parameters)
    user.trigger_action("copy_command")
    assert QApplication.clipboard().text().startswith("nnstudio train --preset classic --epochs 3")
