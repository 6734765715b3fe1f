"""The order of a Bayesian network's variables."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter


def parents_first(parents: Mapping[int, Sequence[int]]) -> tuple[list[int], list[int]]:
    """An order with every parent before its children, or else a directed cycle."""
    if all(parent < child for child, given in parents.items() for parent in given):
        return sorted(parents), []
    try:
        return list(TopologicalSorter(parents).static_order()), []
    except CycleError as error:
        return [], error.args[1]
