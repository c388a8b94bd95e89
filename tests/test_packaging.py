import configparser
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGING_DIRECTORY = ROOT / "resources" / "packaging"


def load_function(file_name, function_name):
    return runpy.run_path(str(PACKAGING_DIRECTORY / file_name))[function_name]


def test_bundle_excludes_test_tools_and_keeps_transitive_dependencies():
    excluded = set(load_function("dependencies.py", "find_unrelated_modules")(["pandas", "Jinja2>=3"]))
    assert {"ipykernel", "nbclient", "pytest", "hypothesis", "openpyxl"} <= excluded  # the last two are pandas extras
    assert excluded.isdisjoint({"pandas", "numpy", "dateutil", "jinja2", "markupsafe", "nnstudio"})


def test_required_glibc_version_is_the_numerically_newest_reference():
    parse_glibc_version = load_function("glibc.py", "parse_glibc_version")
    definitions = "Version definitions:\n2 0x00 0x069691b9 GLIBC_2.39\n"
    names = ["GLIBC_2.4", "GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_PRIVATE", "GLIBCXX_3.4.29"]
    references = "Version References:\n" + "".join(f"    0x0d696914 0x00 02 {name}\n" for name in names)
    assert parse_glibc_version(definitions + references) == (2, 34)
    assert parse_glibc_version(definitions) == ()


def test_no_package_associates_a_file_type():
    desktop_entry = configparser.ConfigParser(interpolation=None)
    desktop_entry.read(PACKAGING_DIRECTORY / "nnstudio.desktop", "utf-8")
    assert "MimeType" not in desktop_entry["Desktop Entry"]
    installer = (PACKAGING_DIRECTORY / "nnstudio.nsi").read_text("utf-8")
    assert set(re.findall(r'WriteReg\w+ (\w+ "[^"]+")', installer)) == {'HKCU "${KEY}"'}  # the uninstaller's key
    assert "CFBundleDocumentTypes" not in (PACKAGING_DIRECTORY / "nnstudio.spec").read_text("utf-8")


def test_workflow_lists_exactly_the_test_files_that_need_pytorch():
    workflow = (ROOT / ".github" / "workflows" / "build.yml").read_text("utf-8")
    expected = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "tests").rglob("test_*.py")
        if re.search(r'importorskip\("torch"\)', path.read_text("utf-8"))
    }
    assert set(re.findall(r"tests/\S+\.py", workflow)) == expected
