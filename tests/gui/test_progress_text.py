"""The toolbar's description of training, from a mock of the queue."""

from copy import replace
from types import SimpleNamespace

from nnstudio.gui.models.progress import describe_progress
from nnstudio.training.split_sizes import SplitSizes
from tests.helpers import plan_small_run


def test_speed_of_a_transformer_counts_characters_and_not_windows(small_mnist):
    run = replace(plan_small_run(small_mnist), status="running", seconds=2, epoch=0.5)
    run = replace(run, split_sizes=SplitSizes(train=32_000, sequences=1000))
    flags = dict.fromkeys(("is_paused", "is_stopping", "is_rate_limited"), False)
    queue = SimpleNamespace(is_busy=True, current_runs=[run], elapsed_seconds=2, waiting_count=0, **flags)
    assert describe_progress(queue, SimpleNamespace(assignment_run_ids=set())).details.startswith("8,000 ")
