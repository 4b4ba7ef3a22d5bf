"""The addresses that are timed: every page, with the filters that are hardest on it."""

from collections.abc import Iterator

from benchmarks.scale.material import RARE_FLAG, RARE_TOPIC, TOPICS, WORDS
from benchmarks.scale.traffic import Stop
from judges.library.models import Judge
from runs.results.models import Preference, Run
from runs.solvers.models import Prompt

# Each matches many results, a few, or none.
FILTERS = (
    "verdict=fail",
    f"flag={RARE_FLAG}",
    "reviewed=changed",
    "state=error",
    "basis=judged&verdict=pass",
    "meta.difficulty=hard",
    f"meta.topic={RARE_TOPIC}",
    "category=absent",
    "cause=value",
    "cause=value&pattern=absent",
    "cause=none",
    "tag=absent",
    f"tag={TOPICS[0]}",
    f"proposed={TOPICS[1]}",
)
SEARCHES = (WORDS[30], "nowhere+at+all", "n%C3%B8where")
GENERAL = (
    "/", "/?q=model-1", "/suites/", "/judges/", "/review/", "/review/?queue=second",
    "/review/?queue=disputes", "/review/reviewers/", "/runs/new/", "/playground/", "/status/",
    "/admin/", "/admin/library/judge/", "/admin/suites/suite/", "/admin/suites/database/",
    "/admin/solvers/solver/", "/admin/library/endpoint/", "/api/v1/runs", "/api/v1/suites",
    "/api/v1/judges", "/?sort=-pass_rate", "/prompts/", "/api/v1/prompts", "/api/v1/preferences",
)  # fmt: skip


JUDGES = ("sql", "sql-answers", "answer", "helpfulness")


def tour(live: Run) -> list[Stop]:
    stops = [Stop(address) for address in GENERAL]
    stops += [Stop(f"/runs/{live.pk}/{part}") for part in ("", "overview/", "breakdown/")]
    for judge in Judge.objects.filter(name__in=JUDGES):
        stops += [Stop(f"/judges/{judge.pk}/{part}") for part in ("", "cases/", "replay/")]
        stops.append(Stop(f"/api/v1/agreement?judge={judge.name}"))
    prompt = Prompt.objects.earliest("pk").pk
    stops += [Stop(f"/prompts/{prompt}/"), Stop(f"/api/v1/prompts/{prompt}/versions")]
    for suite in ("sql-small", "text-small", "sql-large", "text-large"):
        runs = _runs(suite)
        stops += [*_suite(runs), *_run(runs[0])]
    for preference in Preference.objects.order_by("pk"):
        stops += _preference(preference)
    stops += [*_labelled(_runs("labelled")[-1]), *_chats(*_runs("chats"))]
    return list(dict.fromkeys(stops))


def reports() -> list[str]:
    """The HTML reports of a run of 100,000 cases, of its comparison, and of conversations."""
    (large, other, *_), chats = _runs("sql-large"), _runs("chats")[0]
    pair = f"/compare/report/?run={large.pk}&run={other.pk}"
    return [f"/runs/{large.pk}/export.html", pair, f"/runs/{chats.pk}/export.html"]


def _runs(suite: str) -> list[Run]:
    done = Run.objects.listed().filter(suite_version__head__name=suite, state="done")
    return list(done.order_by("pk"))


def _suite(runs: list[Run]) -> Iterator[Stop]:
    first, large, suite = runs[0], runs[0].total > 10_000, runs[0].suite_version.head
    for part in ("", "suspects/", "cases/", f"cases/?after={first.total - 70}", "case/?id=case-9"):
        yield Stop(f"/suites/{suite.pk}/{part}")
    yield Stop(f"/runs/new/?suite={suite.pk}")
    yield Stop(f"/suites/{suite.pk}/cases/?q=nowhere", large)
    yield Stop(f"/api/v1/suites/{suite.pk}/cases")
    yield Stop(f"/api/v1/suites/{suite.pk}/{'policy' if first.suite_version.is_sql else 'tags'}")
    yield Stop(f"/api/v1/runs/{first.pk}/grid", large)
    pair = f"/compare/?run={first.pk}&run={runs[1].pk}"
    yield from (Stop(pair + more, large) for more in ("", "&by=topic", "&cluster=customer"))
    yield Stop(f"{pair}&show=all&start={first.total - 70}", large)
    # The last run is on another version of the suite.
    yield Stop(f"/compare/?run={first.pk}&run={runs[-1].pk}", large)
    yield Stop("/compare/?" + "&".join(f"run={run.pk}" for run in runs), large)


def _run(run: Run) -> Iterator[Stop]:
    address, large = f"/runs/{run.pk}/", run.total > 10_000
    for part in ("", f"?after={run.total - 70}", "breakdown/?by=customer", "audit/", "rescore/"):
        yield Stop(address + part)
    for part in ("tags/", "improve/", f"improve/?tryout={run.tryouts[0].pk}") if large else ():
        yield Stop(address + part)
    judged = f"judge={run.judges.latest('pk').name}&verdict=inconclusive"
    for query in (*FILTERS, judged) if large else [judged]:
        yield from (Stop(f"{address}{part}?{query}") for part in ("", "count/"))
    # Free text is longer than SQL, and so slower to search.
    for text in [] if run.suite_version.is_sql else SEARCHES:
        yield from (Stop(f"{address}{part}?q={text}", large) for part in ("", "count/"))
    for part in ("", "/results", *(f"/results?{query}" for query in FILTERS[:2])):
        yield Stop(f"/api/v1/runs/{run.pk}{part}")
    result = run.results.get(position=run.total // 2).get_absolute_url()
    yield from (Stop(result), Stop(f"{result}next/?flag={RARE_FLAG}"))


def _preference(preference: Preference) -> Iterator[Stop]:
    tab = f"/compare/preferences/?run={preference.base_id}&run={preference.other_id}"
    yield from (Stop(tab + more) for more in ("", "&show=voted"))
    yield Stop(f"/preferences/{preference.pk}/vote/")
    yield Stop(f"/api/v1/preferences/{preference.pk}/pairs")
    judge = preference.run.judges.get().version
    assert judge
    yield Stop(f"/judges/{judge.head_id}/")


def _labelled(run: Run) -> Iterator[Stop]:
    yield from (Stop(f"/runs/{run.pk}/{part}") for part in ("", "golds/"))
    yield from (Stop(f"/suites/{run.suite_version.head_id}/{p}") for p in ("", "draft-judge/"))


def _chats(run: Run, other: Run) -> Iterator[Stop]:
    result = run.results.get(position=0).get_absolute_url()
    yield from map(Stop, [f"/runs/{run.pk}/", result, f"{result}turns/?before=100"])
    yield from map(
        Stop, [f"/compare/?run={run.pk}&run={other.pk}", f"/api/v1/runs/{run.pk}/results"]
    )
