import json
from io import StringIO
from statistics import fmean

import pytest
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from judges.core.errors import BadInput
from runs.reports.compare import findings
from runs.reports.compare.cases import case_page, changes
from runs.reports.compare.comparison import compare
from runs.reports.compare.leaderboard import Standing, compare_all, leaderboard
from runs.reports.formats.text import comparison_text
from runs.results.index.masks import mask_of, positions
from runs.review.overrides import override
from tests.support.commands import call_command
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db


def pair(base, other, **options):
    return compare(make_run(base, name="A", **options), make_run(other, name="B", **options))


def command(*arguments):
    out = StringIO()
    call_command("compare", *map(str, arguments), stdout=out)
    return out.getvalue()


def test_only_cases_decided_in_both_are_paired():
    figures = pair("pppfffiii", "pfipfipfi").as_json()
    assert [figures[name] for name in ("paired", "wins", "losses", "undecided")] == [4, 1, 1, 5]


def test_the_sentence_names_the_better_run_whichever_is_the_base():
    worse, better = "f" * 12 + "p" * 88, "p" * 99 + "f"
    assert findings.sentence(pair(worse, better)) == "B is better by 11.0 points, 4.8 to 19.0."
    assert findings.sentence(pair(better, worse)) == "A is better by 11.0 points, 4.8 to 19.0."


def test_the_sentence_says_when_it_cannot_tell():
    close = findings.sentence(pair("ffp" + "p" * 47, "ppf" + "p" * 47))
    assert close.startswith("We cannot tell which is better. B leads by 2.0")
    assert close.endswith("It would take about 1,200 cases to tell.")
    assert "on the 2 cases decided in both." in findings.sentence(pair("fppp", "piip"))
    assert "they tie" in findings.sentence(pair("pf", "fp"))
    assert "no case is decided in both" in findings.sentence(pair("pi", "ip"))


def test_undecided_cases_may_or_may_not_reverse_a_lead():
    assert "3 undecided cases could reverse this" in findings.reversal(pair("ffppp", "ppiii"))
    assert "1 undecided case cannot reverse this" in findings.reversal(pair("ffppp", "ppppi"))
    assert findings.reversal(pair("pf", "fp")) == ""


def test_the_same_undecided_output_cannot_favour_either_run():
    assert pair("fiii", "piii").could_reverse
    assert not pair("fiii", "piii", outputs=["a", "b", "c", "d"]).could_reverse


def test_a_comparison_follows_review(reviewer):
    base, other = make_run("pp", name="A"), make_run("pf", name="B")
    assert compare(base, other).as_json()["losses"] == 1
    override(other.results.get(position=1), "pass", reviewer, reason="Same thing")
    other.refresh_from_db()
    comparison = compare(base, other)
    assert (comparison.as_json()["losses"], comparison.scores[0].value) == (0, 0)
    assert changes(comparison, [1])[0].other.explanation == "A reviewer decided this. Same thing"


def test_each_judges_scores_get_a_paired_interval():
    before, after = [0.2, 0.5, 0.7, 0.4, 0.9], [0.4, 0.5, 0.95, 0.3, 1.0]
    comparison = pair(
        {"exact": "pppppp", "style": [*before, "i"]},
        {"exact": "pppppf", "style": [*after, 0.1]},
        advisory=["style"],
    )
    exact, style = comparison.scores
    assert (exact.paired, style.paired) == (6, 5)
    assert (style.base, style.other) == pytest.approx((fmean(before), fmean(after)))
    assert style.interval == pytest.approx(stats.ttest_rel(after, before).confidence_interval())


