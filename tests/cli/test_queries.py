import csv
import math
from pathlib import Path

import pytest

import jtree
from tests.enumeration import Enumeration, assert_close

CASES = [{"xray": "yes"}, {"either": "no", "lung": "yes"}, {"lung": "no"}]
TABLE = "xray,either,lung\nyes,,\n,no,yes\n,,no\n"


def exact(evidence):
    return Enumeration(jtree.read("asia.bif"), evidence)


def rows(text, separator=","):
    return list(csv.DictReader(text.splitlines(), delimiter=separator))


@pytest.fixture
def table(shell):
    Path("cases.csv").write_text(TABLE)


@pytest.fixture
def awkward(shell):
    model = jtree.Model()
    model.add_variable((0, 1), [-1, 1])
    model.add_variable("a=b", ["<5", ">=7.5", "=1+1", 'x, "y"'])
    model.add_factor([(0, 1), "a=b"], [[1, 2, 3, 4], [5, 6, 7, 8]])
    jtree.write(model, "awkward.json")
    return model


def test_asia_has_its_published_priors(shell):
    prior = shell.json("marginals asia.bif")["marginals"]
    assert_close([prior[v]["yes"] for v in ("tub", "lung", "dysp")], [0.0104, 0.055, 0.436], 1e-4)


def test_marginals_print_a_row_for_each_state(shell):
    p = exact({"xray": "yes"}).marginal("lung")
    assert shell("marginals asia.bif -e xray=yes -v lung").split() == [
        *("variable", "state", "probability"),
        *("lung", "yes", f"{p[0]:.6g}"),
        *("lung", "no", f"{p[1]:.6g}"),
    ]


def test_logz_prints_every_digit(shell):
    assert_close(float(shell("logz asia.bif -e xray=yes")), math.log(0.11029004), 1e-14)


def test_impossible_evidence_has_a_log_z_and_nothing_else(shell):
    line = "asia.bif -e either=no -e lung=yes"
    assert (shell(f"logz {line}"), shell.json(f"logz {line}")) == ("-inf\n", {"log_z": "-inf"})
    for command in "marginals", "map", "sample":
        assert "either" in shell.error(f"{command} {line}")


def test_map_gives_a_best_assignment_and_its_weight(shell):
    found, truth = shell.json("map asia.bif -e xray=yes"), exact({"xray": "yes"})
    assert_close([truth.log_weight(found["assignment"]), found["log_weight"]], [truth.best] * 2)
    assert_close(found["log_probability"], truth.best - truth.log_z)
    assert shell("map asia.bif -e xray=yes -v lung").split()[2:4] == ["lung", "yes"]


def test_samples_repeat_with_a_seed_and_follow_the_posterior(shell):
    line = "sample asia.bif -e xray=yes -n 2000 --seed 1"
    drawn = rows(shell(line))
    assert drawn == shell.json(line) != rows(shell(line + "1"))
    share = sum(row["lung"] == "yes" for row in drawn) / 2000
    assert share == pytest.approx(exact({"xray": "yes"}).marginal("lung")[0], abs=0.04)


@pytest.mark.parametrize(
    ("observations", "weight"),
    [(["(0, 1)=-1"], 10), (["0,1=+1", "a=b=>=7.5"], 6), (["a=b=<5"], 6), (["a=b==1+1"], 10)],
)
def test_observations_are_matched_to_labels_of_any_type(shell, awkward, observations, weight):
    words = [word for observation in observations for word in ("-e", observation)]
    assert_close(float(shell("logz awkward.json", *words)), math.log(weight))


def test_samples_hold_no_formula_and_read_back_as_evidence(shell, awkward):
    shell("sample awkward.json -n 200 --seed 0 -o drawn.csv")
    assert {row["a=b"] for row in rows(Path("drawn.csv").read_text())} == {
        *("<5", ">=7.5", "'=1+1", 'x, "y"')
    }
    drawn = jtree.infer(awkward).sample(200, rng=0)
    assert jtree.read_evidence("drawn.csv", awkward) == [
        {v: drawn[v][i] for v in awkward.variables} for i in range(200)
    ]


