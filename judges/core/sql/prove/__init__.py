"""Proves that two queries return the same result on every database that fits a schema."""

from dataclasses import dataclass

from judges.core.sql.schema import Schema


@dataclass(frozen=True, slots=True)
class Proof:
    """`rules` names the rules behind a proof; `reason` is a sentence for the explanation."""

    proven: bool
    rules: tuple[str, ...]
    reason: str


def prove(gold: str, output: str, schema: Schema | None, dialect: str) -> Proof:
    return Proof(False, (), "No rule relates the two queries.")
