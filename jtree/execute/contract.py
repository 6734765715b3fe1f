"""One step, whole or in blocks: out = (+) over summed axes of the (x) of the inputs."""

from jtree.execute.axes import (
    COUNTER,
    SIZE,
    STRIDE,
    Space,
    extent,
    is_summed,
    list_axes,
    list_offsets,
    operand,
)
from jtree.execute.nest import SAME, arrange, lie
from jtree.execute.scaling import WHERE
from jtree.execute.sums import add_to
from jtree.execute.tiles import run_tiles
from jtree.jit import inlined, tight
from jtree.plan.steps import Steps
from jtree.primitives import at, take_number
from jtree.semirings import Ring
from jtree.tables import Floats, Ints

TINY = 256
CLEAR = -1  # the block that prepares an output for the blocks that share it
# Entries of ``blocks``: the next to be taken, where to stop, and how many the step has in all.
# Block b may keep its partial sums at PARTIALS + b * PITCH.
NEXT, END, COUNT, PARTIALS, PITCH = range(5)


@inlined
def contract_tiny(
    ring: Ring, arena: Floats, steps: Steps, book: Ints, space: Space, t: int
) -> None:
    """Do a step of at most ``TINY`` products, for which arranging loops would cost more."""
    axes, offsets, base = space.axes, space.terms, space.base
    operands, count = steps.start[t + 1] - steps.start[t] + 1, list_axes(steps, t, axes)
    for k in range(operands):
        base[k] = book[operand(steps, t, k), WHERE]
        list_offsets(axes, 0, count, k, offsets)
    to = base[0]
    for i in range(int(steps.entries[t])):
        ring.store(arena, to + i, ring.zero())
    for i in range(extent(axes, 0, count)):
        product = ring.load(arena, base[1] + offsets[1, at(i)])
        for k in range(2, operands):
            product = ring.times(product, ring.load(arena, base[at(k)] + offsets[at(k), at(i)]))
        add_to(ring, arena, to + offsets[0, at(i)], product, False)


@tight
def contract(
    ring: Ring, arena: Floats, steps: Steps, book: Ints, space: Space, t: int, blocks: Ints
) -> None:
    """Do blocks of step t, for as long as other threads leave any up to ``blocks[END]``.

    With a ``PITCH``, each block has partial sums of its own. Without, blocks write disjoint parts
    of the output, and when there are several, block ``CLEAR`` must go first.
    """
    axes, base, private = space.axes, space.base, blocks[PITCH] > 0
    operands, shared = steps.start[t + 1] - steps.start[t] + 1, blocks[COUNT] > 1 and not private
    count = list_axes(steps, t, axes)
    nest = arrange(steps, t, axes, count, space.room, shared)
    adds, unit = private, 1  # whether the output is added to; outer turns that stay together
    in_registers = 0 if lie(axes, nest.lanes, 0) == SAME else nest.lanes
    for a in range(count):
        adds |= is_summed(steps, axes, a) and not in_registers <= a < nest.terms
        unit *= axes[a, SIZE] if shared and a >= nest.rows and is_summed(steps, axes, a) else 1
    share, extra = divmod(extent(axes, nest.rows, count) // unit, blocks[COUNT])

    for _ in range(blocks[COUNT]):
        block = take_number(blocks) if blocks[COUNT] > 1 else 0
        if block >= blocks[END]:
            return
        for k in range(operands):
            base[k] = book[operand(steps, t, k), WHERE]
        if private:
            base[0] = blocks[PARTIALS] + block * blocks[PITCH]
        if adds and (block == CLEAR or not shared):
            for i in range(int(steps.entries[t])):
                ring.store(arena, base[0] + i, ring.zero())
        if block != CLEAR:
            turn = unit * (share * block + min(block, extra))
            for a in range(nest.rows, count):
                turn, axes[a, COUNTER] = divmod(turn, axes[a, SIZE])
                for k in range(operands):
                    base[k] += axes[a, COUNTER] * axes[a, STRIDE + k]
            turns = unit * (share + (block < extra))
            run_tiles(ring, arena, steps, space, t, nest, count, turns, adds)
