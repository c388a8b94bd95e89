import numpy as np

from nnstudio.gui.panels.network.folding import REPLACEMENT_RATIO, select_units


def test_units_keep_their_rows_until_clearly_exceeded():
    assert (shown := select_units(np.array([1.0, 5, 3, 4]), 2)) == [1, 3]
    assert select_units(np.array([1.0, 3, 3.5, 4]), 2, shown) == [1, 3]
    assert select_units(np.array([1.0, 2, 3.5, 4]), 2, shown) == [2, 3]
    assert select_units(np.array([9.0, 0, 9, 0]), 2, shown, can_replace=False) == [1, 3]
    assert select_units(np.array([0.0, 2, 9, 4]), 2, shown, pinned=[0], can_replace=False) == [0, 3]


def test_selection_is_distinct_active_and_stable():
    rng, shown = np.random.default_rng(0), []
    for _ in range(200):
        activity, pinned = rng.exponential(size=30) * rng.integers(2, size=30), int(rng.integers(30))
        shown = select_units(activity, 5, shown, [pinned])
        assert len(set(shown)) == 5 and pinned in shown
        weakest = min(activity[index] for index in shown if index != pinned)
        assert np.delete(activity, shown).max() <= REPLACEMENT_RATIO * weakest + 1e-9
        assert select_units(activity, 5, shown, [pinned]) == shown
