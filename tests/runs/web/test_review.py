import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from judges.core.outcome import Basis, Fault, decide, faulted
from judges.library import catalog
from runs.accounts.models import Role, User
from runs.review import audits
from runs.review.models import Entry, Reservation
from runs.review.overrides import note, override, override_many
from runs.review.queues import Disputed
from tests.support.review import Desk, ids, result_of, verdicts
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

DOUBTED = decide(True, Basis.OBSERVED, "Fragile.", doubted=True, flags=("fragile",))
SPLIT = decide(True, Basis.JUDGED, "2 of 3.", flags=("split",))
NEAR = decide(True, Basis.JUDGED, "So-so.", score=0.55, flags=("near-threshold",))
OUTAGE = faulted(Fault.OUTAGE, "503")


@pytest.fixture
def desk(client_of):
    return lambda person, query="": Desk(client_of(person), query)


def test_the_queue_puts_the_most_urgent_first_and_says_why(desk, reviewer):
    make_run([NEAR, "p", SPLIT, OUTAGE, DOUBTED, "f", "i"])
    mine = desk(reviewer)
    cards = mine.take()
    assert [(c["key"], re.search(r'why">(.*?)<', c["html"])[1]) for c in cards] == [
        ("7", "Nothing could decide"),
        ("5", "The verdict is doubted"),
        ("3", "The panel split"),
        ("1", "The score is near the threshold"),
    ]
    assert mine.left == 4


def test_errors_offer_a_retry_instead(client_of, desk, reviewer, editor):
    make_run([OUTAGE], name="with no judge of the library, as when imported")
    assert "Retry</button>" not in client_of(editor).get("/review/").text
    run = make_run({catalog.save({"name": "same", "kind": "exact"}): [OUTAGE, "i"]})
    assert "Retry</button>" in client_of(editor).get("/review/").text
    pages = [client_of(editor).get(result_of(run, n).get_absolute_url()).text for n in (0, 1)]
    assert ["Retry the run’s errors" in page for page in pages] == [True, False]
    assert "An editor can retry" in client_of(reviewer).get("/review/").text
    assert desk(reviewer, f"run={run.pk}&verdict=inconclusive").keys() == ["2"]
    assert desk(reviewer, f"run={run.pk}&state=error").keys() == ["1"]


def test_a_filter_makes_a_queue_of_what_nobody_has_decided(desk, reviewer):
    run = make_run("f" * 60 + "p")
    override_many(ids(run)[:55], "fail", reviewer)
    assert desk(reviewer, f"run={run.pk}&verdict=fail").keys() == ["56", "57", "58", "59", "60"]
    assert desk(reviewer, f"run={run.pk}&queue=selection").keys()[-1] == "61"
    reviewed = desk(reviewer, f"run={run.pk}&reviewed=yes")
    assert [len(reviewed.take()) for _ in range(4)] == [20, 20, 15, 0]


def test_a_comparisons_cells_make_queues(desk, reviewer):
    base, other = make_run("ppfi", name="base"), make_run("fpfpi", name="other")
    assert desk(reviewer, f"run={other.pk}&verdict=fail&base={base.pk}&was=pass").keys() == ["1"]
    assert desk(reviewer, f"run={other.pk}&base={base.pk}&was=opposite").keys() == ["1"]
    both = f"run={base.pk}&run={other.pk}&verdict=inconclusive"
    assert desk(reviewer, both).keys() == ["4", "5"]
    assert desk(reviewer, f"{both}&paired=yes").keys() == ["4"]


def test_the_same_output_in_two_runs_is_handed_out_once(desk, reviewer, editor):
    first, second = make_run("ii", outputs=["a", "b"]), make_run("ii", outputs=["a", "c"])
    assert len(desk(reviewer).take()) == 3
    assert desk(editor, f"run={first.pk}").keys() == desk(editor, f"run={second.pk}").keys() == []


def test_reservations_lapse_and_are_given_up(desk, reviewer, editor, admin):
    make_run("iiii")
    mine = desk(reviewer)
    assert (mine.keys(2), desk(editor).keys(1)) == (["1", "2"], ["3"])
    mine.holding.pop(0)
    mine.exchange()
    assert desk(admin).keys() == ["1", "4"]
    assert desk(reviewer).keys() == ["2"]
    Reservation.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert desk(editor).keys() == ["1", "2", "3", "4"]


def test_a_stale_case_comes_back_with_the_other_persons_decision(desk, reviewer, editor):
    run, mine = make_run("i"), desk(reviewer)
    [card] = mine.take()
    override(result_of(run), "fail", editor, reason="Off by one.")
    assert "editor decided case 1 as fail" in mine.act(card["id"], "pass")
    assert "editor decided" in mine.act(card["id"], "undo")
    assert verdicts(run) == "f"


