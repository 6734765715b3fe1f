"""Many questions on one tree: batches of rows, the k best assignments, and samples."""

import time
from functools import partial

import numpy as np

import jtree
from benchmarks.harness import Case, Measured, Target, data
from benchmarks.peers import networks as peers
from tests.instances import forward_rows, network, network_answers

BATCHED = ["alarm", "insurance", "hailfinder", "win95pts"]
ROWS = 2_000
SAMPLES = 100_000


def with_rows(name, n=ROWS):
    model = network(data(), name).model
    return model, forward_rows(model, n, observed=1 / 3)


def batch(name, n=ROWS, **options):
    model, rows = with_rows(name, n)
    tree = jtree.JunctionTree(model, **options)

    def run():
        answers = tree.infer_many(rows)
        return {v: np.asarray(answers.marginal(v)) for v in model.variables}

    return run


def looped(marginals_of, rows):
    """A run that times one call for each row, and then stacks the answers."""

    def run():
        start = time.perf_counter()
        answers = [marginals_of(row) for row in rows]
        seconds = time.perf_counter() - start
        return Measured({v: np.array([a[v] for a in answers]) for v in answers[0]}, {}, seconds)

    return run


def loop(name):
    model, rows = with_rows(name)
    tree = jtree.JunctionTree(model)
    return looped(
        lambda row: {v: np.asarray(table) for v, table in tree.infer(row).marginals().items()}, rows
    )


def pyagrum_loop(engine, name):
    model, rows = with_rows(name)
    inference = peers.pyagrum_engine(peers.pyagrum_network(model), engine, threads=1)
    marginals_of = partial(peers.pyagrum_marginals, inference, variables=model.variables)
    return looped(marginals_of, [peers.positions(model, row) for row in rows])


def best(name, k):
    model, evidence, _ = network(data(), name)
    tree = jtree.JunctionTree(model)
    if k == 1:
        return lambda: tree.infer(evidence).map().log_weight
    return lambda: tree.infer(evidence).top_k(k)[0].log_weight


def sampled(draw, model, variables):
    """A run that times ``draw()``, which gives columns and weights, and then counts states."""

    def run():
        start = time.perf_counter()
        columns, weights = draw()
        seconds = time.perf_counter() - start
        shares = {
            v: [np.average(columns[v] == state, weights=weights) for state in model.states(v)]
            for v in variables
        }
        return Measured(shares, {}, seconds)

    return run


def exact_samples(name):
    model, evidence, answers = network(data(), name)

    def draw():
        samples = jtree.infer(model, evidence).sample(SAMPLES, rng=0)
        return {v: samples[v] for v in model.variables}, None

    return sampled(draw, model, answers["marginals"])


def weighted_samples(name):
    from pgmpy.sampling import BayesianModelSampling

    model, evidence, answers = network(data(), name)
    graph = peers.pgmpy_network(model)

    def draw():
        frame = BayesianModelSampling(graph).likelihood_weighted_sample(
            list(evidence.items()), SAMPLES, seed=0, show_progress=False
        )
        return frame, frame["_weight"]

    return sampled(draw, model, answers["marginals"])


def cases():
    known = network_answers(data())
    for name in BATCHED:
        contenders = {
            "jtree": partial(batch, name),
            "jtree-loop": partial(loop, name),
            "pyagrum-lazy": partial(pyagrum_loop, "LazyPropagation", name),
            "pyagrum-shafer": partial(pyagrum_loop, "ShaferShenoyInference", name),
        }
        yield Case(f"rows/{name}", contenders, quick=name == "alarm")
    for name, n in [("hailfinder", 20_000), ("andes", 2_000)]:
        contenders = {
            "jtree": partial(batch, name, n, threads=2),
            "jtree-1-thread": partial(batch, name, n, threads=1),
        }
        yield Case(f"threads/{name}", contenders, seconds=2.0)
    for name in ["andes", "pigs"]:
        contenders = {"jtree": partial(best, name, 100), "jtree-map": partial(best, name, 1)}
        yield Case(
            f"top_k/{name}", contenders, known[name]["map_log_weight"], quick=name == "andes"
        )
    for name in BATCHED:
        contenders = {
            "jtree": partial(exact_samples, name),
            "pgmpy": partial(weighted_samples, name),
        }
        shares = {v: list(table.values()) for v, table in known[name]["marginals"].items()}
        yield Case(f"samples/{name}", contenders, shares, 0.01, 0.05, quick=name == "alarm")


def targets(results):
    for case in results.named("rows/"):
        yield Target(f"{case}: a batch over pyAgrum's loop", results.speedup(case), at_least=30)
        speedup = results.fastest_peer(case) / results.of(case, "jtree-loop").seconds
        yield Target(f"{case}: a loop over pyAgrum's loop", speedup, at_least=5)
    for case in results.named("threads/"):
        yield Target(
            f"{case}: two over one", results.ratio(case, "jtree-1-thread", "jtree"), at_least=1.7
        )
    for case in results.named("top_k/"):
        yield Target(
            f"{case}: 100 best, in MAP calls", results.ratio(case, "jtree", "jtree-map"), at_most=20
        )
    for case in results.named("samples/"):
        yield Target(f"{case}: over likelihood weighting", results.speedup(case), at_least=20)
