import json

import numpy as np

from nnstudio.data.readers.stroke_files import Drawing
from nnstudio.storage.drawings import add_drawings, delete_drawings, get_drawings_path, load_drawings
from tests.helpers import ONE, SEVEN, to_arrays


def test_invalid_lines_are_preserved():
    add_drawings([Drawing("7", to_arrays(SEVEN)), Drawing("007", to_arrays(ONE))])
    first_line = get_drawings_path().read_text().splitlines()[0]
    assert json.loads(first_line) == {"label": 7, "strokes": np.array(SEVEN).tolist()}
    get_drawings_path().write_text(get_drawings_path().read_text() + "oops\n")
    delete_drawings(load_drawings()[:1])
    assert [drawing.label for drawing in load_drawings()] == ["007"]
    assert "oops" in get_drawings_path().read_text()


def test_each_drawing_is_parsed_once(monkeypatch):
    add_drawings([Drawing("1", to_arrays([[(number, 0)]])) for number in range(10_100)])
    load_drawings()
    parsed, parse = [], Drawing.parse
    monkeypatch.setattr(Drawing, "parse", lambda line: parsed.append(line) or parse(line))
    add_drawings([Drawing("7", to_arrays(SEVEN))])
    assert (len(load_drawings()), len(parsed)) == (10_101, 1)
