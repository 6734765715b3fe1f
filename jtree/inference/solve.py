"""The path of one question: prune, order, plan, slice if need be, and run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from jtree.errors import TooLargeError
from jtree.execute.options import ALWAYS_FREE, Options, size_text
from jtree.execute.progress import Progress
from jtree.execute.scaling import OutOfRangeError
from jtree.execute.workers import on_executor
from jtree.inference.questions import Context, Question
from jtree.plan import Plan, collect
from jtree.plan.slicing import Slicing, observe_slice, slice_to_fit
from jtree.prune import Pruned, prune
from jtree.semirings import Max, Sum, Wide
from jtree.structure import find_order, improve_order, measure
from jtree.tables import Ints, Scopes, Tables

_PASSES = 1.0  # the same for every question, so that they share orders
_WORTH_A_SEARCH = 1e8  # products


@dataclass(frozen=True, eq=False)
class Job:
    """Tables under evidence, and how to work on them.

    Attributes
    ----------
    observed
        For each variable, its state or -1.
    order
        An elimination order for the tables as they are before pruning, or None to search.
    effort
        Of a search, or None if ``order`` must be obeyed.
    searched
        Orders found so far. Only the very same graph reuses one, so no answer depends on which
        questions came before it.
    """

    tables: Tables
    observed: Ints
    options: Options
    order: Ints | None = None
    effort: str | None = "auto"
    searched: dict[Any, Ints] = field(default_factory=dict)

    def search(self, scopes: Scopes, kept: tuple[int, ...]) -> Ints:
        """An order for pruned scopes that ends with the kept variables."""
        effort = self.effort if self.order is None and self.effort else "auto"
        key = (effort, kept, *(array.tobytes() for array in scopes))
        order = self.searched.get(key)
        if order is None:
            last = np.array(kept, np.int64) if kept else None
            order = _ending_with(find_order(scopes, effort, last=last, passes=_PASSES), kept)
            if len(self.searched) >= 4:
                self.searched.clear()
            self.searched[key] = order
        return order

    def with_batch(self, tables: Tables) -> "Job":
        """The same job on tables that have a batch as one more, last, variable."""
        order = None if self.order is None else np.append(self.order, len(self.observed))
        return replace(self, tables=tables, observed=np.append(self.observed, -1), order=order)

    def on(self, tables: Tables) -> "Job":
        """The same settings for other tables on the same variables, with nothing observed."""
        return replace(self, tables=tables, observed=np.full(len(self.observed), -1))


def solve(question: Question, job: Job, advance: Callable[[float], None] | None = None) -> Any:
    """Answer a question, or return None if zeros rule out every configuration.

    Work done is reported to ``advance``, or else to a progress bar.
    """
    needed = np.zeros(len(job.observed), bool) if question.needed is None else question.needed
    if question.kept:
        needed = needed.copy()
        needed[list(question.kept)] = True
    pruned = prune(job.tables, job.observed, needed, question.level)
    if pruned is None:
        return None
    try:
        return _solve(question, job, pruned, advance)
    except OutOfRangeError:
        pass  # leave this block first, which frees the arena
    return _solve(replace(question, ring=Wide()), job, pruned, advance)


def _solve(question: Question, job: Job, pruned: Pruned, advance: Any) -> Any:
    slicing, memory = arrange(question, job, pruned)
    with Progress(slicing.work, job.options.progress if advance is None else False) as bar:
        if not slicing.variables:
            context = Context(job.tables, pruned, slicing.plan, job.options, advance or bar.advance)
            return question.answer(context)
        options = replace(job.options, memory=memory)
        fixed = replace(job, options=options, order=slicing.order, effort=None, searched={})
        states = {v: pruned.states(v) for v in slicing.variables}
        slices = Slices(fixed, states, slicing.slices, slicing.plan.work, bar, advance)
        return question.over_slices(slices)


def arrange(question: Question, job: Job, pruned: Pruned) -> tuple[Slicing, float]:
    """The order, slices and plan for a question, and the bytes of memory that they fit in."""
    options, scopes, kept = job.options, pruned.tables.scopes, question.kept
    in_registers = isinstance(question.ring, (Sum, Max)) and not kept and options.device == "cpu"
    cost = 0.4 if in_registers else 0.5 * question.ring.planes
    entry, memory = 8 * question.ring.planes, options.memory

    def plan_for(scopes: Scopes, order: Ints) -> Plan | None:
        nonlocal memory
        steps = collect(scopes, order, len(kept), cost)
        if steps is None:
            return None
        if memory is None and 4 * entry * steps.entries.sum() > ALWAYS_FREE:
            memory = options.allowance()
        return question.plan(steps, pruned, (memory or np.inf) / entry)

    def better(scopes: Scopes, order: Ints, runs: int, search: Any) -> tuple[Ints, Plan | None]:
        """Plan along an order that was found for other scopes, or ``search`` if that pays."""
        plan = plan_for(scopes, order)
        costly = plan is None or runs * plan.work > min(_WORTH_A_SEARCH, options.max_work)
        if costly and job.effort and (kept or _differ(job.tables.scopes, scopes)):
            other = search()
            rival = plan_for(scopes, other)
            if rival and (plan is None or rival.work * rival.peak < plan.work * plan.peak):
                return other, rival
        return order, plan

    def planner(scopes: Scopes, order: Ints, runs: int) -> tuple[Ints, Plan | None]:
        search = partial(improve_order, scopes, order, len(kept), runs)
        return better(scopes, order, runs, search)

    if job.order is None:
        order = job.search(scopes, kept)
        plan = plan_for(scopes, order)
    else:
        search = partial(job.search, scopes, kept)
        order, plan = better(scopes, _ending_with(job.order, kept), 1, search)
    limit = memory or np.inf
    whole = plan and Slicing((), 1, scopes, order, plan)
    slicing = whole and slice_to_fit(whole, planner, limit / entry, options.max_work)
    if not slicing:
        raise _too_large(scopes, order, plan, entry, options)
    return slicing, limit


@dataclass(frozen=True)
class Slices:
    """A job cut into ``count`` slices of about ``work`` each, by fixing variables to ``states``."""

    job: Job
    states: dict[int, Ints]
    count: int
    work: float
    bar: Progress
    advance: Callable[[float], None] | None

    def each(self, question: Question) -> Iterator[Any]:
        """The answer to one question in every slice, in order."""
        return self._answers(question, ((None, i) for i in range(self.count)))

    def some(self, questions: Iterable[tuple[Question, int]]) -> Iterator[Any]:
        """The answer to each question in the slice with that number."""
        return self._answers(None, questions)

    def _answers(self, common: Question | None, items: Iterable[Any]) -> Iterator[Any]:
        executor = self.job.options.executor
        answers: Iterator[Any]
        if executor is None:
            advance = self.advance or self.bar.advance
            answers = map(partial(_solve_slice, self.job, self.states, common, advance), items)
        else:
            job = replace(self.job, options=self.job.options.for_worker())
            task = partial(_solve_slice, job, self.states, common, None)
            answers = on_executor(task, items, executor)
        for done, answer in enumerate(answers, 1):
            self.bar.reach(done * self.work)
            yield answer


def _solve_slice(job: Job, states: dict[int, Ints], common: Any, advance: Any, item: Any) -> Any:
    question, index = item
    observed = observe_slice(job.observed, states, index)
    return solve(question or common, replace(job, observed=observed), advance)


def _ending_with(order: Ints, kept: tuple[int, ...]) -> Ints:
    if not kept or tuple(order[len(order) - len(kept) :].tolist()) == kept:
        return order
    return np.concatenate([order[~np.isin(order, kept)], kept])


def _differ(a: Scopes, b: Scopes) -> bool:
    return not all(map(np.array_equal, a, b))


def _too_large(
    scopes: Scopes, order: Ints, plan: Plan | None, entry: int, options: Options
) -> TooLargeError:
    width, size = measure(scopes, order)
    work, peak = (size, size) if plan is None else (plan.work, plan.peak)
    problem = "" if work > options.max_work else ", and slicing it to fit takes too much work"
    return TooLargeError(
        f"the junction tree has width {width}: this query needs about {size_text(peak * entry)} of "
        f"memory and {work:.2g} table entries of work{problem}. The limits are "
        f"memory={size_text(options.allowance())} and max_work={options.max_work:.2g}. "
        'Try effort="best", an order of your own, more evidence, fewer variables in the query, or '
        "higher limits."
    )
