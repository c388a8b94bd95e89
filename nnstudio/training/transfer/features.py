"""Runs the backbone on the images whose features are not cached, on all cores."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from hashlib import sha256
from itertools import batched
from math import prod

import numpy as np

from nnstudio.data.data_directory import get_data_directory
from nnstudio.nn.arrays import Array
from nnstudio.nn.containers import Sequential
from nnstudio.nn.frozen_network import fold_batch_norm, run_without_caches
from nnstudio.nn.functional.memory_order import unflatten_examples
from nnstudio.nn.parameter_vector import bind_state
from nnstudio.nn.resnet import FEATURE_COUNT, build_resnet18
from nnstudio.parallel.thread_pool import configure_numpy, count_cores
from nnstudio.training.run import Run
from nnstudio.training.transfer.feature_cache import FeatureCache
from nnstudio.training.transfer.weights import BackboneId, load_state

BATCH_PIXEL_COUNT, MAX_BATCH_SIZE = 8 * 224 * 224, 128
MAX_THREAD_COUNT = 8  # each takes about 100 MB

_cache = FeatureCache()


def enable_disk_cache() -> None:
    """Keep the features of training data in the user's directory. The commands and the window do; a script need not."""
    _cache.path = get_data_directory() / "backbones" / "features.sqlite"


def compute_features(run: Run, inputs: Array) -> Array:
    """Return the features of raw `inputs`, of shape (example_count, 512)."""
    features = np.empty((len(inputs), FEATURE_COUNT), np.float32)
    for _ in fill_features(run, list(inputs), features):
        pass
    return features


def fill_features(run: Run, images: Sequence[Array], out: Array, persist: bool = False) -> Generator[float]:
    """Write the features of `images`, which are raw rows, to `out`. Yield the completed fraction after each batch.

    If `persist`, new features go to the disk cache, even if the generator is closed early.
    """
    keys = _hash_images(run, images)
    features = _cache.find_features(keys)
    missing_images = {key: image for key, image in zip(keys, images, strict=True) if key not in features}
    if missing_images:
        configure_numpy()
        layers, shape = _load_folded_network(run.backbone).layers, run.preprocessor.input_shape
        batch_size = min(max(1, BATCH_PIXEL_COUNT // prod(shape[1:])), MAX_BATCH_SIZE)

        def compute_batch(batch_keys: tuple[bytes, ...]) -> dict[bytes, Array]:
            x = run.preprocessor.transform(np.stack([missing_images[key] for key in batch_keys]))
            output = run_without_caches(layers, unflatten_examples(x, shape))
            return dict(zip(batch_keys, np.ascontiguousarray(output), strict=True))

        new_features: dict[bytes, Array] = {}
        executor = ThreadPoolExecutor(min(count_cores(), MAX_THREAD_COUNT), "features", np.seterr, ("ignore",))
        try:
            yield 0
            for batch_features in executor.map(compute_batch, batched(missing_images, batch_size, strict=False)):
                _cache.add_features(batch_features)
                new_features |= batch_features
                yield len(new_features) / len(missing_images)
        finally:
            executor.shutdown(cancel_futures=True)
            if persist:
                _cache.save_features(new_features)
        features |= new_features
    for index, key in enumerate(keys):
        out[index] = features[key]


def _hash_images(run: Run, images: Sequence[Array]) -> list[bytes]:
    """A key depends on the pixels, and on all else that the features depend on."""
    context = f"{run.backbone} {run.preprocessor.model_dump(include={'image_shape', 'channels', 'mean', 'std'})}"
    return [sha256(context.encode() + image.tobytes()).digest()[:16] for image in images]


@lru_cache(maxsize=1)
def _load_folded_network(backbone: BackboneId | None) -> Sequential:
    network = build_resnet18()
    bind_state(network, load_state(backbone))
    return fold_batch_norm(network)
