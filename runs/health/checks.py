"""How an installation is doing: what the status page and `evalsite doctor` both show."""

import socket
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.db.models import Sum
from django.template.defaultfilters import filesizeformat, pluralize

from judges import __version__
from judges.core.llm.scripted import is_scripted
from judges.core.sql.engines.sources import lacking_for, server_at, warehouse_at
from judges.core.text import counted
from judges.library.models import Endpoint
from runs.alerts.sending import last_failures
from runs.execution import outages, presence, warehouses
from runs.execution.dispatch import broker_trouble
from runs.execution.models import Job, Lease, Share, Worker
from runs.health.stalls import stall
from runs.results.models import Run, State
from runs.suites.databases import opening
from runs.suites.databases.addresses import full_url, is_url
from runs.suites.models import Database, Suite

SHORT_OF_SPACE = 500 * 2**20
MOST_PAUSED = 20
PROBES_AT_ONCE = 16
PROBE_TIMEOUT = 2

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class HealthCheck:
    """`trouble` says what is wrong, unless all is well. `place` is a host, path or address."""

    name: str
    detail: str
    state: Level = "ok"
    trouble: str = ""
    place: str = ""
    id: int | None = None


@dataclass(frozen=True, slots=True)
class Checkup:
    system: list[HealthCheck]
    workers: list[HealthCheck] = field(default_factory=list)
    queue: list[HealthCheck] = field(default_factory=list)
    endpoints: list[HealthCheck] = field(default_factory=list)
    databases: list[HealthCheck] = field(default_factory=list)

    @property
    def sections(self) -> dict[str, list[HealthCheck]]:
        return {name: getattr(self, name) for name in self.__slots__}

    def count(self, state: Level) -> int:
        return sum(check.state == state for checks in self.sections.values() for check in checks)

    @property
    def healthy(self) -> bool:
        return not self.count("problem")

    @property
    def sentence(self) -> str:
        found = {"problem": self.count("problem"), "warning": self.count("warning")}
        parts = [counted(n, what) for what, n in found.items() if n]
        return f"{' and '.join(parts)}." if parts else "All is well."


# What is wrong with each endpoint and database, by its kind and id.
Probed = dict[tuple[str, int], str]


def examine(probed: Probed | None = None) -> Checkup:
    """`probed` is an earlier result of `probe`, which is the slow part."""
    probed = probe() if probed is None else probed
    live = presence.live_workers()

    return Checkup(
        [_own_database(), _broker(), _disk(), _live_workers(live)],
        list(_workers(live)),
        list(_queue(live)),
        list(_endpoints(live, probed)),
        list(_databases(live, probed)),
    )


def without_database(cause: str) -> Checkup:
    """All that can be said while Evalsite's own database cannot be used."""
    return Checkup(
        [HealthCheck("Database", connection.display_name, "problem", cause), _broker(), _disk()]
    )


def probe() -> Probed:
    """Try each endpoint's address and each database, and say what is wrong with it."""
    databases = list(Database.objects.all())
    with ThreadPoolExecutor(PROBES_AT_ONCE) as pool:
        remote = {
            ("endpoint", endpoint.pk): pool.submit(_address_trouble, endpoint.base_url)
            for endpoint in Endpoint.objects.exclude(base_url="")
        } | {
            ("database", database.pk): pool.submit(opening.server_trouble, database)
            for database in databases
            # To connect could wake a warehouse, which costs money.
            if is_url(database.location) and not warehouse_at(database.location)
        }
        local = [database for database in databases if not is_url(database.location)]
        probed = {("database", database.pk): opening.files_trouble(database) for database in local}
    return probed | {key: future.result() for key, future in remote.items()}


