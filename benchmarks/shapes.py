"""Convolutions of unusual shapes, beside PyTorch."""

from benchmarks.common import CONVOLUTIONAL, print_table
from benchmarks.peers import ROUND_COUNT, Timing, compare_frameworks

# (hidden, batch_size, image_size, train_size)
SHAPES = {
    "One map": ("conv1:5,pool,30", 32, 28, 20_000),
    "7×7 kernels": ("conv16:7,pool,conv32:7,pool,64", 32, 28, 10_000),
    "No pooling": ("conv8:3,conv16:3,conv16:3", 32, 28, 5000),
    "Batch 1": ("conv8:5,pool,conv16:5,pool,64", 1, 28, 3000),
    "64×64 images": ("conv16:5,pool,conv32:5,pool,conv32:3,pool,64", 32, 64, 2500),
}


def compare_shape(name: str, round_count: int = ROUND_COUNT, size_divisor: int = 1) -> dict[str, Timing]:
    hidden, batch_size, image_size, train_size = SHAPES[name]
    train_size //= size_divisor
    sizes = {"batch_size": batch_size, "train_size": train_size, "test_size": train_size // 5, "epochs": 3}
    changes = {"hidden": hidden, "learning_rate": "0.01"} | {key: str(value) for key, value in sizes.items()}
    return compare_frameworks(CONVOLUTIONAL | changes, image_size, round_count)


def _measure_row(name: str) -> list[str]:
    hidden, batch_size, _, train_size = SHAPES[name]
    best = compare_shape(name)
    nnstudio_seconds, pytorch_seconds = best["NN Studio"].seconds, best["PyTorch"].seconds
    return [
        name,
        f"`{hidden}`",
        str(batch_size),
        f"{train_size:,}",
        f"{nnstudio_seconds:.3f}",
        f"{pytorch_seconds:.3f}",
        f"{pytorch_seconds / nnstudio_seconds:.2f}×",
    ]


def main() -> None:
    print_table(["Shape", "Layers", "Batch", "Images", "NN Studio", "PyTorch", "Ratio"], map(_measure_row, SHAPES))
