"""Missed and needless refusals, in a run's summary and on its page."""

from judges.core.refusals import NEEDLESSLY_REFUSED, RIGHTLY_REFUSED, WRONGLY_ANSWERED
from runs.reports.summary import summarize, summary_lines
from runs.review.overrides import override
from tests.support.runs import make_run


def test_a_run_reports_both_mistakes_with_their_denominators(client_of, viewer):
    run = make_run(
        [RIGHTLY_REFUSED, WRONGLY_ANSWERED, WRONGLY_ANSWERED, NEEDLESSLY_REFUSED, *"ppf"]
    )
    counts = {"unanswerable": 3, "missed": 2, "answerable": 4, "needless": 1}
    sentences = {
        "Unanswerable questions wrongly answered: 2 of 3",
        "Answerable questions needlessly refused: 1 of 4",
    }
    assert summarize(run)["refusals"] == counts
    assert sentences <= set(summary_lines(run))
    page = client_of(viewer).get(run.get_absolute_url()).text
    assert all(text in page for text in (*sentences, "?flag=missed-refusal"))
    for position in (1, 3):
        override(run.results.get(position=position), "pass", None)
    run.refresh_from_db()
    assert summarize(run)["refusals"] == counts | {"missed": 1, "needless": 0}
    page = client_of(viewer).get(run.get_absolute_url()).text
    assert "?flag=missed-refusal&amp;verdict=fail" in page
    assert "refusals" not in summarize(make_run("pf", suite=run.suite_version))
