"""All nearest smaller values, without a stack."""

import numpy as np

from pytest_tadeval.metrics.inputs import Ints


def previous_smaller(values: Ints) -> Ints:
    """Return the index of the nearest smaller value before each value, or -1 if there is none.

    All searches climb a tree of minima together, each until it meets a node with a smaller value,
    and then descend from there. One search takes O(log distance) steps, whatever the order.

    >>> previous_smaller(np.array([3, 5, 4, 1, 2])).tolist()
    [-1, 0, 0, -1, 3]
    """
    # Leaf 0 is smaller than everything, so every search ends.
    level = np.append(np.iinfo(np.int64).min, values)
    searching = node = np.arange(len(values))
    climbed = []
    while len(searching):
        met = level[node] < values[searching]
        climbed.append((level, searching[met], node[met]))
        # Step one node to the left, and up to its parent.
        searching, node = searching[~met], (node[~met] - 1) >> 1
        level = np.minimum(level[:-1:2], level[1::2])

    for level, ended_here, at in reversed(climbed):
        right_child = 2 * node + 1
        child = right_child - (level[right_child] >= values[searching])
        searching, node = np.concatenate([searching, ended_here]), np.concatenate([child, at])
    previous = np.empty(len(values), dtype=np.int64)
    previous[searching] = node - 1
    return previous
