import runpy
from importlib.metadata import distribution
from pathlib import Path

import pytest

NOTICES = runpy.run_path(str(Path(__file__).parents[1] / "resources" / "packaging" / "notices.py"))


def test_notices_list_rust_crates_with_their_licence_texts():
    packages = map(distribution, ["numpy", "pydantic-core", "python-calamine", "safetensors"])
    sections = dict(NOTICES["format_crate_notices"](packages))
    crate_lists = [text for title, text in sections.items() if title.startswith("Rust crates in")]
    assert len(crate_lists) == 3
    assert all("\npyo3 " in text for text in crate_lists)
    assert "\ncalamine " in "\n" + crate_lists[1]
    assert "Permission is hereby granted" in sections["MIT, a licence of Rust crates above"]
    assert "END OF TERMS AND CONDITIONS" in sections["Apache-2.0, a licence of Rust crates above"]


def test_gpl_encoder_stops_the_build():
    with pytest.raises(SystemExit, match="libx265"):
        NOTICES["format_notices"]([], [Path("libx265.so.224")])
