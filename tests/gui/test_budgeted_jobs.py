from types import SimpleNamespace

import pytest

from nnstudio.gui.models.budgeted_jobs import MAX_TIME_FRACTION, BudgetedJobs


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    for name in ("monotonic", "thread_time"):
        monkeypatch.setattr(f"nnstudio.gui.models.budgeted_jobs.{name}", lambda: clock.seconds)
    return clock


def create_jobs(queue):
    """Return jobs that run synchronously."""
    runner = SimpleNamespace(start=lambda key, function, *_: function(None), get_progress=lambda key: None)
    return BudgetedJobs(runner, queue)


def start_job(jobs, key, clock):
    """Run a job that takes one second."""
    jobs.start(key, lambda _: setattr(clock, "seconds", clock.seconds + 1), print)


def test_all_views_share_one_fraction_of_the_training_time(clock):
    jobs, job_count = create_jobs(SimpleNamespace(is_busy=True, is_paused=False, is_rate_limited=False)), 0
    while clock.seconds < 1000:
        clock.seconds += 0.1
        for key in ("map", "score"):
            if jobs.can_start(key):
                start_job(jobs, key, clock)
                job_count += 1
    assert job_count / clock.seconds == pytest.approx(MAX_TIME_FRACTION, rel=0.05)


@pytest.mark.parametrize("change", [{"is_busy": False}, {"is_paused": True}, {"is_rate_limited": True}])
def test_the_budget_applies_only_to_training_at_full_speed(clock, change):
    jobs = create_jobs(queue := SimpleNamespace(is_busy=True, is_paused=False, is_rate_limited=False))
    start_job(jobs, "map", clock)
    assert not jobs.can_start("map")
    vars(queue).update(change)
    assert jobs.can_start("map")
