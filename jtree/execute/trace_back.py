"""The way back: given the states of a message's variables, choose those that its step summed out.

Only the row of the product that those states select is formed again. Choosing in proportion to it
samples exactly. In max-product the best entries have all the share, so it gives a best assignment.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.execute.axes import (
    SIZE,
    STRIDE,
    VARIABLE,
    Space,
    advance,
    extent,
    list_axes,
    operand,
    swap,
)
from jtree.execute.scaling import WHERE, guard
from jtree.jit import inlined, kernel, tight, tight_kernel
from jtree.plan.steps import Steps
from jtree.primitives import at
from jtree.semirings import Max, Ring
from jtree.tables import Floats, Ints

Draws = NDArray[np.int32]  # (variables, draws): the state of each variable in each draw


@kernel
def trace_back(
    ring: Ring,
    arena: Floats,
    steps: Steps,
    book: Ints,
    space: Space,
    sequence: Ints,
    guarded: bool,
    row: Floats,
    states: Draws,
    rng: Any,
) -> bool:
    """Trace back through each ~t of ``sequence``. With no ``rng``, take the first of any share.

    Draws are grouped by the message's entry, so a row is formed once for all that share it.
    Returns False if plain floats cannot hold a row.
    """
    axes, draws = space.axes, states.shape[1]
    keys, following = np.empty(draws, np.int64), np.empty(draws, np.int64)
    first, points = np.empty(2 * draws + 1, np.int64), np.empty(draws)
    for step in sequence:
        t = ~step
        if guarded and not guard(arena, steps, book, t, False):
            return False
        summed, count = _summed_first(steps, t, axes)
        length, buckets = extent(axes, 0, summed), int(min(steps.entries[t], len(first)))
        for i in range(buckets):
            first[i] = -1
        for d in range(draws):
            keys[d], points[d] = 0, 0.0 if rng is None else rng.random()
        for a in range(summed, count):
            v, stride = axes[a, VARIABLE], axes[a, STRIDE]
            for d in range(draws):
                keys[d] += states[at(v), at(d)] * stride
        for d in range(draws):
            bucket = at(keys[d] if keys[d] < buckets else keys[d] % buckets)
            following[d], first[bucket] = first[bucket], d
        for bucket in range(buckets):
            d, key = first[bucket], -1
            while d >= 0:
                if keys[at(d)] != key:
                    key = keys[at(d)]
                    total = _form_row(
                        ring, arena, steps, book, space, t, summed, count, states, d, row
                    )
                    below = 0.0
                    for j in range(length):
                        below += ring.share(ring.load(row, j), total)
                        row[0, at(j)] = below
                point = points[at(d)] * row[0, at(length - 1)]
                _assign(axes, summed, _first_above(row, length, point), states, d)
                d = following[at(d)]
    return True


@tight_kernel
def branch(
    arena: Floats,
    steps: Steps,
    book: Ints,
    space: Space,
    sequence: Ints,
    row: Floats,
    states: Draws,
    choice: int,
    runners_up: Ints,
    losses: Floats,
) -> None:
    """Max-product's trace back for one draw, making ``choice`` at the first step unless it is -1.

    For each step it notes the next best choice, and how much log weight that one loses.
    """
    for i in range(len(sequence)):
        t = ~sequence[i]
        summed, count = _summed_first(steps, t, space.axes)
        best = _form_row(Max(1), arena, steps, book, space, t, summed, count, states, 0, row)
        if i or choice < 0:
            choice = 0
            while row[0, choice] != best:
                choice += 1
        chosen, second = row[0, choice], -np.inf
        for j in range(extent(space.axes, 0, summed)):
            if second < row[0, j] and (row[0, j] < chosen or (row[0, j] == chosen and j > choice)):
                second, runners_up[i] = row[0, j], j
        losses[i] = chosen - second
        _assign(space.axes, summed, choice, states, 0)


@tight
def _summed_first(steps: Steps, t: int, axes: Ints) -> tuple[int, int]:
    """List a step's axes. Returns how many are summed, which come first, and how many in all."""
    summed, count = 0, list_axes(steps, t, axes)
    for a in range(count):
        if axes[a, STRIDE] == 0:
            swap(axes, a, summed)
            summed += 1
    return summed, count


@tight
def _form_row(
    ring: Ring,
    arena: Floats,
    steps: Steps,
    book: Ints,
    space: Space,
    t: int,
    summed: int,
    count: int,
    states: Draws,
    draw: int,
    row: Floats,
) -> Any:
    """Fill ``row`` with the product at each combination of the summed axes, and return its sum."""
    axes, base, operands = space.axes, space.base, steps.start[t + 1] - steps.start[t] + 1
    for k in range(operands):
        base[k] = book[operand(steps, t, k), WHERE]
        for a in range(summed, count):
            base[k] += states[axes[a, VARIABLE], draw] * axes[a, STRIDE + k]
    total = ring.zero()
    for j in range(extent(axes, 0, summed)):
        product = ring.load(arena, base[1])
        for k in range(2, operands):
            product = ring.times(product, ring.load(arena, base[k]))
        ring.store(row, j, product)
        total = ring.plus(total, product)
        advance(axes, 0, summed, base, operands)
    return total


@inlined
def _first_above(row: Floats, length: int, point: float) -> int:
    """Binary search, with no branch for random points to mispredict."""
    low = 0
    while length > 1:
        half = length // 2
        low += half * (row[0, at(low + half - 1)] <= point)
        length -= half
    return low


@inlined
def _assign(axes: Ints, summed: int, choice: int, states: Draws, draw: int) -> None:
    for a in range(summed - 1):
        choice, states[at(axes[a, VARIABLE]), at(draw)] = divmod(choice, axes[a, SIZE])
    states[at(axes[summed - 1, VARIABLE]), at(draw)] = choice
