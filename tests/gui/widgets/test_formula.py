"""Line breaks in typeset and inline formulas."""

from nnstudio.gui.widgets.formula import layout_equations, split_terms
from nnstudio.gui.widgets.rich_text_view import insert_no_break_spaces
from nnstudio.nn.costs import BUILT_IN_COSTS


def test_formulas_break_only_outside_brackets(qapp):
    assert split_terms("δ = a − y + (1 − y) ‖y − a‖ + {1 − a/2}") == [
        "δ = a",
        " − y",
        " + (1 − y) ‖y − a‖",
        " + {1 − a/2}",
    ]
    for line in layout_equations([f"C = {cost.formula}" for cost in BUILT_IN_COSTS.values()], 170):
        letters = "".join(text for _, _, text in line.glyphs)
        assert sum(map(letters.count, "([")) == sum(map(letters.count, ")]"))
        assert not set(letters) & set("_^{}/")


def test_no_break_spaces_keep_formulas_on_one_line():
    assert insert_no_break_spaces("so δ = (a + y) x (as you see)").split(" ") == [
        "so",
        "δ\xa0=\xa0(a\xa0+\xa0y)",
        "x",
        "(as",
        "you",
        "see)",
    ]
