"""The Runs page, a suite's page and the lists of runs, where one suite has 2,000 runs."""

from collections.abc import Iterator
from statistics import quantiles

from benchmarks.harness import Figure, command, installed
from benchmarks.scale.inside import call
from benchmarks.scale.traffic import Person

RUNS, CASES, VIEWS = 2_000, 100, 20
ADDRESSES = (
    "/", "/?q=team%3Ddata", "/?tag=team%3Dweb&person=person-1&since=2020-01-01", "/?q=nowhere",
    "/?sort=-pass_rate&after=1900", "/suites/", "/suites/1/", "/review/", "/compare/?run=1000",
    "/api/v1/runs", "/api/v1/runs?sort=name&tag=team",
)  # fmt: skip


def measure() -> Iterator[Figure]:
    with installed() as installation:
        cookie, token = call(installation, "build:many_runs", RUNS, CASES)
        with installation.serve() as server:
            visitor = Person(server.url, cookie, token)
            for address in ADDRESSES * VIEWS:
                visitor.ask(address)
        listing = command(installation, "runs", "--tag", "team=data")
    for address, times in visitor.times.items():
        p95 = quantiles(times[1:], n=20, method="inclusive")[-1]
        yield Figure(f"{address}, p95", p95, "ms", 100, note=f"the first took {times[0]:.0f}")
    yield Figure("evalsite runs", listing.seconds, "s", 0.6)