def test_cases_pair_across_versions_and_the_notes_say_what_changed():
    def case(key, number, **more):
        return {"key": key, "input": f"Q{number}", "expected": f"A{number}", **more}

    old = make_suite([case("a", 1), case("b", 2), case("c", 3), case("gone", 4)])
    new = make_suite([case("new", 5), case("c", 3), case("b", 2, expected="fixed"), case("a", 1)])
    comparison = compare(
        make_run("pffp", name="A", suite=old), make_run("ffpp", name="B", suite=new)
    )
    assert (comparison.difference.size, list(positions(comparison.fixed))) == (3, [1])
    assert findings.notes(comparison) == [
        "The suite versions differ: A ran version 1 and B version 2. "
        "1 shared case changed between them.",
        "Left out: 1 case that only A has.",
        "Left out: 1 case that only B has.",
    ]
    [change] = changes(comparison, [1])
    assert (change.edited, change.other.result.case.expected) == (True, "fixed")


def test_cases_numbered_by_row_still_pair_after_a_row_is_added():
    cases = [{"input": f"Q{n}", "expected": "A"} for n in range(4)]
    base = make_run("pfp", suite=make_suite(cases[1:]))
    figures = compare(base, make_run("fpfp", suite=make_suite(cases))).as_json()
    assert (figures["paired"], figures["wins"], figures["losses"]) == (3, 0, 0)


def test_other_suites_pair_only_on_the_same_content():
    base = make_run("pp", suite=make_suite(2, name="one"))
    comparison = compare(base, make_run("ff", suite=make_suite([{}, {"input": "?"}], name="two")))
    assert comparison.difference.size == 1
    assert "The suites differ" in findings.notes(comparison)[0]
    with pytest.raises(BadInput, match="no case in common"):
        compare(base, make_run("p", suite=make_suite([{"input": "?"}], name="three")))


def test_the_notes_say_when_judges_differ():
    assert "The judges differ" in findings.notes(pair({"sql": "p"}, {"spider": "p"}))[0]
    comparison = pair("p", "p")
    comparison.other.judges.update(digest="edited")
    assert "versions of the judge answer differ" in findings.notes(comparison)[0]


@settings(max_examples=12)
@given(st.lists(st.tuples(*[st.text("pfi", min_size=3, max_size=3)] * 2), min_size=1, max_size=12))
def test_trials_are_averaged_within_each_case_first(cases):
    def share(trials):
        return trials.count("p") / (3 - trials.count("i"))

    comparison = pair(*("".join(side) for side in zip(*cases, strict=True)), trials=3)
    gains = [share(b) - share(a) for a, b in cases if "iii" not in (a, b)]
    assert comparison.difference.size == len(gains)
    assert comparison.difference.value == pytest.approx(fmean(gains or [0]))
    assert comparison.fixed.bit_count() == sum(gain > 0 for gain in gains)


def test_a_gain_in_one_database_is_no_win_once_errors_are_clustered():
    suite = make_suite([{"database": f"db{n // 10}"} for n in range(60)])
    base, other = make_run("f" * 10 + "p" * 50, suite=suite), make_run("p" * 60, suite=suite)
    assert compare(base, other).difference.significant
    clustered = compare(base, other, "database")
    assert not clustered.difference.significant
    assert clustered.scores[0].interval.holds(0)
    assert [(part.value, part.wins) for part in clustered.by("database")][:2] == [
        ("db0", 10),
        ("db1", 0),
    ]


@pytest.mark.parametrize(
    ("databases", "ending"),
    [
        (3, "no number of cases could tell: that takes at least 6 values."),
        (6, "values of database to tell, with as many cases in each."),
    ],
)
def test_more_cases_are_promised_only_where_they_could_tell(databases, ending):
    suite = make_suite([{"database": f"db{n % databases}"} for n in range(60)])
    base, other = make_run("ff" + "p" * 58, suite=suite), make_run("p" * 60, suite=suite)
    assert findings.sentence(compare(base, other, "database")).endswith(ending)


