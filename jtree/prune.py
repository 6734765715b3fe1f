"""From a model to a smaller one that answers the same question.

Variables keep their numbers. One that is observed, forced by zeros or barren is left with a single
state and appears in no scope, so that it costs the later stages nothing.
"""

from typing import NamedTuple

import numpy as np

from jtree.jit import helper, kernel, tight
from jtree.loops import full, running_total
from jtree.primitives import at
from jtree.tables import CONDITIONAL, ENERGY, POTENTIAL, Flags, Floats, Ints, Scopes, Tables

# How far to go. Each level includes those before it.
EVIDENCE = 0  # slice out what is observed: right in every semiring
ZEROS = 1  # drop states that zero weights rule out, to a fixed point
CONSTANT_AXES = 2  # drop each axis along which a table does not vary
BARREN = 3  # drop conditionals that sum to 1 with nothing below them: for sums only


class Pruned(NamedTuple):
    """The smaller model, and the way back to the original.

    Attributes
    ----------
    tables
        What is left of the original tables, in order, then a table of ones for each variable that
        has several states and no table.
    source
        For each entry of the former, its position in the original ``values``. From level
        ``CONSTANT_AXES`` on, it is empty.
    start, survivors
        State s of variable v was state ``survivors[start[v] + s]``.
    places
        The same as ``survivors``, counting through the original states of all variables.
    """

    tables: Tables
    source: Ints
    start: Ints
    survivors: Ints
    places: Ints

    def states(self, variable: int) -> Ints:
        """The original states that are left of one variable."""
        return self.survivors[self.start[variable] : self.start[variable + 1]]

    def restore(self, states: np.ndarray) -> None:
        """Turn an array of (variables, draws) states into original ones, in place."""
        last = self.tables.scopes.sizes - 1
        moved = np.flatnonzero(self.survivors[self.start[1:] - 1] != last)
        states[moved] = self.survivors[self.start[moved, None] + states[moved]]


def prune(tables: Tables, observed: Ints, needed: Flags, level: int) -> Pruned | None:
    """Prune to a level, or return None if zeros leave some variable with no state.

    ``observed[v]`` is a state or -1. A variable that is ``needed`` is never barren.
    """
    work = 6 * len(tables.values) + 20 * len(observed)
    # Large arrays come from NumPy, which asks for huge pages. A kernel's own take longer to touch.
    values, source = np.empty(len(tables.values)), np.empty(len(tables.values), np.int64)
    possible, *flat = _prune(tables, observed, needed, level, values, source, work=work)
    return Pruned(Tables(Scopes(*flat[:3]), *flat[3:6]), *flat[6:]) if possible else None


class _Domains(NamedTuple):
    """The states still possible: variable v has ``states[start[v]:start[v] + sizes[v]]``."""

    sizes: Ints
    start: Ints
    states: Ints


@kernel
def _prune(
    tables: Tables, observed: Ints, needed: Flags, level: int, values: Floats, source: Ints
) -> tuple:
    sizes = tables.scopes.sizes
    start = running_total(sizes)
    domains = _Domains(full(len(sizes), 1), start, full(start[-1], 0))
    for v in range(len(sizes)):
        if observed[v] >= 0:
            domains.states[start[v]] = observed[v]
        else:
            domains.sizes[v] = sizes[v]
            for s in range(sizes[v]):
                domains.states[start[v] + s] = s
    uses = _transposed(tables.scopes)
    dropped = full(len(tables.kinds), 0)
    if level >= BARREN:
        _drop_barren(tables, uses, observed, needed, domains, dropped)
    possible = level < ZEROS or _propagate_zeros(tables, uses, domains, dropped, source)
    if not possible:
        return (False, sizes, sizes, sizes, sizes, sizes, tables.values, sizes, sizes, sizes, sizes)
    smaller = _restricted(tables, domains, dropped, level, values, source)
    return (True,) + smaller + _survivors(domains)  # noqa: RUF005


