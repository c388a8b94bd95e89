import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnstudio.analysis.value_axes import Interval, choose_color_interval, format_ticks
from nnstudio.gui.widgets.color_scale import map_to_rgb


@pytest.mark.parametrize(
    ("ticks", "expected"),
    [
        ([0, 0.1, 0.1 + 0.1 + 0.1], ["0", "0.1", "0.3"]),
        ([-5000, 0, 15_000], ["−5k", "0", "15k"]),
        ([500_000, 1_000_000], ["0.5M", "1M"]),
        ([0, 2e-13], ["0", "2e−13"]),
        ([1000.0001, 1000.0002], ["1000.0001", "1000.0002"]),
    ],
)
def test_tick_labels_are_short_and_distinct(ticks, expected):
    assert format_ticks(ticks) == expected


@given(st.lists(st.floats(width=32), max_size=6))
def test_an_interval_contains_its_finite_values_and_has_distinct_ticks(values):
    values = np.array(values)
    interval = Interval.from_values(values)
    fractions = interval.to_fractions(values[np.isfinite(values)])
    assert ((fractions > 0) & (fractions < 1)).all()
    labels = [label for _, label in interval.list_ticks(5)]
    assert len(set(labels)) == len(labels) > 0


def test_the_colour_scale_gets_lighter_and_ignores_an_outlier():
    luminances = map_to_rgb(np.linspace(0, 1, 20)) @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(luminances) > 0).all()
    assert choose_color_interval(np.append(np.linspace(0, 1, 500), 1e6)).high < 1.1
