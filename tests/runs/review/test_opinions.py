"""Labels and second opinions never replace a decision, and disagreements do not vanish."""

from importlib import import_module

import pytest
from django.apps import apps

from runs.execution import control
from runs.review import audits, opinions
from runs.review.models import CaseVerdict, Implication, Label, Origin
from runs.review.overrides import OthersWork, Settled, override, undo
from runs.review.queues import Disputed
from runs.review.submission import FormState
from tests.support.review import Desk, label, result_of, verdicts
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

ON_THE_PAGE = FormState(Origin.PAGE)


def waiting():
    return Disputed([]).size()


def audit_labels(run):
    return [human for _, _, human in audits.labels_in_order(run)]


@pytest.fixture
def disputed(reviewer, editor):
    """A result that the reviewer passed and the editor would fail."""
    result = result_of(make_run("i"))
    override(result, "pass", reviewer)
    opinions.give(result, "fail", editor, form=FormState())
    return result


def test_an_audit_label_on_a_colleagues_decision_is_a_second_opinion(client_of, reviewer, editor):
    run = make_run("p")
    audits.draw(run, 1)
    mine = Desk(client_of(reviewer), f"run={run.pk}&queue=audit")
    [card] = mine.take()
    override(result_of(run), "fail", editor, reason="Wrong year.")
    for act, said, disagreements in [
        ("pass", "pass", 1),
        ("fail", "fail", 0),
        ("undo", "pass", 1),
        ("undo", None, 0),
    ]:
        assert not mine.act(card["id"], act)
        assert (verdicts(run), audit_labels(run), waiting()) == ("f", [said], disagreements)
    assert result_of(run).judgements.get().decision.reason == "Wrong year."


def test_a_label_file_leaves_a_settlement_and_says_so(disputed, admin):
    override(disputed, "fail", admin, reason="Settled.", form=FormState(Origin.DISPUTE))
    audits.draw(disputed.run, 1)
    assert "1 differs from another person's decision" in label(disputed.run, "p").sentence
    assert (verdicts(disputed.run), audit_labels(disputed.run), waiting()) == ("f", ["pass"], 1)
    override(disputed, "fail", admin, form=FormState(Origin.DISPUTE))
    label(disputed.run, "p")
    assert (verdicts(disputed.run), waiting()) == ("f", 0)


def test_only_agreeing_lets_a_reviewer_end_a_disagreement(disputed, reviewer):
    override(disputed, "pass", reviewer, reason="I am sure.", form=ON_THE_PAGE)
    assert waiting() == 1
    undo(disputed, reviewer)
    undo(disputed, reviewer)
    override(disputed, "pass", reviewer)
    assert waiting() == 1
    [agreed] = override(disputed, "fail", reviewer, form=ON_THE_PAGE)
    assert (agreed.reason, waiting()) == ("Agreed with editor.", 0)
    override(disputed, "pass", reviewer, reason="No, after all.", form=ON_THE_PAGE)
    assert waiting() == 1


def test_an_admin_settles_on_the_page_unless_it_is_their_own(disputed, admin, editor):
    override(disputed, "pass", admin, form=ON_THE_PAGE)
    assert waiting() == 0
    own = result_of(make_run("i", name="other"))
    override(own, "pass", admin)
    opinions.give(own, "fail", editor, form=FormState())
    override(own, "pass", admin, reason="I am sure.", form=ON_THE_PAGE)
    assert waiting() == 1


def test_a_disagreement_of_a_deleted_run_is_not_offered(disputed, client_of, admin):
    def page():
        return client_of(admin).get("/review/reviewers/").text

    assert "Settle 1 disagreement" in page()
    control.delete(disputed.run)
    assert "Settle 1" not in page()
    make_run("i")
    assert "Settle 1 disagreement" in page()


def test_a_corrected_label_takes_back_every_judges_pass():
    run = make_run({"a": "p", "b": "p"})
    label(run, "p")
    label(run, "f")
    assert [each.verdict for each in result_of(run).judgements.all()] == ["fail", "fail"]


def test_labels_stored_by_the_first_release_are_found_in_the_history(reviewer):
    run = make_run({"a": "ppf", "b": "pfp"})
    label(run, "pff")
    override(result_of(run), "fail", reviewer, judge="a")

    def stored():
        return [{*model.objects.values_list("subject", "entry")} for model in (Label, Implication)]

    before = stored()
    for model in (Label, Implication, CaseVerdict):
        model.objects.all().delete()
    migration = import_module("runs.review.migrations.0004_stored_labels")
    migration.add_labels(apps, None)
    migration.add_implications(apps, None)
    migration = import_module("runs.review.migrations.0007_earlier_whole_cases")
    migration.name_judges(apps, None)
    migration.mark_whole_cases(apps, None)
    assert stored() == before
    assert [*map(len, before)] == [4, 3]


def test_only_an_admin_undoes_or_replaces_a_settlement(disputed, admin, reviewer):
    for verdict in ("pass", "fail"):
        override(disputed, verdict, admin, reason="Settled.", form=ON_THE_PAGE)
        with pytest.raises(Settled, match="admin settled case 1"):
            undo(disputed, reviewer)
        with pytest.raises(Settled):
            override(disputed, "pass", reviewer, reason="No.")
        assert (verdicts(disputed.run), waiting()) == (verdict[0], 0)
    undo(disputed, admin)
    assert verdicts(disputed.run) == "p"


def test_a_settlement_is_not_reversed_through_another_judge(admin, reviewer):
    result = result_of(make_run({"a": "f", "b": "p"}))
    override(result, "pass", admin, reason="Settled.", form=FormState(Origin.DISPUTE))
    with pytest.raises(Settled):
        override(result, "fail", reviewer, judge="b")


def test_a_decision_on_a_whole_case_is_counted_once(reviewer, editor):
    result = result_of(make_run({"a": "f", "b": "f"}))
    assert len(override(result, "pass", editor)) == 2
    with pytest.raises(OthersWork, match="1 decision by editor"):
        undo(result, reviewer, form=FormState(ask_first=True))
