"""One visitor opens every page in turn, once with an empty cache and then twenty times over.

A page's time runs from the request to the last byte on loopback, so it includes any wait for a
thread or a lock. Each page has its own 95th percentile, and the slowest page's is the figure. Of
fewer than twenty views that is the slowest. First views are reported apart.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psycopg

from benchmarks.harness import Figure, endpoint, installed, setting
from benchmarks.scale.inside import call
from benchmarks.scale.traffic import SECONDS_A_DECISION, Person, Stop, reviewing
from tests.support.installation import Installation

ROUNDS = 20
SECONDS_A_CALL = 0.2
KEPT_DATABASE = "evalsite_scale"
SETUPS = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
TARGETS = {False: ("page or API list", 100), True: ("comparison or search of 100,000", 500)}


def measure(
    setups: Sequence[str] = tuple(SETUPS),
    keep: Path | None = None,
    rounds: int = ROUNDS,
    each: bool = False,
) -> Iterator[Figure]:
    """With `keep`, what is built stays in that folder for the next time. `each` lists all pages."""
    for setup in setups:
        team = setup == "postgresql"
        with _kept(keep / setup, team) if keep else installed(team) as installation:
            if not (built := installation.folder / "built").exists():
                call(installation, "build:million")
                built.touch()
            for figure in _under_load(installation, rounds, each):
                yield figure._replace(work=f"{SETUPS[setup]}: {figure.work}")


@contextmanager
def _kept(folder: Path, team: bool) -> Iterator[Installation]:
    with Installation(folder.resolve()) as installation:
        if team:
            server = setting("EVALSITE_TEST_POSTGRES")
            if not folder.exists():
                with psycopg.connect(server, autocommit=True) as connection:
                    connection.execute(f"CREATE DATABASE {KEPT_DATABASE}")
            url = urlsplit(server)._replace(path=KEPT_DATABASE).geturl()
            installation.env["EVALSITE_DATABASE_URL"] = url
            installation.env["EVALSITE_BROKER_URL"] = setting("EVALSITE_TEST_REDIS")
        folder.mkdir(parents=True, exist_ok=True)
        yield installation


def _under_load(installation: Installation, rounds: int, each: bool) -> Iterator[Figure]:
    scene = call(installation, "scene:begin")
    stops = [Stop(*stop) for stop in scene["pages"]]
    with endpoint(SECONDS_A_CALL) as grader, installation.serve(env=grader) as server:
        started = time.monotonic()
        visitor = Person(server.url, scene["admin"], scene["token"])
        reviewers = [Person(server.url, cookie) for cookie in scene["reviewers"]]
        with reviewing(reviewers, scene["large"]):
            # By then every reviewer has begun.
            time.sleep(2 * SECONDS_A_DECISION)
            for address in [stop.address for stop in stops] * (1 + rounds) + scene["reports"]:
                visitor.ask(address)
        seconds = time.monotonic() - started
    scored = call(installation, "scene:end")
    for heavy, (kind, target) in TARGETS.items():
        times = {stop.address: visitor.times[stop.address] for stop in stops if stop.heavy == heavy}
        yield from _figures(kind, times, target, each)
    for address in scene["reports"]:
        yield Figure(f"HTML report {address}", visitor.times[address][0], "ms")
    exchanges = [ms for person in reviewers for times in person.times.values() for ms in times]
    note = f"{len(exchanges):,} of them, and {scored:,} results scored, in {seconds:.0f} s"
    yield Figure("a reviewer's exchange, p95", _p95(exchanges), "ms", 50, note=note)
    yield Figure("  its median", median(exchanges), "ms")


def _figures(
    kind: str, viewed: Mapping[str, Sequence[float]], target: int, each: bool
) -> Iterator[Figure]:
    firsts = {address: views[0] for address, views in viewed.items()}
    times = {address: views[1:] for address, views in viewed.items()}
    ranked = sorted(times, key=lambda address: -_p95(times[address]))
    over = sum(_p95(views) > target for views in times.values())
    note = f"{ranked[0]}; {over} of {len(times)} over"
    yield Figure(f"slowest {kind}, p95", _p95(times[ranked[0]]), "ms", target, note=note)
    everything = [ms for views in times.values() for ms in views]
    note = f"median {median(everything):.0f} ms"
    yield Figure("  all of those views together, p95", _p95(everything), "ms", target, note=note)
    usual, address = max((median(views), address) for address, views in times.items())
    yield Figure("  slowest median", usual, "ms", note=address)
    first, address = max((ms, address) for address, ms in firsts.items())
    note = f"{address}; median {median(firsts.values()):.0f} ms"
    yield Figure("  slowest first view", first, "ms", note=note)
    for address in ranked if each else ranked[:over]:
        note = f"median {median(times[address]):.0f} ms, first {firsts[address]:.0f} ms"
        yield Figure(f"  {address}", _p95(times[address]), "ms", note=note)


def _p95(times: Sequence[float]) -> float:
    return sorted(times)[ceil(0.95 * len(times)) - 1]
