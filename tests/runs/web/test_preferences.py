"""Compare's Preferences tab, blind votes, and a preference judge's pages."""

import re
from collections import Counter

from judges.library import catalog
from judges.library.models import Endpoint
from runs.reports.preferences.agreement import vote_agreements
from runs.reports.preferences.pairs import positions, selections
from runs.results.models import Preference
from runs.review import votes
from tests.support.preferences import counts, figures_of, likes_good, started, two_runs

BASE = ["bad", "bad", "a good one", "fair 1", "this", "same"]
OTHER = ["good", "so good", "bad", "fair 2", "that", "same"]


def test_an_editor_sees_the_cost_asks_and_reads_both_rationales(
    worker, provider, editor, client_of
):
    prices = {"input_price": 1, "output_price": 1}
    Endpoint.objects.create(name="paid", model="openai/m", base_url=provider.url, **prices)
    provider.script = likes_good
    base, other = two_runs(BASE, OTHER)
    client, runs = client_of(editor), f"?run={base.pk}&run={other.pk}"
    assert "/compare/preferences/" in client.get(f"/compare/{runs}").text
    form = {"judge": "better", "grader": "paid"}
    cost = client.post(f"/compare/preferences/cost/{runs}", form).text
    assert re.search(r"At most 12 calls for 6 cases, costing about <b>\$0.04", cost)
    refused = client.post(f"/compare/preferences/ask/{runs}", {"judge": "better"})
    assert "No grader model is set" in refused.text
    assert "0 of 6 cases" in client.post(f"/compare/preferences/ask/{runs}", form, follow=True).text
    worker.drain()
    page = client.get(f"/compare/preferences/{runs}").text
    assert "younger has a win rate of 58.3%" in page
    assert "I compared bad with good." in page
    assert "I compared good with bad." in page
    swapped = client.get(f"/compare/preferences/?run={other.pk}&run={base.pk}&show=win")
    assert [pair.result.key for pair, _ in swapped.context["cases"]] == ["3"]

    preference = Preference.objects.get()
    for address in ("/", "/review/", f"/suites/{base.suite_version.head_id}/"):
        assert "younger against" not in client.get(address).text
    new_run = client.get(f"/runs/new/?suite={base.suite_version.head_id}")
    assert "better" not in [judge.name for judge in new_run.context["form"].judges]
    assert client.get(f"/runs/{preference.pk}/")["Location"] == preference.get_absolute_url()
    result = preference.run.results.first()
    assert client.get(result.get_absolute_url()).status_code == 404
    assert client.post(f"/results/{result.pk}/decide/", {"act": "pass"}).status_code in (400, 404)


def test_votes_replace_the_graders_choices_and_measure_it(
    worker, provider, reviewer, editor, client_of
):
    provider.script = likes_good
    preference = started(*two_runs(BASE, OTHER))
    worker.drain()
    client = client_of(reviewer)
    blind = client.get(f"/preferences/{preference.pk}/vote/").text
    assert not re.search("elder|younger|I compared|[iI]nconsistent|>same<", blind)

    votes.cast_by_case(preference, reviewer, {"1": 1, "2": -1, "5": 1})
    figures = figures_of(preference)
    assert (counts(preference), figures.changed_with_order) == ((2, 2, 2, 0), 0.2)
    assert figures.longer_won == 1
    assert {name: positions(figures, name, 0, 9) for name in selections(figures)} == {
        "all": [0, 1, 2, 3, 4, 5],
        "win": [0, 4],
        "loss": [1, 2],
        "tie": [3, 5],
        "inconsistent": [],
        "voted": [0, 1, 4],
    }
    started(preference.other, preference.base)
    worker.drain()
    judge = catalog.find("better")
    [found] = vote_agreements(judge.latest)
    assert (found.size, found.agreed, found.inconsistent) == (3, 1, 1)
    assert "1 of 3" in client.get(f"/judges/{judge.pk}/").text

    votes.cast_by_case(preference, editor, {"1": -1})
    assert counts(preference) == (1, 2, 3, 0)
    undo = {"subject": preference.pairs.get(result__key="1").subject, "side": "undo"}
    client.post(f"/preferences/{preference.pk}/votes/", undo)
    editor.delete()
    assert counts(preference) == (1, 3, 2, 0)


def test_sides_are_shuffled_and_a_vote_goes_to_the_output_that_was_shown(reviewer, client_of):
    base, other = two_runs([f"bad {n}" for n in range(24)], [f"good {n}" for n in range(24)])
    client = client_of(reviewer)
    answer = client.post(f"/compare/preferences/pair/?run={base.pk}&run={other.pk}", follow=True)
    preference, chosen = Preference.objects.get(), Counter()
    while ballots := answer.context["ballots"]:
        side = "left" if "good" in ballots[0]["results"][0].answer.text else "right"
        chosen[side] += 1
        vote = {"subject": ballots[0]["subject"], "side": side, "wanted": 1}
        answer = client.post(f"/preferences/{preference.pk}/votes/", vote)
    assert (counts(preference), len(chosen)) == ((24, 0, 0, 0), 2)
    assert figures_of(preference).sentence.startswith("younger is preferred")
    for vote in ({"subject": "none", "side": "left"}, {"side": "up"}, {"subject": "\0"}):
        assert client.post(f"/preferences/{preference.pk}/votes/", vote).status_code == 400


def test_the_admin_previews_and_saves_a_preference_judge(admin, client_of):
    client, address = client_of(admin), "/admin/library/judge/add/?kind=preference"
    form = {"name": "kinder", "criteria": "The kinder one.", "show": ["input"], "timeout": 120}
    assert 'name="negate"' not in client.get(address).text
    preview = client.post(address, form | {"_preview": "alone"}).text
    assert all(part in preview for part in ("The kinder one.", "output_b", "‹the other output›"))
    assert client.post(address, form).status_code == 302
    assert catalog.find("kinder").latest.spec["kind"] == "preference"
