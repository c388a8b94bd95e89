"""The time and the memory that a run will take, estimated from its layers."""

from math import prod

from nnstudio.errors import InputError
from nnstudio.nn.model_size import ModelSize
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.parallel.sharding import compute_micro_batch_size, count_shards
from nnstudio.training.run import Run

MAX_TRAINING_BYTES = 4e9
WORK_PER_MICROSECOND = 20_000  # of `ModelSize.work`, forward and backward, on a modest core
AUGMENTATION_MICROSECONDS_PER_PIXEL = 0.015
CHUNK_MICROSECONDS, MAX_CHUNK_VALUES = 20_000, 2_000_000

# Copies of the parameters, beside the gradients and the optimizer's state: the live one, one within a step, three
# snapshots on their way to the window, two while a snapshot is saved, and the gradient of the monitor's probe.
BASE_PARAMETER_COPIES = 8


def choose_batches_per_chunk(run: Run, input_size: int) -> int:
    """Estimate from the layers, never from a clock: the same settings must always give the same chunks."""
    architecture = run.architecture
    call_microseconds = 15 * len(architecture.weight_shapes)
    work_microseconds = run.batch_size * architecture.size.work / WORK_PER_MICROSECOND
    step_microseconds = call_microseconds + work_microseconds + architecture.size.parameter_count / 1000
    if run.settings.distortion:
        step_microseconds += AUGMENTATION_MICROSECONDS_PER_PIXEL * run.batch_size * input_size
    max_batch_count = MAX_CHUNK_VALUES // (run.batch_size * (input_size + prod(architecture.size.output_shape)))
    return max(1, min(int(CHUNK_MICROSECONDS / step_microseconds), max_batch_count))


def choose_inference_batch_size(size: ModelSize) -> int:
    """Return a batch size for forward passes that fits the cache and takes milliseconds."""
    return max(1, min(compute_micro_batch_size(size), max(16, 300_000_000 // size.work), 1000))


def choose_slice_size(size: ModelSize) -> int:
    """Return the number of examples whose logits an evaluation holds at a time."""
    return max(2, min(4_000_000 // prod(size.output_shape), 10_000))


def choose_probe_batch_size(size: ModelSize) -> int:
    """Return the batch size for layer statistics. With too few examples, a rarely active unit would count as dead."""
    return max(1, min(16_000_000 // size.memory, 500))


def estimate_training_bytes(run: Run) -> int:
    """Return the peak memory of training, without the dataset."""
    return sum(_estimate_bytes_by_setting(run).values())


def check_training_memory(run: Run) -> None:
    bytes_by_setting = _estimate_bytes_by_setting(run)
    if (total_bytes := sum(bytes_by_setting.values())) > MAX_TRAINING_BYTES:
        setting = max(bytes_by_setting, key=bytes_by_setting.__getitem__)
        raise InputError(
            f"training would need about {total_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{MAX_TRAINING_BYTES / 1e9:.0f} GB. Use {'smaller layers' if setting == 'hidden' else 'a smaller batch'}.",
            setting,
            code="memory-limit",
        )


def check_inference_memory(size: ModelSize) -> None:
    """A small run file can describe convolutions with huge feature maps."""
    if 4 * size.memory * choose_inference_batch_size(size) > MAX_TRAINING_BYTES:
        message = f"its layers would need more than the limit of {MAX_TRAINING_BYTES / 1e9:.0f} GB of memory."
        raise InputError(message, code="memory-limit")


def _estimate_bytes_by_setting(run: Run) -> dict[str, int]:
    size, settings = run.architecture.size, run.settings
    shard_count = count_shards(size, run.batch_size)
    # Batch statistics need the whole batch at once.
    concurrent_examples = run.batch_size if size.buffer_count else shard_count * compute_micro_batch_size(size)
    gradient_copies = shard_count if run.batch_size <= concurrent_examples else 2 * shard_count
    checkpoint_copies = int(settings.patience > 0) + int(run.is_continuation)  # the best weights, the inherited ones
    copies = BASE_PARAMETER_COPIES + gradient_copies + OPTIMIZERS[settings.optimizer].state_size + checkpoint_copies
    monitored_examples = max(2, shard_count) * choose_inference_batch_size(size) + choose_probe_batch_size(size)
    example_values = 4 * prod(run.preprocessor.input_shape) + 6 * prod(size.output_shape)
    bytes_by_setting = {
        "hidden": 4 * (copies * size.parameter_count + monitored_examples * size.memory),
        "batch-size": 4 * run.batch_size * example_values,
    }
    activation_bytes = 4 * min(run.batch_size, concurrent_examples) * size.memory
    bytes_by_setting["batch-size" if size.buffer_count else "hidden"] += activation_bytes
    return bytes_by_setting
