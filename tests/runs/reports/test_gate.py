from xml.etree import ElementTree

import pytest

from judges.core.errors import BadInput
from judges.core.outcome import Basis, Fault, decide, faulted
from runs.reports import gate
from runs.reports.baselines import baseline_for
from runs.reports.compare import compare
from runs.reports.junit import junit_xml
from runs.reports.markdown import comparison_markdown, gate_markdown
from runs.results.baseline import pin
from tests.support.runs import make_run, make_suite

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("floor", "status"), [(0, 0), (0.375, 0), (0.376, 3), (0.875, 3), (0.876, 1), (1, 1)]
)
def test_a_floor_is_settled_only_if_the_undecided_cannot_tip_it(floor, status):
    assert gate.check(make_run("pppfiiii"), fail_under=floor).status == status


def test_a_rate_exactly_at_a_floor_written_in_percent_passes():
    assert gate.check(make_run("p" * 7 + "f" * 118), gate.read_rate("5.6%")).status == 0


@pytest.mark.parametrize("text", ["80", "-0.1", "nan", "101%", "high", ""])
def test_what_is_not_a_rate_is_refused(text):
    with pytest.raises(BadInput, match="is not a rate"):
        gate.read_rate(text)


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ("p" * 20, 0),
        ("f" * 3 + "p" * 17, 0),
        ("f" * 3 + "ii" + "p" * 15, 0),
        ("f" * 3 + "i" * 5 + "p" * 12, 3),
        ("i" * 20, 3),
        ("f" * 8 + "i" * 5 + "p" * 7, 1),
    ],
)
def test_only_a_significant_regression_fails(verdicts, status):
    baseline = make_run("p" * 20, name="main")
    assert gate.check(make_run(verdicts), baseline=baseline).status == status


def test_an_unchanged_run_passes_however_much_is_undecided():
    baseline, run = (make_run("p" * 5 + "i" * 15) for _ in range(2))
    assert gate.check(run, baseline=baseline).status == 0


def test_a_failure_outweighs_an_undecided_gate():
    passed, undecided, failed = (gate.check(make_run(v), fail_under=1) for v in "pif")
    assert gate.exit_status([passed, undecided, failed]) == 1
    assert gate.exit_status([passed, undecided]) == 3
    assert gate.exit_status([gate.check(failed.run)]) == 0


def test_the_pinned_run_can_be_named_as_the_baseline():
    first, second, run = make_run("p"), make_run("f"), make_run("p")
    suite = first.suite_version.head_id
    with pytest.raises(BadInput, match="no pinned baseline"):
        baseline_for("pinned", [run])
    pin(suite, first)
    pin(suite, second)
    assert baseline_for("pinned", [run]) == second


def test_junit_xml_tells_failures_from_outages_and_keeps_text_as_text():
    wrong = decide(False, Basis.OBSERVED, 'a < b & "c"')
    run = make_run(
        ["p", wrong, "i", faulted(Fault.OUTAGE, "503")],
        name="<run>",
        outputs=["", "]]></failure>\x1b[0m", "", ""],
    )
    results, checks = ElementTree.fromstring("".join(junit_xml([gate.check(run, 0.9)])))
    assert results.attrib == {
        "name": "<run>", "tests": "4", "failures": "1", "errors": "1", "skipped": "1",
    }  # fmt: skip
    assert [[part.tag for part in case] for case in results] == [
        [],
        ["failure"],
        ["skipped"],
        ["error"],
    ]
    assert results[1][0].get("message") == 'a < b & "c"'
    assert "]]></failure>" in results[1][0].text
    assert checks.find("testcase[@name='fail-under']/failure") is not None


def test_markdown_reports_the_gate_and_its_regressions():
    baseline = make_run("p" * 20, name="main")
    text = gate_markdown([gate.check(make_run("f" * 12 + "p" * 8, name="new"), baseline=baseline)])
    assert text.startswith("## new: gate failed\n\n- Gate failed: significantly worse than main")
    assert "<summary>12 regressions (the first 10)</summary>" in text


def test_markdown_keeps_text_as_text():
    suite = make_suite([{"input": "Ask @team\n# <img src=x> [link](x)"}])
    base = make_run("p", name="a|b", suite=suite)
    other = make_run("f", suite=suite, outputs=["```\n</details>"])
    text = comparison_markdown([compare(base, other)])
    assert r"| a\|b |" in text
    assert r"Ask @&#8203;team # &lt;img src=x&gt; \[link\](x)" in text
    assert "````\n```\n</details>\n````" in text
