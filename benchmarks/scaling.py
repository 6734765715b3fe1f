"""Every call on models of many shapes, at one size and at ten times that size."""

import gc
import math
import time
from functools import partial

import networkx as nx
import numpy as np

import jtree
from benchmarks.harness import Case, Measured, Target

NOTICEABLE = 5.0  # milliseconds; growth is judged only on calls that take longer
ROUNDS = 3  # in the first, a virtual machine's host may still have to provide the memory


def pairwise(graph, states=2, beta=1.0):
    rng = np.random.default_rng(0)
    nx.set_node_attributes(graph, states, "states")
    for u, v, attributes in graph.edges(data=True):
        attributes.update(energy=beta * rng.normal(size=(states, states)), scope=[u, v])
    return graph


def random_tree(n, width=1):
    """A random k-tree: each new node joins a clique of k older ones."""
    rng = np.random.default_rng(0)
    graph, cliques = nx.complete_graph(width), [list(range(width))]
    for node in range(width, n):
        clique = cliques[rng.integers(len(cliques))]
        graph.add_edges_from((node, other) for other in clique)
        cliques.append([*clique[1:], node])
    return graph


def big_factor(entries):
    graph = nx.star_graph(round(math.log10(entries)))
    nx.set_node_attributes(graph, dict.fromkeys(graph[0], 10), "states")
    table = np.random.default_rng(0).random([10] * len(graph[0]))
    graph.nodes[0].update(potential=table, scope=list(graph[0]))
    return graph


# Each shape's graph, and its smaller size. The job grows in proportion to the size.
SHAPES = {
    "chain": (lambda n: pairwise(nx.path_graph(n)), 10_000),
    "star": (lambda n: pairwise(nx.star_graph(n - 1)), 10_000),
    "tree": (lambda n: pairwise(random_tree(n)), 10_000),
    "components": (lambda n: pairwise(nx.Graph((i, i + 1) for i in range(0, n, 2))), 10_000),
    "5-tree": (lambda n: pairwise(random_tree(n, 5)), 2_000),
    "cold-strip": (lambda n: pairwise(nx.grid_2d_graph(8, n // 8), beta=500.0), 2_000),
    "many-states": (lambda n: pairwise(nx.path_graph(n), states=300), 10),
    "big-factor": (big_factor, 10**6),
}


def rebuilt(model):
    copy = jtree.Model()
    for v in model.variables:
        copy.add_variable(v, model.states(v))
    for factor in model.factors:
        copy.add_factor(factor.scope, **{factor.kind: factor.table})
    return copy.flat()


def every_call(graph):
    """The milliseconds of each call. Each question gets a new posterior on one tree."""
    figures = {}

    def timed(name, call):
        gc.freeze()  # so that no call pays for collecting among what earlier ones built
        start = time.perf_counter()
        value = call()
        figures[name] = round(1e3 * (time.perf_counter() - start), 1)
        return value

    model = timed("from_networkx", lambda: jtree.from_networkx(graph))
    timed("add_factor", lambda: rebuilt(model))
    tree = timed("tree", lambda: jtree.JunctionTree(model))
    timed("cliques", lambda: tree.cliques)
    timed("log_z", lambda: tree.infer().log_z)
    marginals = timed("marginals", lambda: tree.infer().marginals())
    timed("arrays", lambda: [np.asarray(table) for table in marginals.values()])
    timed("map", lambda: dict(tree.infer().map()))
    timed("sample", lambda: tree.infer().sample(20, rng=0))
    timed("entropy", lambda: tree.infer().entropy())
    timed("max_marginals", lambda: tree.infer().max_marginals())
    timed("top_k", lambda: tree.infer().top_k(3))
    timed("joint", lambda: tree.infer().joint([model.variables[0], model.variables[-1]]))
    rows = [{model.variables[0]: model.states(model.variables[0])[i % 2]} for i in range(16)]
    timed("infer_many", lambda: tree.infer_many(rows).log_z)
    return figures


def best_of_rounds(graph):
    rounds = [every_call(graph) for _ in range(ROUNDS)]
    return Measured(figures={call: min(times[call] for times in rounds) for call in rounds[0]})


def prepare(build, size, warm_size):
    every_call(build(warm_size))
    return partial(best_of_rounds, build(size))


def cases():
    for shape, (build, size) in SHAPES.items():
        for scale in [1, 10]:
            contenders = {"jtree": partial(prepare, build, size * scale, max(size // 10, 3))}
            quick = scale == 1 and shape in ("chain", "big-factor")
            yield Case(f"{shape} x{scale}", contenders, timeout=120, once=True, quick=quick)


def targets(results):
    for shape in SHAPES:
        small, large = results.of(f"{shape} x1"), results.of(f"{shape} x10")
        if not (small.ok and large.ok):
            continue
        times = large.figures
        growth = {call: times[call] / max(small.figures[call], NOTICEABLE) for call in times}
        worst = max(growth, key=growth.__getitem__)
        yield Target(
            f"{shape}: time at 10x the size, worst call ({worst})", growth[worst], None, 20
        )
        memory = large.growth / max(small.growth, 10e6)
        yield Target(f"{shape}: memory at 10x the size", memory, at_most=15)
        share = times["arrays"] / (times["tree"] + times["marginals"])
        yield Target(f"{shape}: reading the marginals over computing them", share, at_most=1)
