from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.attempt import SqlTarget
from judges.core.errors import BadInput
from judges.core.sql.conformance import Checked, check_engine
from judges.core.sql.engines.warehouse.usage import Scanned
from judges.core.sql.sandbox.backlog import SCANNED
from judges.core.sql.sandbox.pool import Sandbox, one_use_sandbox
from judges.core.text import printable
from runs.suites.databases import addresses, catalog


class Command(EvalsiteCommand):
    help = "Check that Evalsite works on your database or warehouse, reading none of its tables"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--database", metavar="URL", required=True, help="a server, a warehouse or a file"
        )

    def needs_installation(self, options: dict[str, Any]) -> bool:
        return False

    def perform(self, **options: Any) -> int:
        scanned = Scanned()
        target = SqlTarget(_location(options["database"]))
        with one_use_sandbox() as (sandbox, wait):
            checks = wait(self._check(sandbox, target, scanned))
        passed = sum(check.passed for check in checks)
        value = {
            "passed": passed == len(checks),
            "checks": [asdict(check) | {"passed": check.passed} for check in checks],
            "scanned": asdict(scanned),
        }
        cost = f" {scanned}." if scanned.queries else ""
        self.answer(value, f"\n{passed} of {len(checks)} checks passed.{cost}")
        return 0 if value["passed"] else 1

    async def _check(self, sandbox: Sandbox, target: SqlTarget, scanned: Scanned) -> list[Checked]:
        SCANNED.set(scanned)
        checks = []
        async for check in check_engine(sandbox, target):
            checks.append(check)
            if not self.as_json:
                self.print(_line(check))
        return checks


def _location(given: str) -> str:
    if not addresses.is_url(given):
        return str(catalog.checked_path(given))
    url, password = addresses.split_password(given)
    if addresses.PLACEHOLDER in url:
        raise BadInput("Name a database in the URL.")
    return addresses.with_password(url, password)


def _line(check: Checked) -> str:
    if check.passed:
        return f"ok      {check.name}"
    found = f"expected {check.expected}, found {check.found}. {check.explanation}"
    return f"FAILED  {check.name}: {printable(found)}"
