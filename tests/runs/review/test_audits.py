import csv
import json
from collections import Counter

import pytest

from judges.core.errors import BadInput
from runs.reports.audit import audited
from runs.results.models import Result, Run, State
from runs.review import audits
from runs.review.models import Origin
from runs.review.overrides import override, override_many, undo
from runs.review.submission import FormState
from tests.support.commands import call_command
from tests.support.review import ids, label
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

BLIND = FormState(Origin.AUDIT)


def labels(run):
    return "".join((human or "-")[0] for _, _, human in audits.labels_in_order(run))


def keys(audit):
    found = Result.objects.in_bulk(audit.results)
    return [found[pk].key for pk in audit.results]


def test_a_seed_fixes_the_sample_and_a_larger_one_extends_it():
    run = make_run("pf" * 20)
    first = audits.draw(run, 10, 7).results
    assert audits.draw(run, 25).results[:10] == first
    assert audits.draw(run, 10, 8).results != first
    assert audits.draw(run, 10, 7).results == first
    assert sorted(audits.draw(run, 99).results) == ids(run)


def test_every_order_is_as_likely_as_any_other():
    orders = Counter(tuple(audits._shuffled(4, seed)) for seed in range(12_000))
    assert len(orders) == 24
    assert all(420 < times < 580 for times in orders.values())


def test_only_a_finished_run_can_be_audited():
    run = make_run("pf")
    with pytest.raises(BadInput, match="from 1 to"):
        audits.draw(run, 0)
    Run.objects.update(state=State.PAUSED)
    with pytest.raises(BadInput, match="not fully scored"):
        audits.draw(run, 1)


def test_only_blind_labels_on_drawn_cases_enter_the_estimate(reviewer):
    run = make_run("pf" * 20)
    audit = audits.draw(run, 12)
    override_many(ids(run), "pass", reviewer, reason="Fine.", form=FormState(Origin.BULK))
    assert (labels(run), audited(run)) == ("-" * 12, None)

    label(run, dict(zip(keys(audit), "pf" * 6, strict=True)))
    estimate = audited(run).as_json()
    assert estimate["labels"] == 12
    label(run, {n: "f" for n in map(str, range(1, 41)) if n not in keys(audit)})
    override(Result(pk=audit.results[0]), "fail", reviewer)
    assert audited(Run.objects.get()).as_json() == estimate


def test_undoing_a_label_takes_it_out(reviewer):
    run = make_run("ppp")
    first = Result(pk=audits.draw(run, 2).results[0])
    override(first, "fail", reviewer, form=BLIND)
    assert labels(run) == "f-"
    undo(first, reviewer)
    assert labels(run) == "--"


def test_older_labels_count_but_do_not_choose_where_an_unfinished_audit_ends():
    run = make_run("f" * 6)
    order = [str(position + 1) for position in audits._shuffled(6, 0)]
    label(run, {order[0]: "p", order[1]: "p", order[3]: "p"})
    audits.draw(run, 5)
    assert labels(run) == "-----"
    label(run, {order[2]: "f"})
    assert labels(run) == "ppf--"
    label(run, {order[4]: "f"})
    assert labels(run) == "ppfpf"


def test_a_sample_cannot_be_shrunk_to_drop_a_label():
    run = make_run("p" * 10)
    label(run, dict(zip(keys(audits.draw(run, 8)), "ppppf", strict=False)))
    assert audits.draw(run, 2).size == 5


def test_with_several_judges_the_label_is_the_cases(reviewer):
    run = make_run({"a": "pp", "b": "pf"})
    first, second = (Result(pk=pk) for pk in audits.draw(run, 2).results)
    override(first, "fail", reviewer, form=BLIND)
    override(second, "pass", reviewer, judge="a", form=BLIND)
    assert labels(run) == "f-"
    override(first, "pass", reviewer, form=BLIND)
    assert labels(run) == "p-"


def test_the_command_writes_a_blind_worksheet_that_label_takes_back(
    tmp_path, capsys, already_prepared
):
    run, path = make_run("pf" * 15), tmp_path / "sample.csv"
    call_command("audit", str(run.pk), "--size=10", "--seed=3", f"--export={path}", "--json")
    out, told = capsys.readouterr()
    assert json.loads(out) == {"cases": keys(audits.current(run))}
    assert "Label them at http" in told
    text = path.read_text("utf-8-sig")
    assert "pass" not in text
    assert "fail" not in text

    rows = list(csv.DictReader(text.splitlines()))
    with path.open("w", newline="") as file:
        sheet = csv.DictWriter(file, rows[0])
        sheet.writeheader()
        sheet.writerows(row | {"verdict": "pass"} for row in rows)
    call_command("label", str(run.pk), str(path), "--json")
    assert json.loads(capsys.readouterr().out)["audited"]["labels"] == 10
