import json

import pandas as pd
import pytest
from django.core.management import CommandError

from runs.review.labels import import_labels
from runs.review.models import Entry
from runs.review.overrides import override, undo
from runs.suites.readers import read_table, table_of
from tests.support.commands import call_command
from tests.support.frames import FORMS, in_form
from tests.support.review import history_of, result_of, verdicts
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db


@pytest.fixture
def label(tmp_path, capsys, already_prepared):

    def command(run, text, name="labels.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        call_command("label", str(run.pk), str(tmp_path / name), "--json")
        return json.loads(capsys.readouterr().out)

    return command


def test_labels_become_decisions_and_the_files_name_stands_in_for_a_reason(label):
    run = make_run("pfi")
    summary = label(run, "id,verdict,reason\n1,fail,Wrong year\n3,pass,\n")
    assert summary["counts"] == {"pass": 1, "fail": 2, "inconclusive": 0}
    reasons = [history_of(result_of(run, n))[0].reason for n in (0, 2)]
    assert reasons == ["Wrong year", "labels.csv"]


def test_a_sheet_as_people_save_it_and_the_same_again_changes_nothing(label):
    run = make_run("iiii")
    text = "My labels\n ID ;Verdict;Reason\n1; ＰＡＳＳ ;\n\n2;No.;\n3;;Ask Ana\n4;;\n"
    for _ in range(2):
        label(run, text, encoding="utf-16")
        assert verdicts(run) == "pfii"
        assert sorted(Entry.objects.values_list("action", flat=True)) == ["decide"] * 2 + ["note"]


def test_json_booleans_and_numbers(label):
    run = make_run("ii")
    label(run, '{"id": 1, "verdict": true}\n{"id": 2, "verdict": 0}\n', "labels.jsonl")
    assert verdicts(run) == "pf"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "id,verdict\n1,pass\n9,fail\n",
            "labels.csv, line 3: the run run has no case with the id '9'",
        ),
        ("id,verdict\n1,pass\n2,meh\n", "line 3: the verdict must be pass, fail or inconclusive"),
        ("id,verdict\n1,pass\n1,fail\n", "'1' appears twice, on lines 2 and 3"),
        ("id,verdict\n1,pass\n,fail\n", "line 3: the id is empty"),
        ("id,verdict,judge\n1,pass,\n2,pass,tone\n", "line 3: The run has no judge named 'tone'"),
        ("id,verdict,trial\n1,pass,2\n", "line 2: case 1 has no trial 2"),
        ("id,grade\n1,pass\n", "there is no verdict column among id, grade"),
        ("id,verdict\n1,\n", "no row has a verdict"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(label, text, cause):
    run = make_run("ii")
    with pytest.raises(CommandError, match=cause) as refusal:
        label(run, text)
    assert (refusal.value.returncode, verdicts(run), Entry.objects.count()) == (2, "ii", 0)


@pytest.mark.parametrize(
    ("added", "cause"), [("label", "both 'label' and 'verdict'"), ("mine", "the judges' verdicts")]
)
def test_an_exports_verdicts_are_not_taken_for_a_persons(label, tmp_path, added, cause):
    run, path = make_run("pf"), str(tmp_path / "results.csv")
    call_command("export", str(run.pk), path)
    pd.read_csv(path).assign(**{added: ["fail", "pass"]}).to_csv(path)
    with pytest.raises(CommandError, match=cause):
        call_command("label", str(run.pk), path)
    assert not Entry.objects.exists()
    call_command("label", str(run.pk), path, "--column", f"verdict={added}")
    assert verdicts(run) == "fp"


def test_labels_in_every_form_of_a_data_frame(tmp_path):
    run = make_run("iii")
    for number, form in enumerate(FORMS):
        said = [number % 2, None, 1 - number % 2]
        given = in_form(pd.DataFrame({"id": [3, 2, 1], "label": said}), form, tmp_path)
        import_labels(run, read_table(given) if "." in form else table_of(given, "labels"))
        assert verdicts(run) == ("fip" if number % 2 else "pif"), form


def test_labels_by_a_key_of_their_own_but_never_by_position(label):
    run = make_run("ii")
    label(run, '{"2": "fail"}', "a.json")
    label(run, "case_id,verdict\n1,pass\n")
    assert verdicts(run) == "pf"
    with pytest.raises(CommandError, match="no id column"):
        label(run, ",verdict\n0,fail\n1,pass\n")


def test_a_label_can_name_one_judge(label):
    run = make_run({"answer": "fi", "tone": "pp"})
    label(run, "id,verdict,judge\n1,pass,\n2,fail,tone\n")
    assert verdicts(run) == "pf"
    assert result_of(run, 1).judgements.get(judge__name="answer").verdict == "inconclusive"


def test_trials_with_different_outputs_must_be_told_apart(label):
    run = make_run("iiii", trials=2, outputs=["a", "a", "b", "c"])
    with pytest.raises(CommandError, match="trials of case 2 have different outputs"):
        label(run, "id,verdict\n2,pass\n")
    label(run, "id,verdict,trial\n1,pass,\n2,fail,2\n")
    assert verdicts(run) == "ppif"


def test_two_verdicts_on_one_question_and_output_are_refused(label):
    twins = make_suite([{"input": "Q", "expected": "A"}] * 2)
    run = make_run("ii", suite=twins, outputs=["a", "a"])
    with pytest.raises(
        CommandError, match="line 3: this has the same question and output as line 2"
    ):
        label(run, "id,verdict\n1,pass\n2,fail\n")


def test_the_same_file_again_leaves_a_later_decision_alone(label, reviewer):
    run, text = make_run("ii"), "id,verdict\n1,pass\n2,pass\n"
    label(run, text)
    override(result_of(run), "fail", reviewer, reason="Wrong year.")
    for name in ("labels.csv", "labels (1).csv"):
        label(run, text, name)
        assert (verdicts(run), len(history_of(result_of(run)))) == ("fp", 2)
    label(run, "id,verdict\n2,fail\n")
    assert verdicts(run) == "ff"


def test_an_undone_label_stays_undone_and_repeated_rows_are_counted_apart(editor, admin):
    run = make_run("iii")
    rows = [{"id": 1, "verdict": "pass"}, {"id": 2, "verdict": "", "reason": "Ask Ana"}]
    import_labels(run, table_of(rows, "labels"), editor)
    undo(result_of(run), admin)
    again = import_labels(run, table_of([*rows, {"id": 3, "verdict": "fail"}], "more"), editor)
    assert verdicts(run) == "iif"
    assert (
        again.sentence == "Imported 1 verdict. 2 rows were already imported, and changed nothing."
    )