def test_undo_in_a_queue_takes_back_only_what_was_decided_there(desk, reviewer, editor):
    run = make_run("p")
    override(result_of(run), "pass", editor)
    mine = desk(reviewer, f"run={run.pk}&reviewed=yes")
    [card] = mine.take()
    assert "Give a reason" in mine.act(card["id"], "fail")
    assert "no decision to undo" in mine.act(card["id"], "undo")
    assert not mine.act(card["id"], "fail", reason="No.") + mine.act(card["id"], "undo")
    assert result_of(run).judgements.get().decision.author == editor


@pytest.mark.parametrize("body", ["", "[]", '{"sitting": "x"}', "[" * 100_000])
def test_an_unreadable_exchange_is_refused(client_of, reviewer, body):
    assert client_of(reviewer).post("/review/sync/", body, "application/json").status_code == 400


def test_acts_carry_their_own_queue_and_a_bad_one_holds_up_no_other(desk, reviewer, editor):
    run = make_run("ii")
    override(result_of(run), "pass", editor)
    sent = {"act": "fail", "seen": 10**9, "sitting": "a" * 32}
    acts = [
        {"result": "none"},
        sent | {"result": ids(run)[1], "token": "1", "queue": "disputes"},
        sent | {"result": ids(run)[0], "token": "2", "queue": "second"},
        sent | {"result": ids(run)[1], "token": "3", "queue": ""},
    ]
    reply = desk(reviewer, f"run={run.pk + 1}").exchange(acts=acts, want=2)
    assert [bool(each["refusal"]) for each in reply["answers"]] == [True, True, False, False]
    assert (verdicts(run), Disputed([]).size(), reply["gone"]) == ("pf", 1, True)


def test_a_page_cannot_send_acts_as_someone_else(client_of, reviewer, editor):
    body = {"sitting": "a" * 32, "person": reviewer.pk}
    assert client_of(editor).post("/review/sync/", body, "application/json").status_code == 403


def test_ones_own_decision_elsewhere_conflicts_only_if_it_differs(desk, reviewer):
    run, mine = make_run("ii"), desk(reviewer)
    first, second = (card["id"] for card in mine.take())
    override_many(ids(run), "pass", reviewer, reason="The gold has it now.")
    assert not mine.act(first, "pass")
    assert result_of(run).judgements.get().decision.reason == "The gold has it now."
    assert "meanwhile, you decided case 2 as pass" in mine.act(second, "fail", reason="No.")


def test_a_viewer_is_told_the_role_and_only_an_admin_settles_disputes(client_of, viewer, editor):
    assert "needs the reviewer role" in client_of(viewer).get("/review/").text
    assert client_of(editor).post("/review/sync/?queue=disputes").status_code == 403


def test_a_blind_case_is_the_same_whatever_the_machine_or_anyone_said(desk, reviewer, editor):
    pages = set()
    for outcome in ("p", "f", "i", DOUBTED, OUTAGE):
        run = make_run([outcome], outputs=["a"])
        audits.draw(run, 1)
        mine = desk(reviewer, f"run={run.pk}&queue=audit")
        [card] = mine.take()
        page = mine.client.get(f"/review/?run={run.pk}&queue=audit").text
        overview = mine.client.get(f"/runs/{run.pk}/audit/").text
        pages.add(re.sub(r"\w{32,}|\d+", "", card["html"] + page + overview))
        note(result_of(run), "The judge is wrong.", editor)
    assert len(pages) == 1


def test_an_audit_is_worked_in_the_order_drawn_and_needs_no_reasons(desk, reviewer):
    run = make_run("p" * 30)
    drawn = audits.draw(run, 10).results
    mine = desk(reviewer, f"run={run.pk}&queue=audit")
    assert [card["id"] for card in mine.take()] == drawn
    assert not any(mine.act(pk, "fail") for pk in drawn[:9])
    assert "The machine alone" not in mine.client.get(f"/runs/{run.pk}/audit/").text
    assert [card["id"] for card in desk(reviewer, f"run={run.pk}&queue=audit").take()] == drawn[9:]
    mine.act(drawn[9], "pass")
    page = mine.client.get(f"/runs/{run.pk}/audit/").text
    assert "from 10 audit labels" in page
    assert "100.0% pass (30 of 30)" in page


def test_the_audit_page_draws_for_reviewers_only(client_of, viewer, reviewer):
    run = make_run("pf" * 5)
    address = f"/runs/{run.pk}/audit/"
    assert client_of(viewer).post(address, {"size": 4}).status_code == 403
    assert "Label 4 cases" in client_of(reviewer).post(address, {"size": 4}, follow=True).text
    assert client_of(viewer).get(f"{address}sample.csv").getvalue().count(b"\n") == 5


