"""The backbone's features, by a hash of each image: in memory, and optionally on disk."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.resnet import FEATURE_COUNT

MAX_IMAGE_COUNT = 100_000  # in memory, and on disk. An image takes 2 KB, and the oldest are dropped first


class FeatureCache:
    """A failure to read or write the database is ignored, since features can be computed again."""

    def __init__(self, max_image_count: int = MAX_IMAGE_COUNT) -> None:
        self.path: Path | None = None  # of the database. With None, no file is read or written
        self._max_image_count = max_image_count
        self._features: dict[bytes, Array] = {}
        self._lock = Lock()

    def find_features(self, keys: Sequence[bytes]) -> dict[bytes, Array]:
        """Return the features of those `keys` that are cached."""
        with self._lock:
            features = {key: self._features[key] for key in keys if key in self._features}
        if self.path and (missing_keys := set(keys) - features.keys()) and self.path.is_file():
            with suppress(OSError, sqlite3.Error), _open_database(self.path) as database:
                for key in missing_keys:
                    row = database.execute("SELECT value FROM features WHERE key = ?", (key,)).fetchone()
                    if row and len(row[0]) == 4 * FEATURE_COUNT:
                        features[key] = np.frombuffer(row[0], "<f4")
            self.add_features(features)
        return features

    def add_features(self, features: Mapping[bytes, Array]) -> None:
        with self._lock:
            self._features |= features
            while len(self._features) > self._max_image_count:
                del self._features[next(iter(self._features))]

    def save_features(self, features: Mapping[bytes, Array]) -> None:
        if self.path is None or not features:
            return
        rows = ((key, values.astype("<f4").tobytes()) for key, values in features.items())
        with suppress(OSError, sqlite3.Error), _open_database(self.path) as database:
            database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)
            database.execute(
                "DELETE FROM features WHERE rowid <= (SELECT max(rowid) FROM features) - ?", (self._max_image_count,)
            )


@contextmanager
def _open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection within one transaction. A damaged file is deleted, so that the next use starts a new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA page_size = 32768")  # the default page would hold one row, and be half empty
            database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            path.unlink(missing_ok=True)
        raise
