"""A hard constraint written as a huge energy gives the right answer or an error, never noise."""

import networkx as nx
import numpy as np
import pytest

import jtree

HUGE = 1e30


@pytest.fixture
def model():
    """a and b should agree. Whatever they do, c is 1 with odds e to 1."""
    model = jtree.Model()
    for name in "abc":
        model.add_variable(name, 2)
    model.add_factor(["a", "c"], energy=[[1, 0], [1, 0]])
    model.add_factor(["a", "b", "c"], energy=lambda a, b, c: HUGE * (a != b) * (1 + (a > c)))
    model.add_factor(["b", "c"], energy=[[0, 0], [0, 0]])
    return model


def frustrated():
    return jtree.Ising(nx.cycle_graph(3), coupling=-1)


def test_a_huge_energy_that_can_be_avoided_costs_no_digits(model):
    batch = jtree.JunctionTree(model).infer_many([{"a": 0}, {"b": 1}])
    np.testing.assert_allclose(batch.marginal("c")[:, 1], 1 / (1 + np.exp(-1)), rtol=1e-14)


def test_a_row_that_cannot_avoid_a_huge_energy_is_refused(model):
    batch = jtree.JunctionTree(model).infer_many([{"a": 0, "b": 1}, {"a": 1}])
    with pytest.raises(jtree.ModelError, match="no digits"):
        batch.marginal("c")
    assert batch.log_z[0] == pytest.approx(-HUGE)


def test_a_condition_that_cannot_avoid_a_huge_energy_is_refused(model):
    with pytest.raises(jtree.ModelError, match="no digits"):
        jtree.infer(model).conditional("c", given=["a", "b"])


@pytest.mark.parametrize("query", ["posteriors", "pair_posteriors", "filter", "sample_paths"])
def test_a_sequence_that_cannot_avoid_a_huge_energy_is_refused(query):
    hmm = jtree.HMM([0.3, 0.7, 0], np.eye(3), None)
    logs = np.array([[-HUGE, -HUGE, 0], [0, -1, 0]])
    with pytest.raises(jtree.ModelError, match="no digits"):
        getattr(hmm, query)(log_emissions=logs, **({"n": 1} if query == "sample_paths" else {}))


def test_a_frustrated_magnet_has_its_entropy_or_none():
    entropy = frustrated().thermodynamics([1e9, 1e14]).entropy
    np.testing.assert_allclose(entropy, [np.log(6), np.nan], rtol=1e-6)
    with pytest.raises(jtree.ModelError, match="no digits"):
        frustrated().thermodynamics([1e20])


def test_max_marginals_add_up_over_slices_with_different_offsets():
    rng, graph = np.random.default_rng(0), nx.grid_2d_graph(4, 4)
    nx.set_node_attributes(graph, 2, "states")
    for u, v, edge in graph.edges(data=True):
        edge.update(energy=50 + 10 * rng.random((2, 2)), scope=[u, v])
    ample, sliced = (jtree.infer(graph, memory=m).max_marginals() for m in (None, 100))
    for v in graph:
        np.testing.assert_allclose(sliced[v], ample[v], rtol=1e-13)
        assert max(sliced[v]) == pytest.approx(jtree.infer(graph).map().log_weight)


def test_an_absurd_number_of_samples_is_refused(model):
    with pytest.raises(jtree.TooLargeError, match="samples"):
        jtree.infer(model).sample(10**5000)


def test_a_function_of_too_many_variables_is_refused():
    model = jtree.Model()
    for v in range(70):
        model.add_variable(v, 1)
    with pytest.raises(jtree.ModelError, match="70 axes"):
        model.add_factor(list(range(70)), lambda *states: 1.0)