def test_a_stale_audit_page_does_not_replace_a_colleagues_sample(client_of, reviewer, editor):
    run = make_run("pf" * 5)
    theirs = audits.draw(run, 6, 3, editor)
    sent = {"size": 4, "seed": 0, "shown": ""}
    page = client_of(reviewer).post(f"/runs/{run.pk}/audit/", sent).text
    assert ("someone changed the sample" in page, audits.current(run)) == (True, theirs)


def test_the_worksheet_is_taken_back_on_the_audit_page(client_of, viewer, reviewer):
    run, client = make_run("pp"), client_of(reviewer)
    audits.draw(run, 2)

    def send(client, content):
        file = SimpleUploadedFile("sheet.csv", content)
        return client.post(f"/runs/{run.pk}/audit/labels/", {"file": file}, follow=True)

    sheet = client.get(f"/runs/{run.pk}/audit/sample.csv").getvalue()
    filled = sheet.replace(b"of run,,", b"of run,fail,")
    assert send(client_of(viewer), filled).status_code == 403
    assert "sheet.csv: no row has a verdict" in send(client, sheet).text
    assert "Imported 2 verdicts" in send(client, filled).text
    assert (verdicts(run), Entry.objects.first().who) == ("ff", "reviewer")


def test_second_review_queues_disagreements_for_an_admin(desk, client_of, reviewer, editor, admin):
    run = make_run("iiii")
    first = ids(run)[:3]
    override_many(first[:2], "pass", reviewer, reason="A secret.")
    override_many(first[2:], "fail", reviewer)
    assert desk(reviewer, "queue=second").keys() == []
    second = desk(editor, f"run={run.pk}&queue=second")
    cards = second.take()
    assert [card["id"] for card in cards] == first
    assert "secret" not in cards[0]["html"]
    for pk, act in [(0, "fail"), (0, "undo"), (0, "pass"), (1, "fail"), (2, "fail")]:
        assert not second.act(first[pk], act)
    assert (verdicts(run), desk(admin, "queue=second").keys()) == ("ppfi", [])
    page = client_of(reviewer).get("/review/reviewers/").text
    assert all(text in page for text in ("editor and reviewer", "2 of 3", "0.400"))

    settling = desk(admin, "queue=disputes")
    [card] = settling.take()
    assert "gave a second opinion" in card["html"]
    assert not settling.act(card["id"], "fail", reason="The second is right.")
    assert (verdicts(run), Disputed([]).size()) == ("pffi", 0)
    settling.act(card["id"], "undo")
    assert Disputed([]).size() == 1


@pytest.mark.django_db(transaction=True)
def test_ten_reviewers_at_once_lose_and_duplicate_nothing(desk):
    run, twin = make_run("i" * 100), make_run("i" * 100)
    people = [User.objects.create_user(f"person-{n}", role=Role.REVIEWER) for n in range(10)]

    def work(mine):
        said = []
        while cards := mine.take(3):
            for card in cards:
                verdict = "fail" if int(card["key"]) % 3 else "pass"
                assert not mine.act(card["id"], verdict)
                said.append((card["key"], verdict))
        connection.close()
        return said

    with ThreadPoolExecutor(10) as pool:
        done = list(pool.map(work, [desk(person) for person in people]))
    sent = [(*each, who.pk) for who, said in zip(people, done, strict=True) for each in said]
    assert sorted(Entry.objects.values_list("key", "verdict", "author")) == sorted(sent)
    assert len(sent) == 100
    assert sum(map(bool, done)) > 1
    for each in (run, twin):
        each.refresh_from_db()
        assert verdicts(each) == "ffp" * 33 + "f"
        assert (each.counts, each.awaiting) == ({"pass": 33, "fail": 67, "inconclusive": 0}, 0)


def queries(request):
    """How many a request makes, leaving out those that open and close its transactions."""
    with CaptureQueriesContext(connection) as made:
        request()
    return sum(not re.search("SAVEPOINT|pg_advisory", query["sql"]) for query in made)


@pytest.mark.parametrize("size", [10, 600])
def test_query_counts(desk, reviewer, size):
    run = make_run("i" * size)
    mine = desk(reviewer, f"run={run.pk}")
    # PostgreSQL takes ids and then copies, where SQLite's one bulk insert is not captured.
    bulk_insert = 2 if connection.vendor == "postgresql" else 0
    assert {
        "four cases": queries(lambda: mine.take(4)),
        "a decision": queries(lambda: mine.act(mine.holding[0], "pass")),
    } == {"four cases": 18, "a decision": 33 + bulk_insert}
