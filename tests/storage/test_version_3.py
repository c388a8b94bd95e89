"""The names in a version 3 run file. Additions are allowed; renaming or removing one needs a migration."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from tests.helpers import SMALL_RUN_FLAGS, collect_key_paths
from tests.storage.released_files import install_fixtures, read_header

SNAPSHOT_PATH = Path(__file__).with_name("version_3_names.json")


def collect_stored_names(nnstudio):
    """Train on each kind of data. Return the header's key paths and the tensor names, by kind."""
    flags_by_kind = {
        "mnist": f"{SMALL_RUN_FLAGS} --hidden conv2:5,pool,4",
        "framed images": "--data data/framed.csv --hidden 2",
        "table": "--data data/gaps.csv --hidden 2",
        "points": "--data points:xor --hidden 2",
    }
    names = {}
    for kind, flags in flags_by_kind.items():
        nnstudio(f"train {flags} --epochs 1 --out run.safetensors")
        header, tensors = read_header("run.safetensors"), load_file("run.safetensors")
        assert (header["format_version"], set(header.pop("checksums"))) == (3, set(tensors))
        names |= {f"{kind}: header": collect_key_paths(header), f"{kind}: tensors": sorted(tensors)}
    return names


def test_every_header_key_and_tensor_name_is_present(nnstudio, tmp_path, home):
    install_fixtures(tmp_path, home)
    expected, current = json.loads(SNAPSHOT_PATH.read_text("utf-8")), collect_stored_names(nnstudio)
    assert [(group, name) for group in expected for name in expected[group] if name not in current[group]] == []
