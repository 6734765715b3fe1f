"""The NumPy back end."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from jtree.execute.backends import Host
from jtree.semirings import accumulate, fold

_BLOCK = 2**16  # products


class NumpyBackend(Host):
    """Broadcasting, in blocks of bounded size. It also runs semirings that users define."""

    def contract(self, t: int) -> Iterator[float]:
        """Do step t in blocks, and yield the work of each."""
        ring, scopes = self.ring, self.steps.scopes
        inputs = self.steps.inputs_of(t).tolist()
        kept = [v for v in scopes.scope(t).tolist() if scopes.sizes[v] > 1]
        spanned = [v for table in inputs for v in scopes.scope(table).tolist()]
        variables = [v for v in dict.fromkeys(kept + spanned) if scopes.sizes[v] > 1]
        out, *tables = (self._broadcastable(table, variables) for table in [t, *inputs])
        for block in _blocks([*scopes.sizes[variables].tolist(), 1]):
            value = ring.load(_part(tables[0], block), ...)
            for table in tables[1:]:
                value = ring.times(value, ring.load(_part(table, block), ...))
            shape = [part.stop - part.start for part in block]
            terms = np.empty((ring.planes, *shape), self.arena.dtype)
            ring.store(terms, ..., value)
            terms = terms.reshape(ring.planes, *shape[: len(kept)], -1)
            fresh = not any(part.start for part in block[len(kept) :])
            to = _part(out, block)
            accumulate(ring, to, ring.load(fold(ring, terms).reshape(to.shape), ...), fresh)
            yield math.prod(shape)

    def _broadcastable(self, t: int, variables: list[int]) -> Any:
        """Table t with an axis for each variable, of length 1 for those that it does not span.

        A last axis of length 1 keeps NumPy from turning a table of one entry into a scalar.
        """
        sizes, scope = self.steps.scopes.sizes, self.steps.scopes.scope(t).tolist()
        axes = [v for v in scope if sizes[v] > 1] + [v for v in variables if v not in scope]
        table = self.view(t).reshape(-1, *(sizes[v] if v in scope else 1 for v in axes))
        return table.transpose(0, *(1 + axes.index(v) for v in variables))[..., None]


def _blocks(shape: list[int]) -> Iterator[tuple[slice, ...]]:
    parts, room = [], _BLOCK
    for size in reversed(shape):
        parts.append([slice(i, min(i + room, size)) for i in range(0, size, room)])
        room = max(1, room // size)
    return product(*reversed(parts))


def _part(table: Any, block: tuple[slice, ...]) -> Any:
    parts = (part if n > 1 else slice(None) for part, n in zip(block, table.shape[1:], strict=True))
    return table[(slice(None), *parts)]
