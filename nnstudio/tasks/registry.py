"""The types of task. A new one is a module of this package and an entry here."""

from nnstudio.data.dataset import Dataset
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.regression import RegressionTask

TASK_TYPES: dict[str, type[Task]] = {
    task_type.name: task_type for task_type in (ClassificationTask, RegressionTask, NextTokenTask)
}


def find_task_type(dataset: Dataset) -> type[Task]:
    return next(task_type for task_type in TASK_TYPES.values() if task_type.supports(dataset))
