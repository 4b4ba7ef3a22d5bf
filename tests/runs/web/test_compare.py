import pytest

from judges.core.outcome import Basis, decide
from runs.results.models import Result, Run
from runs.review.overrides import override
from tests.support.runs import make_run, make_suite


@pytest.fixture
def show(client_of, reviewer):
    client = client_of(reviewer)

    def get(*runs, path="/compare/", **query):
        return client.get(path, {"run": [getattr(run, "pk", run) for run in runs], **query})

    return get


def keys(response):
    return [row["case"].key for row in response.context["cases"]]


def test_two_runs_show_the_answer_both_outputs_and_both_rationales(show):
    wrong = decide(False, Basis.JUDGED, "It names <b>Lyon</b>.")
    base = make_run("pp", name="A", outputs=["Paris", "x"])
    other = make_run([wrong, "p"], name="B", outputs=["<script>Lyon", "x"])
    response = show(base, other)
    assert keys(response) == ["1"]
    for text in ("cannot tell", "Paris", "&lt;script&gt;", "Checked.", "It names &lt;b&gt;Lyon"):
        assert text in response.text


def test_each_cell_of_the_table_filters_the_list(show):
    base, other = make_run("pppfffiii", name="A"), make_run("pfipfipfi", name="B")
    cells = [name for _, row in show(base, other).context["table"] for name, *_ in row]
    assert [keys(show(base, other, show=cell)) for cell in cells] == [
        [str(n)] for n in range(1, 10)
    ]
    assert keys(show(base, other, show="undecided")) == ["3", "6", "7", "8", "9"]


def test_undecided_cases_link_to_a_queue_of_just_those(show, client_of, reviewer):
    suite = make_suite(4)
    base, other = make_run("pipi", name="A", suite=suite), make_run("ipp", name="B", suite=suite)
    response = show(base, other)
    assert "2 undecided cases could put a run ahead" in response.text
    queue = (
        client_of(reviewer).get(f"/review/?{response.context['undecided_queue']}").context["queue"]
    )
    assert set(queue.results(set())) == {
        base.results.get(key="2").pk,
        other.results.get(key="1").pk,
    }


def test_every_list_of_cases_links_to_a_queue_of_them(show, client_of, reviewer):
    suite = make_suite([{"metadata": {"level": level}} for level in "aabba"])
    runs = [make_run(v, name=v, suite=suite) for v in ("pfpfi", "fpffp", "ppfff")]

    def queued(*runs, **query):
        response = show(*runs, **query)
        assert "Review these" in response.text
        queue = client_of(reviewer).get(f"/review/?{response.context['queue']}").context["queue"]
        results = Result.objects.filter(pk__in=queue.results(set()))
        return "".join(sorted({result.key for result in results}))

    tabs = {"changed": "123", "regressed": "13", "fixed": "2", "undecided": "5", "all": "12345"}
    assert {tab: queued(*runs[:2], show=tab) for tab in tabs} == tabs
    assert queued(*runs[:2], by="level", value="b") == "3"
    tabs = {"disagree": "1235", "all-fail": "4", "undecided": "5", "all": "12345"}
    assert {tab: queued(*runs, show=tab) for tab in tabs} == tabs


def test_rates_and_the_difference_are_also_shown_before_review(show, reviewer):
    base, other = make_run("ppff", name="A"), make_run("pfff", name="B")
    assert "efore review" not in show(base, other).text
    override(other.results.get(key="2"), "pass", reviewer)
    response = show(base, other)
    assert (response.context["before"].value, response.context["comparison"].difference.value) == (
        -0.25,
        0,
    )
    assert "Before review" in response.text
    suite = show(path=f"/suites/{base.suite_version.head_id}/")
    for page in (response, suite, show(path="/suites/"), show(base, other, make_run("p"))):
        assert "25.0% before review" in page.text


def test_one_run_offers_the_others_of_its_suite(show):
    base, other = make_run("pf", name="A"), make_run("pp", name="B")
    make_run("pp", name="elsewhere", suite=make_suite(2, name="another"))
    response = show(other)
    assert f"?run={base.pk}&amp;run={other.pk}" in response.text
    assert "elsewhere" not in response.text


