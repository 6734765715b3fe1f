"""Back ends: each holds an arena and contracts tables in it. The driver decides what and when."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from jtree.execute.axes import BUFFERS, Space
from jtree.execute.buffers import INNER
from jtree.execute.contract import CLEAR, TINY, contract, contract_tiny
from jtree.execute.nest import TILE
from jtree.execute.scaling import WHERE, guard, guard_step, open_book
from jtree.execute.threads import in_waves
from jtree.execute.trace_back import Draws, trace_back
from jtree.jit import tight_kernel
from jtree.plan.schedule import ALIGNMENT, Plan
from jtree.plan.steps import Steps
from jtree.primitives import WIDTH
from jtree.semirings import Ring, Sum
from jtree.tables import Floats, Ints

LARGE_STEP = 2.0**22  # products from which a step is split into blocks
_LARGEST_BLOCK = 2.0**28
_PRIVATE = 2**16  # the largest output that blocks keep their own copies of
_NUMPY_BLOCK = 2**16


class Backend:
    """An arena of shape (planes, entries), and the book that says where each table is in it.

    A back end adds ``contract``, ``guard``, ``trace_back`` and ``fetch``.
    """

    runs_small_steps = False
    arena: Any

    def __init__(self, ring: Ring, plan: Plan) -> None:
        self.ring, self.plan, self.steps = ring, plan, plan.steps
        self.guarded = isinstance(ring, Sum)
        self.book = np.empty((len(plan.steps.work), 4), np.int64)
        self.book[0, WHERE] = 0
        self.book[1 : self.steps.leaves, WHERE] = self.steps.entries[
            : self.steps.leaves - 1
        ].cumsum()

    def view(self, t: int) -> Any:
        """Table t, as (planes, entries)."""
        begin = int(self.book[t, WHERE])
        return self.arena[:, begin : begin + int(self.steps.entries[t])]


class Host(Backend):
    """What the back ends that work in main memory share."""

    def __init__(self, ring: Ring, plan: Plan, leaves: Any, threads: int) -> None:
        super().__init__(ring, plan)
        self.threads = threads if plan.largest >= LARGE_STEP else 1
        most = WIDTH * int(plan.largest)
        tile = _whole_lines(min(max(TILE, plan.longest, min(plan.longest**2, 16 * TILE)), most))
        listed = min(max(TILE // INNER, INNER * plan.longest, 512), tile)
        own = BUFFERS * tile + (_PRIVATE if plan.largest >= LARGE_STEP else 0)
        self.spaces = [
            Space.of(plan.operands, listed, plan.size + i * own, tile) for i in range(self.threads)
        ]
        # Planes a whole number of pages apart would compete for the same sets of the cache.
        length = plan.size + self.threads * own + WIDTH
        length += (136 - length) % 512 if ring.planes > 1 else 0
        memory = np.empty(ring.planes * length + ALIGNMENT, leaves.dtype)
        skip = -memory.__array_interface__["data"][0] // 8 % ALIGNMENT if length > 4 * TILE else 0
        self.arena = memory[skip : skip + ring.planes * length].reshape(ring.planes, length)
        self.arena[:, : leaves.shape[1]] = leaves
        if self.guarded:
            open_book(self.arena, self.steps, self.book, work=8 * leaves.size)

    def guard(self, t: int) -> bool:
        """Whether plain floats can hold step t, after rescaling its inputs if need be."""
        return guard_step(self.arena, self.steps, self.book, t, True, work=self.steps.work[t])

    def trace_back(self, sequence: Ints, states: Draws, rng: Any, work: float) -> bool:
        """Trace back through some steps. False if plain floats cannot hold them."""
        tables = self.ring, self.arena, self.steps, self.book, self.spaces[0]
        row = np.empty((self.ring.planes, self.plan.row))
        return trace_back(*tables, sequence, self.guarded, row, states, rng, work=work)

    def fetch(self, tables: Ints) -> tuple[Floats, Ints]:
        """An arena in main memory that holds these tables, and its book."""
        return self.arena, self.book


class NumbaBackend(Host):
    """Compiled kernels, with threads on large steps."""

    runs_small_steps = True

    def run(self, begin: int, end: int, work: float) -> bool:
        """Do a stretch of the sequence in one call. False if plain floats cannot hold it."""
        sequence, offsets = self.plan.sequence[begin:end], self.plan.offsets[begin:end]
        return self._call(
            sequence, offsets, 0, self.guarded, 0, 1, -1, 200 * (end - begin) + 15 * work
        )

    def contract(self, t: int) -> Iterator[float]:
        """Do step t in blocks, and yield the work of each.

        Partial sums are split by the step alone and added in order, so threads change no result.
        """
        work, entries = self.steps.work[t], int(self.steps.entries[t])
        step, offset = np.array([t]), self.book[t, WHERE : WHERE + 1].copy()
        private = entries <= min(_PRIVATE, work / 256)
        least = min(16, int(work / LARGE_STEP) * 2) if private else self.threads
        blocks = least * math.ceil(work * self.ring.planes / (least * _LARGEST_BLOCK))

        def block(i: int) -> Any:
            space = self.spaces[i % self.threads]
            own = space.here[-1] + space.room if private else -1
            self._call(step, offset, i % self.threads, False, i, blocks, own, 15 * work)
            return self.arena[:, own : own + entries]

        if blocks > 1 and not private:
            block(CLEAR)
        for i, partial in enumerate(in_waves(block, blocks, self.threads)):
            if private:
                accumulate(self.ring, self.view(t), self.ring.load(partial, ...), i == 0)
            yield work / blocks

    def _call(self, sequence: Ints, offsets: Ints, thread: int, *options: Any) -> bool:
        arguments = self.ring, self.arena, self.steps, self.book, self.spaces[thread]
        return _run(*arguments, sequence, offsets, *options[:-1], work=options[-1])


@tight_kernel
def _run(
    ring: Ring,
    arena: Floats,
    steps: Steps,
    book: Ints,
    space: Space,
    sequence: Ints,
    offsets: Ints,
    guarded: bool,
    block: int,
    blocks: int,
    private: int,
) -> bool:
    for i in range(len(sequence)):
        book[sequence[i], WHERE] = offsets[i]
        if guarded and not guard(arena, steps, book, sequence[i], True):
            return False
        if steps.work[sequence[i]] <= TINY:
            contract_tiny(ring, arena, steps, book, space, sequence[i])
        else:
            contract(ring, arena, steps, book, space, sequence[i], block, blocks, private)
    return True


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


def accumulate(ring: Ring, to: Any, value: Any, fresh: bool) -> None:
    """Store values in an array of planes, or add them to it."""
    ring.store(to, ..., value if fresh else ring.plus(ring.load(to, ...), value))


def fold(ring: Ring, terms: Any) -> Any:
    """Sum an array of planes over its last axis, by halves, in place."""
    count = terms.shape[-1]
    while count > 1:
        half, count = count // 2, count - count // 2
        accumulate(ring, terms[..., :half], ring.load(terms[..., count : count + half], ...), False)
    return terms[..., 0]


def _blocks(shape: list[int]) -> Iterator[tuple[slice, ...]]:
    parts, room = [], _NUMPY_BLOCK
    for size in reversed(shape):
        parts.append([slice(i, min(i + room, size)) for i in range(0, size, room)])
        room = max(1, room // size)
    return product(*reversed(parts))


def _part(table: Any, block: tuple[slice, ...]) -> Any:
    parts = (part if n > 1 else slice(None) for part, n in zip(block, table.shape[1:], strict=True))
    return table[(slice(None), *parts)]


def _whole_lines(entries: int) -> int:
    return -(-entries // ALIGNMENT) * ALIGNMENT
