"""Past memory: fix a few variables, and run a smaller plan for each combination of their states."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jtree.plan.schedule import Plan
from jtree.tables import Ints, Scopes

MOST_SLICES = 2**20
_SLICE_COST = 1e6  # products that take as long as setting up a slice
_WORTH_EXCHANGING = 1e9  # products
_RESCUED = 30.0  # times too much work, which exchanges may yet save


class Slicing(NamedTuple):
    """Variables to fix, and the order and plan of what is left of the scopes."""

    variables: tuple[int, ...]
    slices: int
    scopes: Scopes
    order: Ints
    plan: Plan

    @property
    def work(self) -> float:
        """The products that all slices form."""
        return self.slices * self.plan.work


# Given scopes, a known order and how often the plan will run: the best order found, and its plan.
Planner = Callable[[Scopes, Ints, int], tuple[Ints, Plan | None]]


def slice_to_fit(whole: Slicing, planner: Planner, room: float, max_work: float) -> Slicing | None:
    """The cheapest slicing found whose plan fits in ``room`` entries, which may be no slicing.

    The order changes as variables are fixed, and early ones may stop helping. So each is then
    freed in turn, to be dropped or exchanged for a better one.
    """

    def fixing(variables: tuple[int, ...], order: Ints) -> Slicing | None:
        scopes = _without(whole.scopes, variables)
        slices = math.prod(whole.scopes.sizes[list(variables)].tolist())
        order, plan = planner(scopes, order, slices)
        return plan and Slicing(variables, slices, scopes, order, plan)

    def descend(trial: Slicing | None, best: Slicing | None) -> Slicing | None:
        """Fix more variables while that could beat ``best``, if it spared all recomputing."""
        while trial and trial.slices <= MOST_SLICES:
            once = trial.slices * trial.plan.steps.work.sum()
            least = once + _SLICE_COST * trial.slices
            if once > _RESCUED * max_work or (best and least >= _time(best)):
                break
            if trial.plan.peak <= room:
                best = best if best and _time(best) <= _time(trial) else trial
                if _time(trial) <= 1.25 * least:
                    break
            variable = _most_costly(trial.plan)
            trial = None if variable is None else fixing((*trial.variables, variable), trial.order)
        return best

    if whole.plan.peak <= room and whole.work <= min(_SLICE_COST, max_work):
        return whole
    best = descend(whole, None) if whole.plan.steps.work.sum() <= max_work else None
    for freed in best.variables if best and best.work > _WORTH_EXCHANGING else ():
        assert best
        best = descend(fixing(tuple(v for v in best.variables if v != freed), best.order), best)
    return best if best and best.work <= max_work else None


def observe_slice(observed: Ints, states: dict[int, Ints], index: int) -> Ints:
    """The evidence of one slice, given the possible states of each sliced variable."""
    observed = observed.copy()
    for variable, possible in states.items():
        index, state = divmod(index, len(possible))
        observed[variable] = possible[state]
    return observed


def _time(slicing: Slicing) -> float:
    return slicing.work + _SLICE_COST * slicing.slices


def _most_costly(plan: Plan) -> int | None:
    """The variable in most of the large tables: fixing it saves most memory and repeats least."""
    steps = plan.steps
    weight = steps.entries * np.sqrt(steps.entries / steps.entries.max())
    weight[: steps.leaves] *= math.ulp(1.0)  # leaves take no room, and only break ties
    scores = np.bincount(steps.scopes.variables, weight.repeat(np.diff(steps.scopes.start)))
    scores = scores[: steps.first_degree]
    return int(scores.argmax()) if scores.any() else None


def _without(scopes: Scopes, variables: tuple[int, ...]) -> Scopes:
    sizes = scopes.sizes.copy()
    sizes[list(variables)] = 1
    others = sizes[scopes.variables] > 1
    return Scopes(sizes, np.append(0, others.cumsum())[scopes.start], scopes.variables[others])
