"""Hashes of each run's training examples, so that an evaluation can exclude those examples.

They would reveal whether a person's row was in a table, so they stay in the data directory and never enter a run file.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np

from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.storage.files import get_data_directory, write_atomically
from nnstudio.storage.loading import load_dataset
from nnstudio.training.data_matching import matches_training_data
from nnstudio.training.leakage import hash_training_examples
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.run import Run


def record_training_examples(plan: TrainingPlan) -> None:
    """Store the hashes for the runs of `plan`, unless their data can always be loaded again."""
    for run in plan.runs:
        path = _get_record_path(run)
        if (run.split_sizes.drawings or not run.source.is_self_contained) and not path.exists():
            with suppress(InputError):  # without the record, the hashes come from the data, if that is unchanged
                hashes = hash_training_examples(run, plan.dataset)
                write_atomically(path, hashes.astype("<u8").tobytes(), create_directory=True)


def read_training_hashes(run: Run) -> Array | None:
    """Return the hashes from `run`'s record, or None if it has none."""
    with suppress(OSError, ValueError):
        return np.frombuffer(_get_record_path(run).read_bytes(), "<u8")
    return None


def find_training_hashes(run: Run) -> Array | None:
    """Return the hashes from `run`'s record, or else from its data. Return None if neither is on this machine."""
    if not run.split_sizes.train:
        return None
    if (hashes := read_training_hashes(run)) is not None:
        return hashes
    with suppress(InputError):
        dataset = load_dataset(run.source)
        if matches_training_data(run, dataset):
            return hash_training_examples(run, dataset)
    return None


def _get_record_path(run: Run) -> Path:
    """Runs share a record if they were trained on the same examples, encoded in the same way."""
    sizes, preprocessor = run.split_sizes, run.preprocessor
    data_id = run.fingerprint.train_validation if run.fingerprint and not sizes.drawings else run.created.isoformat()
    scaling = list(preprocessor.get_scaling().values()) if isinstance(preprocessor, TabularPreprocessor) else []
    identity = f"{data_id} {sizes.train} ".encode() + np.array(scaling, "<f8").tobytes()
    return get_data_directory() / "training-hashes" / sha256(identity).hexdigest()[:32]
