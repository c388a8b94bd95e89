"""Which layers share a column of the diagram, which are folded away, and which units of a wide layer are shown."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.trace import LayerActivations
from nnstudio.nn.arrays import Array

REPLACEMENT_RATIO = 1.3  # a unit replaces a shown one only if its activity is greater by this factor


class LayerGroup(NamedTuple):
    """The layers of one column: a layer and the pooling that follows it or, if `is_folded`, several such layers."""

    layer_indices: range
    is_folded: bool = False


def group_layers(
    layers: Sequence[LayerActivations], max_column_count: int, pinned_layer_index: int | None = None
) -> list[LayerGroup]:
    """Return a group for each column. The middle of a deep network is folded, except for `pinned_layer_index`.

    A residual block is shown whole or folded whole.
    """
    starts = [index for index, layer in enumerate(layers) if index <= 1 or layer.view.has_own_units]
    ranges = list(map(range, starts, [*starts[1:], len(layers)], strict=True))
    if len(ranges) <= max_column_count:
        return list(map(LayerGroup, ranges))
    blocks = [range(layer.skip.source_index + 1, index + 1) for index, layer in enumerate(layers) if layer.skip]
    block_by_index = {index: block for block in blocks for index in block}

    def get_block(indices: range) -> range:
        return block_by_index.get(indices.start, indices)

    shown = [get_block(indices) for indices in ranges[: max_column_count // 2]]
    shown += [get_block(indices) for indices in ranges[-2:] if get_block(indices).start >= ranges[-2].start]
    pinned = [get_block(indices) for indices in ranges if pinned_layer_index in indices]
    if pinned and pinned[0] in blocks and pinned[0] not in shown:  # it takes the place of the first layers
        del shown[1 : max_column_count // 2]
    shown += pinned
    groups: list[LayerGroup] = []
    for is_folded, consecutive in groupby(ranges, lambda indices: get_block(indices) not in shown):
        members = list(consecutive)
        if is_folded and len(members) > 1:
            groups.append(LayerGroup(range(members[0].start, members[-1].stop), is_folded=True))
        else:
            groups += map(LayerGroup, members)
    return groups


def select_units(
    activity: Array, count: int, previous: Sequence[int] = (), pinned: Collection[int] = (), can_replace: bool = True
) -> list[int]:
    """Return the indices of `count` units: those in `pinned`, and then the most active.

    A unit of `previous` keeps its row until another exceeds its activity by `REPLACEMENT_RATIO`, which prevents
    flicker. Without `can_replace`, only a pinned unit takes its row. Earlier entries of `pinned` have priority.
    """
    if count >= len(activity):
        return list(range(len(activity)))
    scores, previous = activity.astype(float) + 1e-12, list(previous)
    scores[previous] = scores[previous] * REPLACEMENT_RATIO if can_replace else scores[previous] + scores.max()
    ranking = np.argsort(-scores, kind="stable")[:count].tolist()
    selected = list(dict.fromkeys([*pinned, *ranking]))[:count]
    if len(previous) != count:
        return selected
    replacements = (index for index in selected if index not in previous)
    return [index if index in selected else next(replacements) for index in previous]