def test_a_breakdown_allows_for_related_cases_too():
    cases = [{"database": f"db{n // 10}", "metadata": {"level": "hard"}} for n in range(20)]
    base, other = (make_run(verdict * 20, suite=make_suite(cases)) for verdict in "fp")
    assert compare(base, other).by("level")[0].difference.significant
    clustered = compare(base, other, "database")
    assert clustered.by("level")[0].difference == clustered.difference
    assert not clustered.difference.significant


def test_runs_are_in_order_of_rate_and_each_is_set_against_the_leader():
    runs = [make_run("f" * n + "p" * (40 - n), name=f"misses {n}") for n in (20, 3, 1, 7)]
    runs.append(make_run("p" * 37 + "fff", name="equal"))
    board = leaderboard(runs, runs[0].suite_version, baseline=runs[0])
    assert [(entry.place, entry.name, entry.standing) for entry in board] == [
        ("1", "misses 1", Standing.LEADER),
        ("=2", "misses 3", Standing.CLOSE),
        ("=2", "equal", Standing.CLOSE),
        ("4", "misses 7", Standing.PROBABLY_BEHIND),
        ("5", "misses 20", Standing.BEHIND),
    ]
    gains = [entry.versus and round(entry.versus.value * 40) for entry in board]
    assert gains == [19, 17, 17, 13, None]


def test_partial_and_mostly_undecided_runs_are_not_ranked():
    suite = make_suite(20)
    runs = [make_run(v, name=v[:2], suite=suite) for v in ("i" * 20, "ppppp", "pf" * 10)]
    comparisons, board = compare_all(runs[0], runs[1:])
    assert [(entry.name, entry.rank, entry.standing) for entry in board] == [
        ("pf", 1, Standing.LEADER),
        ("pp", None, Standing.PARTIAL),
        ("ii", None, Standing.UNDECIDED),
    ]
    assert " 0.0% pass" not in comparison_text(comparisons, board, None)
    samples = [make_run(v, suite=suite) for v in ("ppppp", "pppff")]
    assert [entry.rank for entry in leaderboard(samples, suite, rank_samples=False)] == [None, None]
    assert [entry.rank for entry in compare_all(runs[1], samples)[1]] == [1, 1, 3]
    assert "Took only some" in comparison_text(*compare_all(runs[2], samples), None)


def test_a_narrow_win_is_not_claimed_among_several_comparisons():
    base, better, same = make_run("f" * 6), make_run("p" * 6), make_run("f" * 6)
    assert "is better by" in findings.sentence(compare_all(base, [better])[0][0])
    assert "cannot tell" in findings.sentence(compare_all(base, [better, same])[0][0])


@given(st.sets(st.integers(0, 200)), st.integers(1, 9))
def test_windows_step_through_a_set_of_cases_both_ways(places, size):
    pages = [case_page(mask_of(places), 0, size)]
    while pages[-1].next is not None:
        pages.append(case_page(mask_of(places), pages[-1].next, size))
        assert case_page(mask_of(places), pages[-1].previous, size).places == pages[-2].places
    assert [place for page in pages for place in page.places] == sorted(places)
    assert pages[-1].last == len(places)


def test_the_command_gives_json_words_and_markdown():
    runs = [make_run(v, name=n) for n, v in (("A", "ffffffffpp"), ("B", "p" * 10), ("C", "f" * 10))]
    value = json.loads(command("A", "B", runs[2].pk, "--json"))
    first, second = value["comparisons"]
    assert (first["base"], first["other"], second["other"]) == tuple(run.pk for run in runs)
    assert (first["paired"], first["wins"], first["losses"], first["difference"]) == (10, 8, 0, 0.8)
    assert first["p_value"] == pytest.approx(2 / 2**8)
    assert [entry["rank"] for entry in value["leaderboard"]] == [1, 2, 3]
    assert command("A", "B").startswith("B is better by 80.0 points")
    assert command("A", "B", "--markdown").startswith("## B against A")
    with pytest.raises(CommandError, match="no field 'level'") as refusal:
        command("A", "B", "--by", "level")
    assert refusal.value.returncode == 2
