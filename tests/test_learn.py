import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jtree
from tests.enumeration import Enumeration, assert_close, networks
from tests.instances import ASIA, forward_rows


def pair(child=((0.5, 0.5), (0.9, 0.1), (0.2, 0.8))):
    model = jtree.Model()
    model.add_variable("a", ["x", "y", "z"])
    model.add_variable("b", [1, 0])
    model.add_factor(["a"], conditional=[0.2, 0.3, 0.5])
    model.add_factor(["a", "b"], conditional=child)
    return model


def rows_of(*cells):
    return [{"a": a, "b": b} for a, b in cells]


def test_complete_rows_are_counted_and_an_unseen_parent_state_keeps_its_row():
    model = pair()
    fitted = jtree.fit(model, rows_of(("x", 1), ("x", 1), ("x", 0), ("y", 0)))
    assert_close(fitted.factors[0].potential, [0.75, 0.25, 0])
    assert_close(fitted.factors[1].potential, [[2 / 3, 1 / 3], [0, 1], [0.2, 0.8]])
    assert (fitted.history, model.factors[0].potential.tolist()) == ([], [0.2, 0.3, 0.5])


def test_a_pseudo_count_is_added_to_every_entry():
    fitted = jtree.fit(pair(), rows_of(("x", 1), ("x", 1)), pseudo_count=0.5)
    assert_close(fitted.factors[1].potential, [[2.5 / 3, 0.5 / 3], [0.5, 0.5], [0.5, 0.5]])


@given(networks(), st.sampled_from([0.0, 0.7]))
def test_a_step_of_em_matches_enumeration(model, pseudo_count):
    rows = forward_rows(model, 2, observed=1.0) + forward_rows(model, 4, observed=0.5, seed=1) * 3
    exact = [Enumeration(model, row) for row in rows]
    fitted = jtree.fit(model, rows, pseudo_count=pseudo_count, iterations=1)
    if len(model.variables) > 1:
        assert_close(fitted.history, [sum(row.log_z for row in exact)])
    for old, new in zip(model.factors, fitted.factors, strict=True):
        counts = sum(row.joint(old.scope) for row in exact) + pseudo_count
        sums = counts.sum(-1, keepdims=True)
        assert_close(new.potential, np.divide(counts, sums, old.potential.copy(), where=sums > 0))


def test_a_row_with_a_gap_counts_in_a_data_frame_as_in_dicts():
    pd = pytest.importorskip("pandas")
    rows = rows_of(("x", 1), ("y", 0), ("y", None))
    for given_rows in [rows, pd.DataFrame(rows)]:
        assert_close(jtree.fit(pair(), given_rows).factors[0].potential, [1 / 3, 2 / 3, 0])


def test_em_climbs_until_the_tolerance_and_passes_the_true_model():
    asia = jtree.read(ASIA)
    rows = forward_rows(asia, 500, observed=0.7)
    history = jtree.fit(asia, rows, tolerance=0.01).history
    gains = np.diff(history)
    assert_close(history[0], jtree.JunctionTree(asia).infer_many(rows).log_z.sum())
    assert gains[:-1].min() >= 0.01 > gains[-1] >= 0
    assert len(jtree.fit(pair(), rows_of(("x", None)), iterations=7, tolerance=None).history) == 7


def test_a_row_that_the_starting_tables_rule_out_is_still_used():
    fitted = jtree.fit(pair([[1, 0]] * 3), rows_of(("x", 1), (None, 0)), tolerance=1e-12)
    assert jtree.infer(fitted).marginal("b")[0] == pytest.approx(0.5)


def test_a_hidden_class_is_found_from_uniform_tables():
    graph = nx.DiGraph(("class", i) for i in range(3))
    nx.set_node_attributes(graph, 2, "states")
    nx.set_node_attributes(graph, np.full((2, 2), 0.5), "conditional")
    graph.nodes["class"]["conditional"] = [0.5, 0.5]
    rows = [dict.fromkeys(range(3), 0)] * 30 + [dict.fromkeys(range(3), 1)] * 10
    assert sorted(jtree.fit(graph, rows).factors[0].potential) == pytest.approx([0.25, 0.75])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "nothing to learn"),
        ([{"a": "w"}], {}, "row 0.*'w'"),
        ([{"a": "x"}], {"pseudo_count": -1}, "pseudo_count"),
        ([{"a": "x"}], {"tolerance": np.nan}, "tolerance"),
        ([{"a": "x"}], {"iterations": 0}, "iterations"),
        (rows_of(("x", 1)), {"smoothing": 1}, "smoothing"),
    ],
)
def test_bad_arguments_are_named(rows, options, message):
    with pytest.raises(jtree.ModelError, match=message):
        jtree.fit(pair(), rows, **options)


def test_a_model_that_is_no_bayesian_network_is_refused():
    model = pair()
    model.add_factor(["b"], [1, 2])
    with pytest.raises(jtree.ModelError, match=r"Bayesian network.*'b'"):
        jtree.fit(model, rows_of(("x", 1)))


def test_a_bad_effort_is_refused_even_where_no_row_needs_inference():
    coin = jtree.Model()
    coin.add_variable("toss", 2)
    coin.add_factor(["toss"], conditional=[0.5, 0.5])
    with pytest.raises(jtree.ModelError, match="did you mean 'best'"):
        jtree.fit(coin, [{"toss": 0}], effort="bets")
