import io
import json

import pytest
from django.core.management import CommandError

from judges.core.errors import BadInput
from judges.library.catalog import resolve
from judges.library.files import read_judge_file
from runs.suites.store import suite_named
from tests.support.commands import call_command
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def test_a_suite_goes_out_and_comes_back_with_its_dialect(tmp_path):
    (path := tmp_path / "quiz.yaml").write_text("- {text: Why?, kind: exact, gold: SELECT 1}")
    stored = command("import", path, "--column", "input=text", "--dialect", "sqlite")
    assert (stored["suite"]["name"], stored["suite"]["cases"]) == ("quiz", 1)
    assert command("export", "quiz", tmp_path / "copy.yaml", "--suite")["cases"] == 1
    assert command("import", tmp_path / "copy.yaml") == stored
    assert suite_named("quiz").dialect == "sqlite"


def test_a_judges_yaml_goes_to_the_library(tmp_path):
    (path := tmp_path / "polite.yaml").write_text("kind: criteria\ncriteria: It is polite.\n")
    assert command("import", path) == {"judges": [{"name": "polite", "version": 1}]}
    assert resolve("polite").spec["criteria"] == "It is polite."


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("criteria: Kind.\nexamples: [{actual_output: Hi, score: 1, reason: Warm.}]", "judges"),
        ("prompt: Is {output} kind?\noutput_type: boolean", "judges"),
        ("prompt: Rate {row.evaluated_model_output}", "judges"),
        ("- prompt: Why?", "suite"),
        ("- {prompt: 'What does {output} print?', answer: Nothing}", "suite"),
        ("- {question: 'Why?', criteria: Kind.}", "suite"),
        ("criteria: Kind.\ncases: [{input: 'Why?'}]", "suite"),
    ],
)
def test_a_judge_that_names_no_kind_is_told_from_a_suite(tmp_path, text, stored):
    (path := tmp_path / "mine.yaml").write_text(text)
    assert list(command("import", path)) == [stored]


def test_a_faulty_judge_is_refused_in_its_files_name(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("name: other\nprompt: Is {output} {expcted}?")
    with pytest.raises(CommandError, match=r"mine\.yaml: .*expcted"):
        command("import", path)
    with pytest.raises(BadInput, match=r"mine\.yaml: .*expcted"):
        read_judge_file(path)


def test_a_log_becomes_a_run(shared_data):
    [summary] = command("import", shared_data / "formats/inspect/popularity.eval")["runs"]
    assert summary["pass_rate"] == 0.8


def test_a_runs_results_are_exported(tmp_path):
    run = make_run("pfi")
    path = tmp_path / "r.jsonl"
    assert command("export", run.pk, path)["results"] == 3
    verdicts = [json.loads(line)["verdict"] for line in path.read_text().splitlines()]
    assert verdicts == ["pass", "fail", "inconclusive"]
    with pytest.raises(CommandError, match="No suite has the name") as refusal:
        command("export", "nothing", path, "--suite")
    assert refusal.value.returncode == 2
