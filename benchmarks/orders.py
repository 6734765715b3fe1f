"""Elimination orders: how small the trees are, and whether the search repays its time."""

import csv
import math
import time
from functools import partial

import networkx as nx
import numpy as np

import jtree
from benchmarks.harness import Case, Measured, Target, data
from jtree.prune import CONSTANT_AXES, prune
from jtree.structure import find_order, measure
from jtree.tables import Scopes
from tests.instances import field, field_rows, network
from tests.structure.graphs import shuffled

EFFORTS = {"jtree": "auto", "jtree-fast": "fast", "jtree-best": "best"}
HOPELESS = {
    "60x60": partial(nx.grid_2d_graph, 60, 60),
    "300x300": partial(nx.grid_2d_graph, 300, 300),
    "complete 85": partial(nx.complete_graph, 85),
    "3-regular 10000": partial(nx.random_regular_graph, 3, 10_000, seed=0),
}


def rows(*path):
    with data(*path).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def moral_graph(name):
    return network(data(), name).model.flat()[1].scopes


def pace_graph(file):
    lines = [line.split() for line in data("treewidth", file).read_text().splitlines()]
    n = next(int(words[2]) for words in lines if words[0] == "p")
    return Scopes.of([2] * n, [[int(v) - 1 for v in e] for e in lines if e[0] not in ("c", "p")])


def pruned_field(name):
    _, tables = field(data(), name).model.flat()
    n = tables.scopes.sizes.size
    return prune(tables, np.full(n, -1), np.ones(n, bool), CONSTANT_AXES).tables.scopes


def binary(make):
    return shuffled(make())


def with_jtree(load, source, effort):
    scopes = load(source)
    find_order(shuffled(nx.grid_2d_graph(16, 200)))  # loads every kernel

    def run():
        width, size = measure(scopes, find_order(scopes, effort))
        return Measured(figures={"width": width, "size": size})

    return run


def with_goatd(file):
    import goatd

    graph = goatd.Graph.from_gr(data("treewidth", file).read_text())

    def run():
        bags = goatd.decompose(graph, budget_ms=3500).bags
        size = sum(2.0 ** len(bag) for bag in bags)
        return Measured(figures={"width": max(map(len, bags)) - 1, "size": size})

    return run


def marginals(load, name, effort):
    model, evidence, _ = load(data(), name)

    def query(effort):
        start = time.perf_counter()
        tables = jtree.infer(model, evidence, effort=effort).marginals()
        return Measured(
            np.asarray(tables[model.variables[-1]]), seconds=time.perf_counter() - start
        )

    def run():
        """The best of several queries, or just one where the search takes seconds."""
        runs = [query(effort)]
        while len(runs) < 50 and len(runs) * runs[-1].seconds < 0.5:
            runs.append(query(effort))
        return min(runs, key=lambda run: run.seconds)

    query("auto")
    return run


def effort_case(load, name):
    contenders = {who: partial(marginals, load, name, effort) for who, effort in EFFORTS.items()}
    return Case(f"effort/{name}", contenders, timeout=60, once=True, quick=name == "alarm")


def search_case(name, load, source, effort, **peers):
    return Case(name, {"jtree": partial(with_jtree, load, source, effort), **peers}, once=True)


def cases():
    for row in rows("bnlearn", "tree_sizes.tsv"):
        yield search_case(f"size/{row['name']}", moral_graph, row["name"], "best")
        yield effort_case(network, row["name"])
    for name, row in field_rows(data()).items():
        if name.startswith("linkage"):
            yield search_case(f"linkage/{name}", pruned_field, name, "auto")
        if row["greedy_size"] < 2e9:
            yield effort_case(field, name)
    for row in rows("treewidth", "optimal.tsv"):
        file = row["file"]
        yield search_case(
            f"width/{file}", pace_graph, file, "best", goatd=partial(with_goatd, file)
        )
    for name, make in HOPELESS.items():
        yield search_case(f"hopeless/{name}", binary, make, "auto")


def targets(results):
    def figure(case, name):
        return results.of(case).figures.get(name, math.inf)

    def worst(values):
        return max(values, default=math.nan)

    for kind, limit in ("optimal", 1.01), ("found", 1.0):
        known = [row for row in rows("bnlearn", "tree_sizes.tsv") if row["kind"] == kind]
        sizes = {f"size/{row['name']}": int(row["size"]) for row in known}
        ratio = worst(figure(case, "size") / sizes[case] for case in sizes if case in results)
        yield Target(f"best size over the {kind} one, worst", ratio, at_most=limit)

    widths = {f"width/{r['file']}": int(r["treewidth"]) for r in rows("treewidth", "optimal.tsv")}
    close = [figure(case, "width") <= widths[case] + 1 for case in results.named("width/")]
    share = np.mean(close) if close else math.nan
    yield Target("share of widths within 1 of the optimum", share, at_least=0.9)

    for what, prefix, limit in (
        ("best search", ("size/", "width/"), 10),
        ("hopeless", "hopeless/", 2),
    ):
        seconds = worst(results.of(case).seconds for case in results.named(prefix))
        yield Target(f"{what}, most seconds", seconds, at_most=limit)
    entries = worst(figure(case, "size") for case in results.named("linkage/"))
    yield Target("pruned linkage instances, most entries", entries, at_most=3e11)
    ratios = (
        results.ratio(case, "jtree", who) for case in results.named("effort/") for who in EFFORTS
    )
    yield Target("auto over the best effort, worst", worst(ratios), at_most=1.5)
