"""Getting an item's output from the run's solver."""

import asyncio

from judges.core.attempt import Target
from judges.core.errors import BadDatabase
from judges.core.outcome import Fault
from judges.core.sql.jobs import Description
from judges.core.sql.sandbox import Sandbox
from judges.core.text import storable
from runs.execution.brief import Brief
from runs.execution.items import Item
from runs.solvers.base import Means, Question
from runs.solvers.output import Output


class Solving:
    def __init__(self, brief: Brief, means: Means, sandbox: Sandbox) -> None:
        self._brief, self._means, self._sandbox = brief, means, sandbox
        self._described: dict[Target, asyncio.Task[Description]] = {}

    async def answer(self, item: Item) -> Output:
        if self._brief.solver is None:
            return Output("", Fault.NO_OUTPUT, "No output was given for this case.")
        try:
            dialect, schema = await self._describe(item.target)
        except BadDatabase as error:
            return Output("", error.fault, str(error))
        question = Question(
            item.input,
            id=item.key,
            context=item.context,
            dialect=dialect,
            schema=schema,
            is_sql=self._brief.run.suite_version.is_sql,
            metadata=item.metadata,
            messages=item.messages,
            trial=item.trial,
            run=self._brief.run.pk,
        )
        output = await self._brief.solver.solve(question, self._means)
        return output._replace(text=storable(output.text))

    async def _describe(self, target: Target | None) -> tuple[str, str]:
        if target is None:
            return "", ""
        if target not in self._described:
            self._described[target] = asyncio.create_task(self._sandbox.describe(target))
        description = await asyncio.shield(self._described[target])
        return description.dialect, description.schema_text
