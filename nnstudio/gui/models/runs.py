"""All the runs that the window lists, which of them are checked, and which one is selected."""

from collections.abc import Collection, Iterable, Sequence
from copy import replace

from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.dataset import DataSource
from nnstudio.errors import InputError
from nnstudio.gui.models.data import is_same_point_kind
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.run_colors import RunColors
from nnstudio.storage.run_index import is_same_snapshot
from nnstudio.storage.run_store import RunStore
from nnstudio.training.run import Run
from nnstudio.training.run_names import generate_run_names

MAX_AUTO_CHECKED_RUNS = 5
BUNDLED_NAME = "Pretrained"


class RunsModel(QObject):
    list_changed = Signal()  # runs were added or removed
    changed = Signal()  # emitted for any change
    selected_changed = Signal()  # another run was selected

    def __init__(self, parent: QObject, store: RunStore, colors: RunColors, notifier: Notifier) -> None:
        super().__init__(parent)
        self.store, self.colors, self._notifier = store, colors, notifier
        self.by_id: dict[str, Run] = {}  # oldest first
        self.previews: dict[str, Run] = {}  # unsaved substitutes, by id, which `selected` and `shown` return
        self.names: dict[str, str] = {}
        self.checked_ids: set[str] = set()
        self.assignment_run_ids: set[str] = set()  # of the open assignment; the toolbar hides their test scores
        self.deleted: list[list[Run]] = []  # the undo stack
        self._selected_id = ""
        self._data_source = DataSource()

    @property
    def selected(self) -> Run | None:
        run = self.by_id.get(self._selected_id)
        return run and self.previews.get(run.id, run)

    @property
    def shown(self) -> list[Run]:
        """The checked runs or, if there are none, the selected run."""
        checked = [self.previews.get(run.id, run) for run in self.by_id.values() if run.id in self.checked_ids]
        return checked or ([self.selected] if self.selected else [])

    @property
    def listed(self) -> list[Run]:
        """The runs of the current dataset, and any others that are checked, selected or active."""
        pinned_ids = {*self.checked_ids, self._selected_id}
        runs = self.by_id.values()
        return [run for run in runs if run.id in pinned_ids or run.is_active or self.is_of_current_data(run)]

    def is_of_current_data(self, run: Run) -> bool:
        return _is_same_data(run.source, self._data_source)

    def set_data_source(self, source: DataSource) -> None:
        """Set the source of the current dataset, by which `listed` is filtered."""
        if source != self._data_source:
            self._data_source = source
            self.changed.emit()

    def uncheck_other_data(self) -> None:
        """Uncheck the inactive runs of other datasets."""
        checked = [run for run in self.by_id.values() if run.id in self.checked_ids]
        self.set_checked(run.id for run in checked if run.is_active or self.is_of_current_data(run))

    def get_name(self, run: Run) -> str:
        return self.names.get(run.id, BUNDLED_NAME)

    def load_weights(self, run: Run) -> Run:
        """Return `run` with its parameters, which a stored run leaves on disk until they are needed."""
        if run.parameters is None and not run.is_active and self.store.get_path(run.id).exists():
            run = replace(self.store.load_run(run.id), name=run.name)
            if run.id in self.by_id:
                self.by_id[run.id] = run
        return run

    def add_planned(self, runs: Sequence[Run]) -> None:
        """Add and check `runs`. A single run is plotted with the latest comparable runs, and a sweep alone."""
        previous = [run for run in self.shown if run.id in self.checked_ids and not run.group and not runs[0].group]
        previous = [run for run in previous if _is_same_data(run.source, runs[0].source)]
        previous = previous[1 - MAX_AUTO_CHECKED_RUNS :]
        self.colors.assign_colors(runs, shown_with=previous)
        self.checked_ids = {run.id for run in (*previous, *runs)}
        self._replace_runs(self.by_id | {run.id: run for run in runs})
        self.select_run(group_runs(runs)[-1].runs[0].id)  # a lesson's last variant is its conclusion

    def add_opened(self, run: Run) -> None:
        """Add a run from a file. It never replaces a stored run, not even another snapshot of the same training."""
        duplicate = next((known for known in self.by_id.values() if self._is_duplicate(known, run)), None)
        if duplicate is None:
            if any(known.created == run.created for known in self.by_id.values()):
                run = replace(run, group="")  # otherwise it would count twice in its group's mean
            self.store.schedule_save(run)
            self._replace_runs(self.by_id | {run.id: run})
        self.select_run((duplicate or run).id)
        self.set_checked([(duplicate or run).id])

    def _is_duplicate(self, known: Run, opened: Run) -> bool:
        """Return whether `known` is the same snapshot as `opened`. A copy with corrupt weights does not count."""
        try:
            return is_same_snapshot(known, opened) and self.load_weights(known).parameters is not None
        except InputError:
            return False

    def apply_reports(self, reports: Iterable[Run]) -> None:
        """Apply and store `reports` from this window's training."""
        never_started = set()
        for report in reports:
            previous = self.by_id[report.id]
            run = self.by_id[report.id] = replace(report, name=previous.name)
            if run.settings.steering != previous.settings.steering:
                self.names = generate_run_names(self.by_id.values())
            if run.status == "stopped" and not run.step_count:
                never_started.add(run.id)
                self.store.discard_run(run.id)
            else:
                self.store.schedule_save(run)
        if never_started:
            self._remove_runs(never_started)
        self.changed.emit()

    def sync_with_store(self, stored: dict[str, Run], saved_ids: Collection[str]) -> None:
        """Apply the changes that other processes have made to the store.

        `saved_ids` are the runs that were completely saved before `stored` was read.
        """
        runs = dict(self.by_id)
        deleted = {run.id: run for batch in self.deleted for run in batch}
        for run_id, run in stored.items():
            known = runs.get(run_id)
            # A deleted run that another process is still training reappears at its next save.
            is_deleted = run_id in deleted and is_same_snapshot(deleted[run_id], run)
            if known is None and not is_deleted and self.store.get_path(run_id).exists():
                runs[run_id] = run
            elif known and not self.store.is_renaming(run_id):
                is_updated = run_id in saved_ids and not is_same_snapshot(known, run)
                runs[run_id] = run if is_updated else known if known.name == run.name else replace(known, name=run.name)
        for run_id in [run_id for run_id in saved_ids if run_id in runs and run_id not in stored]:
            if not self.store.get_path(run_id).exists():
                del runs[run_id]
        if runs.keys() != self.by_id.keys() or any(run is not self.by_id[run.id] for run in runs.values()):
            is_first_scan = not self.by_id
            self._replace_runs(runs)
            self.select_run(self.shown[-1].id if is_first_scan and self.shown else self._selected_id)

    def get_saved_ids(self) -> set[str]:
        """Return the ids of the inactive runs whose latest state is on disk."""
        return {run.id for run in self.by_id.values() if not run.is_active and self.store.is_saved(run.id)}

    def free_weights(self, saved_ids: Collection[str]) -> None:
        """Unload the parameters of those of `saved_ids` that are neither checked nor selected."""
        for run_id in set(saved_ids) - self.checked_ids - {self._selected_id}:
            run = self.by_id.get(run_id)
            is_restorable = run and not run.custom and self.store.get_path(run_id).exists()  # a file holds no code
            if run and run.parameters is not None and is_restorable:
                self.by_id[run_id] = replace(run, parameters=None)

    def select_run(self, run_id: str) -> None:
        has_changed, self._selected_id = run_id != self._selected_id, run_id
        if previous := self.selected:
            with self._notifier.report_errors():
                self.load_weights(previous)
        if has_changed:
            self.selected_changed.emit()
        if has_changed or self.selected is not previous:
            self.changed.emit()

    def set_checked(self, run_ids: Iterable[str]) -> None:
        self.checked_ids = set(run_ids)
        self.changed.emit()

    def set_previews(self, previews: dict[str, Run]) -> None:
        if previews or self.previews:
            self.previews = previews
            self.changed.emit()

    def rename_run(self, run_id: str, name: str) -> None:
        run = self.by_id[run_id] = replace(self.by_id[run_id], name=" ".join(name.split()))
        self.store.rename_run(run_id, run.name)
        self.names = generate_run_names(self.by_id.values())
        self.changed.emit()

    def delete_runs(self, run_ids: Collection[str]) -> None:
        runs = [self.by_id[run_id] for run_id in run_ids]
        if any(run.is_active for run in runs):
            raise InputError("A run cannot be deleted while it is running or queued. Stop it first.", code="run-active")
        for run in runs:
            self.store.delete_run(run.id)
        self.deleted.append(runs)
        self._remove_runs(set(run_ids))

    def undo_delete(self) -> None:
        if self.deleted:
            runs = self.deleted.pop()
            for run in runs:
                self.store.restore_run(run)
                self.checked_ids.add(run.id)
            self.store.flush()  # their files must be back before they are listed
            self._replace_runs(self.by_id | {run.id: run for run in runs})
            self.select_run(runs[0].id)

    def _remove_runs(self, run_ids: set[str]) -> None:
        self.checked_ids -= run_ids
        if self._selected_id in run_ids:
            self.select_run("")
        self._replace_runs({run_id: run for run_id, run in self.by_id.items() if run_id not in run_ids})

    def _replace_runs(self, runs: dict[str, Run]) -> None:
        has_other_runs = runs.keys() != self.by_id.keys()
        self.by_id = dict(sorted(runs.items(), key=lambda item: item[1].created))
        self.names = generate_run_names(self.by_id.values())
        if has_other_runs:
            self.colors.assign_colors(list(self.by_id.values()))
            self.list_changed.emit()
        self.changed.emit()


def _is_same_data(previous: DataSource, new: DataSource) -> bool:
    """Return whether two sources are the same dataset. Edited points are comparable with any set of points."""
    if new.points is not None:
        return is_same_point_kind(previous, new)
    return previous.path == new.path