@helper
def _transposed(scopes: Scopes) -> Scopes:
    """For each variable, the tables that span it. ``sizes`` counts them."""
    counts = full(len(scopes.sizes), 0)
    for v in scopes.variables:
        counts[v] += 1
    uses = Scopes(full(len(counts), 0), running_total(counts), full(len(scopes.variables), 0))
    for t in range(len(scopes.start) - 1):
        for i in range(scopes.start[t], scopes.start[t + 1]):
            v = scopes.variables[i]
            uses.variables[uses.start[v] + uses.sizes[v]] = t
            uses.sizes[v] += 1
    return uses


@helper
def _drop_barren(
    tables: Tables, uses: Scopes, observed: Ints, needed: Flags, domains: _Domains, dropped: Ints
) -> None:
    scopes = tables.scopes
    stack = full(len(observed) + len(scopes.variables), 0)
    top = len(observed)
    for v in range(top):
        stack[v] = v
    while top:
        top -= 1
        v = stack[top]
        if uses.sizes[v] != 1 or needed[v] or observed[v] >= 0:
            continue
        i = uses.start[v]
        while dropped[uses.variables[i]]:
            i += 1
        t = uses.variables[i]
        if tables.kinds[t] == CONDITIONAL and scopes.variables[scopes.start[t + 1] - 1] == v:
            dropped[t] = domains.sizes[v] = 1
            for i in range(scopes.start[t], scopes.start[t + 1]):
                uses.sizes[scopes.variables[i]] -= 1
                stack[top] = scopes.variables[i]
                top += 1


@tight
def _positions(tables: Tables, t: int, domains: _Domains, out: Ints, to: int) -> int:
    """List from ``out[to]`` where table t's possible entries are in ``values``, and count them."""
    scopes = tables.scopes
    out[to] = tables.start[t]
    count = stride = 1
    for i in range(scopes.start[t + 1] - 1, scopes.start[t] - 1, -1):
        v = scopes.variables[i]
        for s in range(domains.sizes[v] - 1, -1, -1):
            shift = stride * domains.states[domains.start[v] + s]
            for j in range(to, to + count):
                out[at(j + s * count)] = out[at(j)] + shift
        count *= domains.sizes[v]
        stride *= scopes.sizes[v]
    return count


@tight
def _zero(tables: Tables, t: int) -> float:
    return np.inf if tables.kinds[t] == ENERGY else 0.0


@helper
def _propagate_zeros(
    tables: Tables, uses: Scopes, domains: _Domains, dropped: Ints, nonzero: Ints
) -> bool:
    """Keep only states that have a nonzero entry in every table. False if a table has none."""
    scopes, count = tables.scopes, len(tables.kinds)
    settled = full(count, 1)  # 0 while a table waits on the stack, 2 if it never needs a look
    stack, top = full(count, 0), 0
    for t in range(count - 1, -1, -1):
        zero, zeros = _zero(tables, t), 0
        for j in range(tables.start[t], tables.start[t + 1]):
            zeros += tables.values[at(j)] == zero
        settled[t] = 0 if zeros and not dropped[t] else 2
        if not settled[t]:
            stack[top] = t
            top += 1
    while top:
        top -= 1
        t = stack[top]
        entries, zero = _positions(tables, t, domains, nonzero, 0), _zero(tables, t)
        for j in range(entries):
            nonzero[j] = tables.values[at(nonzero[j])] != zero
        for i in range(scopes.start[t], scopes.start[t + 1]):
            v = scopes.variables[i]
            before = domains.sizes[v]
            entries //= before
            _keep_supported(domains, v, nonzero, entries)
            if domains.sizes[v] == 0:
                return False
            if domains.sizes[v] < before:
                for j in range(uses.start[v], uses.start[v + 1]):
                    if settled[uses.variables[j]] == 1:
                        settled[uses.variables[j]] = 0
                        stack[top] = uses.variables[j]
                        top += 1
        settled[t] = 1
    return True


