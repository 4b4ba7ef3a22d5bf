"""A grid through the API and the command: its cost first, and then one table."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from runs.results.models import Run
from runs.suites.models import Database, Suite
from tests.support import sums

GRID = {
    "suite": "sums",
    "solvers": list(sums.PASSES),
    "prompts": ["default", "digits"],
    "judges": ["exact"],
}
LINE = "run sums --solver small --solver large --prompt default --prompt digits --judge exact"


def test_the_api_prices_a_grid_starts_it_and_finds_it_from_any_run(api, worker, provider):
    sums.set_up(provider)
    cost = api.post("runs/grid", GRID | {"estimate": True})
    assert (cost["runs"], cost["calls"], cost["dollars"]) == (6, 72, None)
    assert not Run.objects.exists()

    started = api.post("runs/grid", GRID, 201)
    assert started["estimate"] == cost
    worker.drain()
    numbers = [run["id"] for run in started["runs"]]
    grid = api.get(f"runs/{numbers[3]}/grid")
    assert (grid["models"], grid["prompts"]) == (list(sums.PASSES), ["default", "digits v1"])
    assert grid["url"] == started["url"]
    cells = grid["cells"]
    passes = [n for row in sums.PASSES.values() for n in row]
    assert [cell["pass_rate"] for cell in cells] == [n / sums.SIZE for n in passes]
    costs = [cell["cost_per_thousand"] for cell in cells[::2]]
    assert costs == [None, pytest.approx(0.14), pytest.approx(1.4)]
    assert all(cell["latency"] > 0 for cell in cells)

    compared = api.get("compare", base=numbers[0], other=numbers[1:])
    assert compared["grid"]["cells"] == cells
    model, prompt = compared["differed"]
    assert [each["runs"] for each in model["values"]] == [numbers[:2], numbers[2:4], numbers[4:]]
    assert "+ Answer in digits." in prompt["values"][1]["diff"].splitlines()


def test_the_command_says_the_cost_first_and_ends_with_the_table(evalsite, provider):
    sums.set_up(provider)
    status, cost, _ = evalsite(f"{LINE} --limit 2 --estimate")
    assert evalsite(f"{LINE} --limit 2 --estimate", server=None)[1] == cost
    assert (status, Run.objects.count(), provider.count) == (0, 0, 0)
    assert "4 runs of 2 cases, with at most 8 calls" in cost

    status, out, err = evalsite(f"{LINE} --limit 2")
    assert status == 0
    assert err.startswith(cost)
    numbers = list(Run.objects.order_by("pk").values_list("pk", flat=True))
    table = out.split("\n\n")[-1]
    head, small, _, _, large, _, usage, *_ = (line.split() for line in table.splitlines())
    assert head == ["default", "digits", "v1"]
    assert (small[:2], large[:2], usage[0]) == (["small", "50.0%"], ["large", "100.0%"], "$1.40")
    assert table.endswith("/compare/?" + "&".join(f"run={pk}" for pk in numbers) + "\n")
    assert evalsite(f"report {numbers[2]}", server=None)[1].endswith(table)


def test_an_estimate_leaves_no_upload_on_the_server(evalsite, tmp_path):
    with closing(sqlite3.connect(tmp_path / "d.sqlite")) as database:
        database.execute("CREATE TABLE t (a)")
    (tmp_path / "q.csv").write_text("input,expected\nAll?,SELECT a FROM t\n")
    status, out, _ = evalsite("run q.csv --database d.sqlite --solver openai/x --estimate --json")
    assert (status, json.loads(out)["calls"]) == (0, 1)
    assert not (Database.objects.exists() or Suite.objects.exists())


SCRIPT = """
import json, sys, evalsite

asked = ("sums.json", ["openai/small", "openai/large"], ["default", sys.argv[1]])
cost = evalsite.estimate(*asked, judges="exact", limit=2)
grid = evalsite.evaluate_grid(*asked, judges="exact", limit=2)
print(json.dumps([cost, [run.pass_rate for run in grid], grid.url, repr(grid)]))
"""


@pytest.mark.one_setup
def test_a_script_says_the_cost_before_the_first_call(installation, provider, tmp_path):
    installation.write("sums.json", json.dumps(sums.CASES))
    errors, said = tmp_path / "errors", []
    provider.script = lambda asked: said.append(errors.read_text()) or sums.answer(asked)
    with errors.open("w") as file:
        program = [sys.executable, "-c", SCRIPT, sums.DIGITS]
        script = installation.spawn(program, provider.environment, stderr=file)
        cost, rates, url, table = json.loads(script.communicate(timeout=120)[0])
    assert (cost["calls"], len(said), rates) == (8, 8, [0.5, 0.5, 1, 1])
    assert said[0].startswith(cost["text"])
    assert url.endswith("/compare/?run=1&run=2&run=3&run=4")
    assert table.endswith(url)
