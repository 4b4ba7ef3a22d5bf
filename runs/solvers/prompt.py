"""A model behind a prompt."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field

from judges.core.llm.errors import ModelError
from judges.core.llm.parameters import CheckedParameters
from judges.core.outcome import Fault
from judges.core.output import Output
from runs.solvers.answer import NewAnswer
from runs.solvers.base import BaseSolver, Question, SolverServices
from runs.solvers.template import DEFAULT, PromptSpec

# About half a million tokens.
SCHEMA_CHARACTERS = 2_000_000


class PromptSolver(BaseSolver):
    """Its `prompt` is its run's, and is not stored with it."""

    # Versions that were stored before prompts had their own also hold their templates.
    model_config = ConfigDict(extra="ignore")

    kind: Literal["prompt"] = "prompt"
    model: str = Field(min_length=1)
    temperature: float | None = Field(None, ge=0, le=2)
    timeout: float | None = Field(None, gt=0)
    parameters: CheckedParameters = {}
    prompt: PromptSpec = Field(DEFAULT, exclude=True)

    @property
    def own_parameters(self) -> dict[str, Any]:
        """Its parameters, with its temperature among them."""
        return ({} if self.temperature is None else {"temperature": self.temperature}) | (
            self.parameters
        )

    def for_run(self, prompt: dict[str, Any] | None, parameters: dict[str, Any]) -> Self:
        """With the prompt and the parameters that a run has stored."""
        spec = PromptSpec.model_construct(**prompt) if prompt else DEFAULT
        return self.model_copy(update={"prompt": spec, "parameters": parameters})

    async def solve(self, question: Question, services: SolverServices) -> NewAnswer:
        if len(question.schema) > SCHEMA_CHARACTERS and "schema" in self.prompt.variables(
            question.is_sql
        ):
            return NewAnswer.failed(
                Fault.LIMIT,
                f"The schema takes {len(question.schema):,} characters, and a prompt may hold "
                f"{SCHEMA_CHARACTERS:,}. Give the suite fewer tables, or use a prompt without "
                "{schema}.",
            )
        try:
            call = await services.models.complete(
                self.model,
                self.prompt.messages(question),
                temperature=None,
                parameters=self.parameters,
                timeout=self.timeout,
                trial=question.trial,
                scope=f"run {question.run}",
            )
        except ModelError as error:
            return NewAnswer.failed(error.fault, str(error), error.call)
        output = Output(call.reply)
        answer = NewAnswer(output, cost=call.cost, seconds=call.seconds, call=call)
        return answer.ended_by(call.finish_reason)
