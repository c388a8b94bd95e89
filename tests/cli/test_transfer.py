"""--preset transfer and --backbone, with made-up weights and a mock of the download."""

from pathlib import Path

import pytest

from nnstudio.storage.run_file import load_run
from nnstudio.training.transfer import features, weights
from tests.backbone import forget_backbone, hub, write_photos  # noqa: F401
from tests.storage.released_files import read_header

TRAIN = "train --data photos --preset transfer --image-size 32 --epochs 30 --out run.safetensors"


@pytest.fixture
def mock_hub(hub, tmp_path):  # noqa: F811
    write_photos(tmp_path / "photos")
    return hub


def write_weights(directory, content):
    Path(directory).mkdir()
    Path(directory, "model.safetensors").write_bytes(content)


def test_one_download_and_one_feature_extraction_serve_later_commands(nnstudio, mock_hub, monkeypatch):
    assert "Downloading made-up/resnet18" in nnstudio(TRAIN)
    assert load_run(Path("run.safetensors")).metrics["test_accuracy"] == 1
    assert read_header("run.safetensors")["run"]["backbone"] == weights.PRETRAINED.model_dump()
    assert Path("run.safetensors").stat().st_size < 30_000

    forget_backbone()
    monkeypatch.setattr(features, "run_without_caches", None)  # computing a feature would now fail
    assert "Finished" in nnstudio(f"{TRAIN} --seed 1")
    [(repository, _, options)] = mock_hub.calls
    assert (repository, options["token"]) == ("made-up/resnet18", False)


def test_backbone_directory_replaces_the_download(nnstudio, mock_hub, monkeypatch, tmp_path):
    write_weights("lab", mock_hub.content)
    nnstudio(f"{TRAIN} --backbone lab")
    assert weights.get_installed_path().read_bytes() == mock_hub.content

    forget_backbone()
    monkeypatch.setenv("NNSTUDIO_HOME", str(tmp_path / "another user"))
    assert len(load_run(Path("run.safetensors")).history) == 30
    predict = "predict --model run.safetensors photos/red/0.png"
    assert "--backbone" in nnstudio(predict, error_code="missing-backbone")
    assert nnstudio(f"{predict} --backbone lab --json")[0]["label"] == "red"
    assert not mock_hub.calls


def test_wrong_weights_are_refused(nnstudio, mock_hub):
    write_weights("short", b"abc")
    mock_hub.content = mock_hub.content[:-1] + b"?"
    assert "it has 3 bytes" in nnstudio(f"{TRAIN} --backbone short", error_code="wrong-backbone")
    assert "no model.safetensors" in nnstudio(f"{TRAIN} --backbone photos", error_code="missing-backbone")
    assert "SHA-256" in nnstudio(TRAIN, error_code="wrong-backbone")
    assert not Path("run.safetensors").exists() and not weights.get_installed_path().exists()


@pytest.mark.parametrize(
    ("error", "status", "expected"),
    [(ConnectionError(), 2, "could not be reached"), (KeyboardInterrupt(), 130, "download was cancelled")],
)
def test_interrupted_download(nnstudio, mock_hub, error, status, expected):
    def interrupt():
        raise error

    mock_hub.on_chunk = interrupt
    assert expected in nnstudio(TRAIN, status)
    assert not weights.has_weights()


def test_other_presets_download_nothing(nnstudio, mock_hub):
    nnstudio("train --data photos --image-size 8 --hidden 2 --epochs 1")
    assert not mock_hub.calls
