from runs.results.models.result import (
    Answer,
    Attention,
    Decision,
    Judgement,
    Result,
    Trail,
    join_flags,
)
from runs.results.models.run import Allowance, Block, Run, RunJudge, State

__all__ = [
    "Allowance",
    "Answer",
    "Attention",
    "Block",
    "Decision",
    "Judgement",
    "Result",
    "Run",
    "RunJudge",
    "State",
    "Trail",
    "join_flags",
]
