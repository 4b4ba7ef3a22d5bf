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
    replies: dict[str, Call] = field(default_factory=dict)

    def store(self, run: int | None) -> None:
        """Cache the replies without their prompts, which their keys stand for; charge the run."""
        rows = (
            (key, run, bulk.as_json(replace(call, messages=[])))
            for key, call in self.replies.items()
        )
        bulk.insert(Reply, ("key", "run_id", "data"), rows)
        if run and self.costs:
            Run.objects.filter(pk=run).update(
                calls=F("calls") + len(self.costs),
                unpriced=F("unpriced") + self.costs.count(None),
                spent=F("spent") + sum(filter(None, self.costs)),
            )


def stored_replies(keys: list[str]) -> dict[str, Call]:
    found = Reply.objects.filter(key__in=bulk.among(keys)).values_list("key", "data")
    return {key: Call(**orjson.loads(data)) for key, data in found}
