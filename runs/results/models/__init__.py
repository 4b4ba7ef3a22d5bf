from runs.results.models.preference import OutputPair, Preference, Vote
from runs.results.models.result import (
    Answer,
    Attention,
    Decision,
    Judgement,
    Result,
    Trail,
    join_flags,
)
from runs.results.models.run import Allowance, Run, RunJudge, State
from runs.results.models.tag import Tag, Tagging, TagState
from runs.results.models.tally import Block, PatternCount

__all__ = [
    "Allowance",
    "Answer",
    "Attention",
    "Block",
    "Decision",
    "Judgement",
    "OutputPair",
    "PatternCount",
    "Preference",
    "Result",
    "Run",
    "RunJudge",
    "State",
    "Tag",
    "TagState",
    "Tagging",
    "Trail",
    "Vote",
    "join_flags",
]