@tight
def _keep_supported(domains: _Domains, v: int, nonzero: Ints, width: int) -> None:
    """Keep v's states whose row of ``nonzero`` has a 1, and merge all rows into the first."""
    first, kept = domains.start[v], 0
    for s in range(domains.sizes[v]):
        supported = 0
        for j in range(width):
            entry = nonzero[at(s * width + j)]
            supported |= entry
            nonzero[at(j)] |= entry
        if supported:
            domains.states[first + kept] = domains.states[first + s]
            kept += 1
    domains.sizes[v] = kept


@tight
def _drop_if_constant(values: Floats, begin: int, end: int, size: int, inner: int) -> int:
    """If ``values[begin:end]`` is constant along an axis, remove that. Returns the new end."""
    for block in range(begin, end, size * inner):
        for j in range(block, block + (size - 1) * inner):
            if values[j] != values[j + inner]:
                return end
    to = begin
    for block in range(begin, end, size * inner):
        for j in range(block, block + inner):
            values[to] = values[j]
            to += 1
    return to


@tight
def _copy_possible(
    tables: Tables, t: int, domains: _Domains, values: Floats, source: Ints, to: int, traced: bool
) -> int:
    """Copy table t's possible entries to ``values[to:]``, and count them.

    If ``traced``, ``source`` gets their positions in the same places. If not, it is scratch space.
    """
    scopes, whole = tables.scopes, not traced
    for i in range(scopes.start[t], scopes.start[t + 1]):
        whole &= domains.sizes[scopes.variables[i]] == scopes.sizes[scopes.variables[i]]
    if whole:
        first, count = tables.start[t], tables.start[t + 1] - tables.start[t]
        for j in range(count):
            values[at(to + j)] = tables.values[at(first + j)]
        return count
    first = to if traced else 0
    count = _positions(tables, t, domains, source, first)
    for j in range(count):
        values[at(to + j)] = tables.values[at(source[at(first + j)])]
    return count


@helper
def _restricted(
    tables: Tables, domains: _Domains, dropped: Ints, level: int, values: Floats, source: Ints
) -> tuple:
    old, sizes, traced = tables.scopes, domains.sizes, level < CONSTANT_AXES
    most = len(dropped) + len(sizes) + 1
    scope_start, start, kinds = full(most + 1, 0), full(most + 1, 0), full(most, POTENTIAL)
    variables, used = full(len(old.variables) + len(sizes), 0), full(len(sizes), 0)
    count = axes = end = 0
    for t in range(len(dropped)):
        if dropped[t]:
            continue
        inner = _copy_possible(tables, t, domains, values, source, end, traced)
        end += inner
        for i in range(old.start[t], old.start[t + 1]):
            v, before = old.variables[i], end
            inner //= sizes[v]
            if sizes[v] > 1 and not traced:
                end = _drop_if_constant(values, start[count], end, sizes[v], inner)
            if sizes[v] > 1 and end == before:
                variables[axes], used[v] = v, 1
                axes += 1
        kinds[count] = ENERGY if tables.kinds[t] == ENERGY else POTENTIAL
        count += 1
        scope_start[count], start[count] = axes, end
    for v in range(len(sizes)):
        if sizes[v] > 1 and not used[v]:
            variables[axes] = v
            axes += 1
            count += 1
            scope_start[count], start[count] = axes, start[count - 1] + sizes[v]
    if count == 0:  # the empty product
        count = start[1] = 1
    whole = values if start[count] <= len(values) else np.empty(start[count])
    for j in range(end if start[count] <= len(values) else 0, start[count]):
        whole[j] = values[j] if j < end else 1.0
    scopes = sizes, scope_start[: count + 1], variables[:axes]
    rest = kinds[:count], start[: count + 1], whole[: start[count]], source[: end * traced]
    return scopes + rest


@helper
def _survivors(domains: _Domains) -> tuple:
    start = running_total(domains.sizes)
    survivors, places = full(start[-1], 0), full(start[-1], 0)
    for v in range(len(domains.sizes)):
        for s in range(domains.sizes[v]):
            survivors[start[v] + s] = domains.states[domains.start[v] + s]
            places[start[v] + s] = domains.start[v] + survivors[start[v] + s]
    return start, survivors, places