def test_each_case_gets_a_row_and_an_impossible_one_spoils_no_other(shell, table):
    line = "asia.bif --evidence cases.csv"
    logs = [exact(case).log_z for case in CASES]
    assert_close([row["log_z"] for row in rows(shell(f"logz {line}"))], logs)
    assert_close([row["log_z"] for row in shell.json(f"logz {line}")], logs)

    tub = [exact(CASES[0]).marginal("tub")[0], math.nan, exact(CASES[2]).marginal("tub")[0]]
    assert_close([row["tub=yes"] or "nan" for row in rows(shell(f"marginals {line}"))], tub)
    first, second, _ = shell.json(f"marginals {line} -v tub")
    assert_close(first["marginals"]["tub"]["yes"], tub[0])
    assert second == {"case": 2, "log_z": "-inf", "marginals": None}

    best = rows(shell(f"map {line}"))
    assert_close([row["log_weight"] for row in best], [exact(case).best for case in CASES])
    assert [row["lung"] for row in best] == ["yes", "", "no"]
    assert [row["assignment"] is None for row in shell.json(f"map {line}")] == [False, True, False]

    drawn = rows(shell(f"sample {line} -n 2"))
    assert [(row["case"], row["lung"]) for row in drawn[2:]] == [("2", "")] * 2 + [("3", "no")] * 2
    assert [row["samples"] is None for row in shell.json(f"sample {line}")] == [False, True, False]


def test_a_table_of_one_row_or_none_is_still_a_table(shell):
    for count in 0, 1:
        Path("few.csv").write_text("xray\n" + "yes\n" * count)
        for command in "logz", "marginals", "map", "sample":
            assert len(shell.json(f"{command} asia.bif --evidence few.csv")) == count


def test_an_observation_joins_every_case(shell, table):
    found = shell.json("logz asia.bif --evidence cases.csv -e smoke=no")
    assert_close(found[2]["log_z"], math.log(0.5 * 0.99))
    assert "in case 2" in shell.error("logz asia.bif --evidence cases.csv -e lung=no")


def test_the_suffix_of_the_output_chooses_its_form(shell):
    Path("xray.evid").write_text("1 6 0")
    line, truth = "asia.bif --evidence xray.evid -o", exact({"xray": "yes"})
    for command, name in ("logz", "a.PR"), ("marginals", "a.MAR"), ("map", "a.MAP"):
        assert shell(f"{command} {line} {name}") == ""
    assert_close(Path("a.PR").read_text().split()[1], truth.log_z / math.log(10))
    assert_close(Path("a.MAR").read_text().split()[1:5], [8, 2, *truth.marginal("asia")])
    assert Path("a.MAP").read_text() == "MAP\n8 1 1 0 0 0 0 0 0\n"
    shell(f"marginals {line} a.tsv")
    found = rows(Path("a.tsv").read_text(), "\t")[0]["probability"]
    assert_close(found, truth.marginal("asia")[0], 1e-14)
    assert "jtree logz" in shell.error(f"map {line} a.PR")


def test_a_dask_cluster_gives_the_same_rows(shell):
    distributed = pytest.importorskip("distributed")
    Path("many.csv").write_text("xray\n" + "yes\nno\n" * 1000)
    line = "logz asia.bif --evidence many.csv"
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert shell(line, "--scheduler", cluster.scheduler_address) == shell(line)
        assert cluster.scheduler.n_tasks > 0


def test_a_second_evidence_file_is_not_dropped(shell):
    assert "takes one file" in shell.error("logz asia.bif --evidence a.csv --evidence b.csv")


def test_an_answer_does_not_replace_an_input(shell):
    Path("cases.csv").write_text(TABLE)
    assert "is an input" in shell.error("marginals asia.bif --evidence cases.csv -o ./cases.csv")
    assert "is an input" in shell.error("explain asia.bif -o asia.bif")
    assert Path("cases.csv").read_text() == TABLE and len(jtree.read("asia.bif").variables) == 8