def _address_trouble(url: str) -> str:
    """Opens a connection and sends nothing, so it costs nothing."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        socket.create_connection((parts.hostname, port), PROBE_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        return f"Its address cannot be reached from here: {outages.first_line(error)}."
    return ""


def _level(trouble: str, level: Level = "problem") -> Level:
    return level if trouble else "ok"


def _own_database() -> HealthCheck:
    version = ".".join(map(str, connection.get_database_version()))
    entry = connection.settings_dict
    place = f"{entry['HOST']}/{entry['NAME']}" if entry["HOST"] else str(entry["NAME"])
    return HealthCheck("Database", f"{connection.display_name} {version}", place=place)


def _broker() -> HealthCheck:
    trouble = broker_trouble()
    kind = "Redis" if settings.BROKER_URL else "Files in the home"
    return HealthCheck("Broker", kind, _level(trouble), trouble)


def _disk() -> HealthCheck:
    free = outages.free_bytes()
    state: Level = "ok"
    trouble = ""
    if free < outages.LOW_DISK:
        state, trouble = "problem", f"{outages.DISK_FULL}."
    elif free < SHORT_OF_SPACE:
        state, trouble = "warning", "The disk is nearly full."
    size = str(filesizeformat(free)).replace("\xa0", " ")
    return HealthCheck("Disk", f"{size} free", state, trouble, str(settings.HOME))


def _live_workers(live: list[Worker]) -> HealthCheck:
    idle = all(worker.private for worker in live)
    trouble = "Runs started from a page wait for `evalsite serve` or `evalsite worker`." * idle
    return HealthCheck("Workers", f"{len(live)} alive", _level(trouble, "warning"), trouble)


def _workers(live: list[Worker]) -> Iterator[HealthCheck]:
    held: Counter[int] = Counter()
    for holder, results in Lease.objects.values_list("worker", "results"):
        held[holder] += len(results)
    for worker in Worker.objects.order_by("pk"):
        count = held[worker.pk]
        detail = f"Holds {counted(count, 'case')}" if count else "Idle"
        trouble = ""
        if worker not in live:
            detail, trouble = "Gone", "It has ended or is silent. The next worker takes its cases."
        elif worker.broker_trouble:
            trouble = worker.broker_trouble
        elif worker.release != __version__:
            trouble = f"It runs release {worker.release}, and this is {__version__}. Restart it."
        yield HealthCheck(
            f"Worker {worker.pk}",
            f"{detail}, for one command or script" if worker.private else detail,
            _level(trouble, "warning"),
            trouble,
            f"{worker.host.partition(' ')[0]}, process {worker.pid}",
            worker.pk,
        )


def _queue(live: list[Worker]) -> Iterator[HealthCheck]:
    paused = Run.with_preferences.filter(state=State.PAUSED).order_by("-pk")[:MOST_PAUSED]
    for run in (*Run.with_preferences.filter(state=State.RUNNING).order_by("pk"), *paused):
        trouble = stall(run, live)
        is_paused = run.state == State.PAUSED
        detail = f"{'Paused, ' * is_paused}{run.pending:,} of {run.total:,} to score"
        state = _level(trouble, "warning" if is_paused else "problem")
        name = f"{'Preference' if run.is_preference else 'Run'} {run.pk}: {run.name}"
        yield HealthCheck(name, detail, state, trouble, id=run.pk)
    if jobs := Job.objects.filter(response__isnull=True).count():
        trouble = "No worker is alive." * all(worker.private for worker in live)
        yield HealthCheck(
            "Playground and tests", f"{jobs:,} to do", _level(trouble, "warning"), trouble
        )
    for alert in last_failures():
        name = f"Alerts for {alert.webhook.suite}"
        yield HealthCheck(name, "The last one was not delivered", "warning", alert.answer)


def _endpoints(live: list[Worker], probed: Probed) -> Iterator[HealthCheck]:
    shares = Share.objects.filter(worker__in=live).values_list("pool").annotate(all=Sum("slots"))
    busy = dict(shares.order_by())
    lacking_here = [] if live else presence.missing_keys()
    for endpoint in Endpoint.objects.all():
        key, details, place = endpoint.key_variable, [endpoint.model], endpoint.base_url
        if is_scripted(endpoint.model):
            details, place = ["Scripted"], endpoint.model
        elif not place:
            details.append("at its provider's own address, which is not tried")
        troubles = [probed.get(("endpoint", endpoint.pk), "")]
        if lacking := [str(worker.pk) for worker in live if key in worker.missing_keys]:
            troubles.append(f"{key} is not set on worker{pluralize(lacking)} {', '.join(lacking)}.")
        elif key in lacking_here:
            troubles.append(f"{key} is not set.")
        if endpoint.concurrency:
            in_use = busy.get(f"endpoint {endpoint.name}", 0)
            details.append(f"{in_use} of {endpoint.concurrency} calls at once taken")
        if endpoint.requests_per_minute:
            details.append(f"{endpoint.requests_per_minute:,} calls a minute")
        trouble = " ".join(filter(None, troubles))
        yield HealthCheck(
            endpoint.name, ", ".join(details), _level(trouble), trouble, place, endpoint.pk
        )


def _databases(live: list[Worker], probed: Probed) -> Iterator[HealthCheck]:
    """One that only past versions or archived suites use cannot stop new work."""
    shared = [worker for worker in live if not worker.private]
    current = Suite.objects.filter(archived=False)
    used = {
        pk for pair in current.values_list("current__database", "current__schema") for pk in pair
    }
    for database in Database.objects.all():
        count = len(database.files)
        detail = counted(count, "stored file")
        if database.location:
            server = server_at(database.location)
            detail = server.label if server else "Read in place"
        trouble = probed.get(("database", database.pk), "")
        if warehouse_at(database.location):
            detail += ", which is not tried"
            trouble = warehouses.lacking_on_all(shared, database)
            trouble = trouble if shared else lacking_for(full_url(database))
        state = _level(trouble, "problem" if database.pk in used else "warning")
        yield HealthCheck(database.name, detail, state, trouble, database.location, database.pk)
