"""What a worker has paid for and not yet stored."""

from dataclasses import dataclass, field, replace

import orjson
from django.db.models import F

from judges.core.outcome import Call
from runs.execution.models import Reply
from runs.results.models import Run
from runs.suites import bulk


@dataclass(slots=True)
class Ledger:
    costs: list[float | None] = field(default_factory=list)
    replies: dict[str, Call | None] = field(default_factory=dict)

    def store(self, run: int | None) -> None:
        """Replace the cached replies under these keys, and charge the run.

        A reply is stored without its prompt, which its key stands for.
        """
        if self.replies:
            Reply.objects.filter(key__in=bulk.among(self.replies)).delete()
        rows = (
            (key, run, bulk.as_json(replace(call, messages=[])))
            for key, call in self.replies.items()
            if call
        )
        bulk.insert(Reply, ("key", "run_id", "data"), rows)
        if run and self.costs:
            Run.objects.filter(pk=run).update(
                calls=F("calls") + len(self.costs),
                unpriced=F("unpriced") + self.costs.count(None),
                spent=F("spent") + sum(filter(None, self.costs)),
            )


def stored_replies(keys: list[str]) -> dict[str, Call]:
    found = Reply.objects.filter(key__in=bulk.among(keys)).order_by("pk")
    return {key: Call(**orjson.loads(data)) for key, data in found.values_list("key", "data")}