def test_a_slice_of_a_breakdown_filters_the_list(show):
    suite = make_suite([{"metadata": {"level": level}} for level in ("easy", "hard", "hard")])
    base, other = make_run("fff", suite=suite), make_run("ppf", suite=suite)
    response = show(base, other, by="level", value="hard")
    assert [(s.value, s.wins) for s in response.context["slices"]] == [("hard", 1), ("easy", 1)]
    assert keys(response) == ["2"]


def test_cases_come_a_page_at_a_time(show):
    base, other = make_run("p" * 20), make_run("f" * 20)
    second = show(base, other, start=show(base, other).context["page"].next)
    assert keys(second) == ["16", "17", "18", "19", "20"]


def test_more_runs_show_ranks_and_a_grid(show):
    suite = make_suite(3)
    runs = [make_run(v, name=v, suite=suite) for v in ("ppf", "pff", "pf")]
    response = show(*runs)
    assert [entry.place for entry in response.context["board"]] == ["1", "2", "–"]
    assert [row["key"] for row in response.context["rows"]] == ["2"]
    assert "Left out: 1 case that only ppf has." in response.text
    assert "not run" in show(*runs, show="all").text


def test_more_runs_can_be_broken_down(show):
    suite = make_suite([{"metadata": {"level": level}} for level in ("easy", "hard", "hard")])
    runs = [make_run(v, name=v, suite=suite) for v in ("ppp", "pfp", "fff")]
    context = show(*runs, by="level", value="easy").context
    passes = [(value, [rate.passed for rate in rates]) for value, rates in context["slices"]]
    assert passes == [("hard", [2, 1, 0]), ("easy", [1, 1, 0])]
    assert [row["key"] for row in context["rows"]] == ["1"]
    assert context["queue"].endswith("&meta.level=easy")


def test_the_base_of_ticked_runs_is_the_pinned_one_or_else_the_oldest(show):
    a, b, c = (make_run("p").pk for _ in range(3))
    assert show(c, a, ticked=1).url == f"/compare/?run={a}&run={c}"
    Run.objects.filter(pk=b).update(baseline=True)
    assert show(c, a, b, ticked=1).url == f"/compare/?run={b}&run={a}&run={c}"
    assert show(a, ticked=1).url == f"/compare/?run={b}&run={a}"


def test_one_run_lists_its_flaky_cases(show):
    response = show(make_run("pppfff", trials=2), show="flaky")
    assert [row["key"] for row in response.context["rows"]] == ["2"]
    assert "1 of 2" in response.text


def test_a_comparison_exports_as_markdown(show):
    response = show(make_run("p", name="A"), make_run("f", name="B"), path="/compare/markdown/")
    assert response.text.startswith("## B against A")
    assert response["Content-Type"].startswith("text/plain")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"run": ["x"]}, "run must be a whole number"),
        ({"run": [10**17]}, "There is no run"),
        ({"run": range(1, 30)}, "At most 20 runs"),
        ({"show": "best"}, "show must be one of"),
        ({"start": "-1"}, "start must be a whole number"),
        ({"cluster": "level"}, "has no field"),
    ],
)
def test_a_bad_address_gets_its_cause(show, query, cause):
    response = show(make_run("p"), make_run("f"), **query)
    assert response.status_code == 400
    assert cause in response.text


def test_with_no_runs_the_page_says_how_to_choose_them(show):
    assert "Choose runs to compare" in show().text


def test_a_reworded_case_shows_what_each_run_was_asked_and_a_slice_is_named(client_of, viewer):
    base, other = (
        make_run("p", name=name, suite=make_suite([{"input": text, "metadata": {"k": "v"}}]))
        for name, text in (("a", "Is it red?"), ("b", "Is it very red?"))
    )
    page = (
        client_of(viewer)
        .get("/compare/", {"run": [base.pk, other.pk], "by": "k", "value": "v"})
        .text
    )
    assert "a was asked</span> Is it red?" in page
    assert "k: v" in page.partition("How verdicts changed")[2].partition("<table")[0]
