"""The sums of `Conv2d` as matrix products, one for each row of the output. The indices are those of its docstring."""

from functools import cache

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.memory_order import TO_BATCH_FIRST, TO_MEMORY_ORDER


def count_positions(length: int, kernel_size: int, stride: int, padding: int) -> int:
    """Return the length of the output along an axis on which the input has `length`."""
    return (length + 2 * padding - kernel_size) // stride + 1


def extract_patches(x: Array, kernel_size: int, stride: int = 1, padding: int = 0) -> Array:
    """Return patches[i, (u, v, c), j, n] = x[n, c, s·i + u, s·j + v], for the padded `x` and the stride s.

    The shape is (out_height, patch_size, out_width, batch_size). `x` is copied once for each kernel column v. The
    patches of output row i are then `kernel_size` consecutive rows of that copy, so they are overlapping views (Cho
    and Brand, 2017).
    """
    x = np.ascontiguousarray(x.transpose(TO_MEMORY_ORDER))
    height, channels, width, batch_size = x.shape
    out_height, out_width = (count_positions(length, kernel_size, stride, padding) for length in (height, width))
    shifted = np.empty((height + 2 * padding, kernel_size, channels, out_width, batch_size), x.dtype)
    rows = shifted[padding : padding + height]
    if padding:
        shifted[:padding] = shifted[-padding:] = 0
    for v, (outputs, inputs) in enumerate(_pair_columns(width, kernel_size, stride, padding)):
        rows[:, v, :, outputs] = x[:, :, inputs]
        if padding:
            rows[:, v, :, : outputs.start] = rows[:, v, :, outputs.stop :] = 0
    strides = shifted.strides
    shape = (out_height, kernel_size * kernel_size * channels, out_width, batch_size)
    return np.ndarray(shape, x.dtype, shifted, 0, (stride * strides[0], *strides[2:]))


@cache
def _pair_columns(width: int, kernel_size: int, stride: int, padding: int) -> list[tuple[slice, slice]]:
    """Return, for each kernel column, the output columns at which it is not on the padding, and the input's there."""
    out_width, pairs = count_positions(width, kernel_size, stride, padding), []
    for offset in range(-padding, kernel_size - padding):
        start = max(0, -(offset // stride))
        stop = max(start, min(out_width, (width - 1 - offset) // stride + 1))
        pairs.append((slice(start, stop), slice(offset + stride * start, offset + stride * stop, stride)))
    return pairs


def apply_kernels(patches: Array, weight: Array, bias: Array | None) -> Array:
    """Return z[n, o, i, j] = Σ_cuv weight[o, c, u, v] x[n, c, i + u, j + v] + bias[o], from the patches of x."""
    out_height, patch_size, out_width, batch_size = patches.shape
    kernels = weight.transpose(0, 2, 3, 1).reshape(-1, patch_size)
    z = kernels @ patches.reshape(out_height, patch_size, -1)
    if bias is not None:
        z += bias[:, None]
    return z.reshape(out_height, -1, out_width, batch_size).transpose(TO_BATCH_FIRST)


def correlate_patches(patches: Array, delta: Array, out: Array) -> None:
    """Write out[o, c, u, v] = Σ_nij delta[n, o, i, j] x[n, c, i + u, j + v], from the patches of x."""
    out_channels, in_channels, kernel_size, _ = out.shape
    out_height, patch_size, _, _ = patches.shape
    delta_rows = delta.transpose(2, 3, 0, 1).reshape(out_height, -1, out_channels)
    products = np.add.reduce(patches.reshape(out_height, patch_size, -1) @ delta_rows)
    out[...] = products.reshape(kernel_size, kernel_size, in_channels, out_channels).transpose(3, 2, 0, 1)


def apply_transposed_kernels(
    delta: Array, weight: Array, input_size: tuple[int, int], stride: int = 1, padding: int = 0
) -> Array:
    """Return grad_input[n, c, s·i + u, s·j + v] = Σ delta[n, o, i, j] weight[o, c, u, v], without the padding.

    `input_size` is the input's (height, width). The loop sums over o and u, with one product for each input row.
    `_add_shifted_columns` sums over v.
    """
    batch_size, out_channels, out_height, out_width = delta.shape
    _, in_channels, kernel_size, _ = weight.shape
    height, width = input_size

    # A row of the input meets every `stride`-th row u of the kernel, from u = its phase. Each phase has a matrix with
    # rows (v, c) and columns (u, o), with u reversed because the row of delta decreases as u increases.
    kernels = weight.transpose(2, 0, 3, 1)
    matrices = [kernels[phase::stride][::-1].reshape(-1, kernel_size * in_channels).T for phase in range(stride)]
    delta_rows = delta.transpose(TO_MEMORY_ORDER).reshape(out_height * out_channels, -1)
    stored_width = max(width, out_width) if stride == 1 else out_width
    shifted = np.empty((height, kernel_size, in_channels, stored_width, batch_size), delta.dtype)
    products = shifted.reshape(height, kernel_size * in_channels, -1)[:, :, : out_width * batch_size]
    for row in range(height):
        last_row, phase = divmod(row + padding, stride)  # of delta
        offset = (last_row + 1) * out_channels - matrices[phase].shape[1]  # negative where the kernel overhangs delta
        start = max(offset, 0)
        stop = max(start, min(last_row + 1, out_height) * out_channels)
        np.matmul(matrices[phase][:, start - offset : stop - offset], delta_rows[start:stop], products[row])
    return _add_shifted_columns(shifted, width, stride, padding).transpose(TO_BATCH_FIRST)


def _add_shifted_columns(shifted: Array, width: int, stride: int, padding: int) -> Array:
    """Return result[i, c, s·j + v − padding, n] = Σ shifted[i, v, c, j, n]. Unused columns j are overwritten."""
    height, kernel_size, channels, stored_width, batch_size = shifted.shape
    result = np.zeros((height, channels, width, batch_size), shifted.dtype)
    for v, (outputs, inputs) in enumerate(_pair_columns(width, kernel_size, stride, padding)):
        target, term = result[:, :, inputs], shifted[:, v, :, outputs]
        if stride == 1 and stored_width == width and term.size:
            # With zeros in the unused columns, all channels of a row can be added as one contiguous run.
            shifted[:, v, :, : outputs.start] = shifted[:, v, :, outputs.stop :] = 0
            length = (channels - 1) * width + outputs.stop - outputs.start
            target = result.reshape(height, -1, batch_size)[:, inputs.start : inputs.start + length]
            term = shifted[:, v].reshape(height, -1, batch_size)[:, outputs.start : outputs.start + length]
        target += term
    return result
