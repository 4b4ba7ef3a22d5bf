from argparse import ArgumentParser
from typing import Any, get_args

from evalsite.address import dashboard_url
from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.remote import add_server_argument, is_remote
from judges.core.errors import BadInput
from runs.health.stalls import stall
from runs.reports.run_list import RELATED, entry, table
from runs.results.index.runs import RunFilter, Sort

LISTED = 50


class Command(EvalsiteCommand):
    help = "List runs, newest first"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("q", nargs="*", metavar="WORD", help="words of a run's name, suite, model or tags")
        add("--tag", action="append", metavar="K=V", help="with this tag; repeatable")
        add("--name", help="with this whole name")
        add("--suite", help="of this suite")
        add("--model", help="whose outputs this model or solver wrote")
        add("--person", help="started by this person")
        add("--since", metavar="DATE", help="started on this day or later, such as 2026-03-01")
        add("--until", metavar="DATE", help="started on this day or earlier")
        add("--state", help="running, paused, cancelled or done")
        add("--archived", nargs="?", const="yes", choices=["yes", "any"], help="archived ones")
        columns = [name for name in get_args(Sort) if not name.startswith("-")]
        add("--sort", choices=columns, help="by this, least first")
        add("--reverse", action="store_true", help="in the opposite order")
        add("--limit", type=int, default=LISTED, metavar="N", help=f"{LISTED} by default")
        add_server_argument(parser)

    def perform(self, **options: Any) -> None:
        if (limit := options["limit"]) < 1:
            raise BadInput("The limit must be at least 1.")
        is_descending = bool(options["sort"]) == options["reverse"]
        sort = "-" * is_descending + (options["sort"] or "started")
        given = {name: options[name] for name in RunFilter.model_fields}
        wanted = RunFilter.of(given | {"q": " ".join(options["q"]), "sort": sort})
        if is_remote(options):
            from evalsite.remote import commands

            found = commands.list_runs(self, options["server"], wanted.conditions, limit + 1)
        else:
            found = [
                entry(run) | {"trouble": stall(run), "url": dashboard_url(run.get_absolute_url())}
                for run in wanted.ordered().select_related(*RELATED)[: min(limit + 1, 2**31)]
            ]
        self.answer({"runs": found[:limit]}, table(found[:limit]) if found else "No run matches.")
        if found[limit:]:
            self.tell(f"These are the first {limit:,}. For more, raise --limit.")
