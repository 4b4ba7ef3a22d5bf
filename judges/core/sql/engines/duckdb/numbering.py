"""The numbers that a script's own engine would give to rows inserted without one."""

import re
from collections.abc import Callable, Sequence
from itertools import count

from sqlglot import exp

from judges.core.sql.dialects import DdlRules
from judges.core.sql.errors import Untranslatable
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.reading.drafts import Draft, DraftColumn
from judges.core.sql.schema.reading.statements import Words

_LARGEST = 2**63 - 1
# What makes a sequence go on from somewhere other than 1.
_MOVES = re.compile(
    r"\bsetval\b(?![^,]*,\s*1\s*,\s*false)|\b(re)?start\s+(with\s+)?(?!1\b)\d", re.IGNORECASE
)
_SEQUENCE = re.compile(r"nextval\W+(?:\w+\W*\.\W*)?(\w+)", re.IGNORECASE)


class Numbering:
    """Keeps a DuckDB sequence for each numbered column. `execute` runs a statement."""

    def __init__(self, rules: DdlRules, execute: Callable[[str], object]) -> None:
        self._rules, self._execute = rules, execute
        self._names = map("numbers_{}".format, count())
        self._sequences: dict[DraftColumn | str, str] = {}
        # Where numbers follow the highest, the least that a column's next one can be.
        self._least: dict[DraftColumn, int] = {}
        # The columns whose latest rows came with numbers of their own.
        self._given: set[DraftColumn] = set()
        self._moves: list[str] = []

    def default(self, column: DraftColumn) -> str:
        """Columns that name one sequence share it, as does an heir's with its parent's."""
        column = column.numbered_with or column
        key = named[0].lower() if (named := _SEQUENCE.search(column.default)) else column
        if key not in self._sequences:
            self._sequences[key] = name = next(self._names)
            first = self._least.get(column, column.first_number)
            self._execute(
                f"CREATE SEQUENCE {name} START {first} INCREMENT {column.step} "
                f"MINVALUE {-_LARGEST} MAXVALUE {_LARGEST}"
            )
        return f"nextval('{self._sequences[key]}')"

    def follow(self, statement: Words) -> None:
        """Remember a statement that moves a sequence. Reads it to its end."""
        if statement.take("DROP SEQUENCE"):
            text = statement.rest()
            for key in list(self._sequences):
                if isinstance(key, str) and mentions(text, re.split(r"\W", key)[-1]):
                    del self._sequences[key]
        may_move = any(map(statement.has, ("SEQUENCE", "SETVAL", "RESTART")))
        if may_move and _MOVES.search(text := statement.rest()):
            self._moves.append(text)

    def prepare(
        self,
        draft: Draft,
        column: DraftColumn,
        cells: Sequence[exp.Expr] | None,
        highest: Callable[[], int],
    ) -> None:
        """Before an INSERT. `cells` are its VALUES for the column, or None if it omits that."""
        blank = [cell for cell in cells or () if self._is_blank(cell)]
        if cells is not None and not blank:
            self._given.add(column)
            return
        follows = self._rules.numbers_follow_highest
        if (follows and len(blank) < len(cells or ())) or self._is_moved(draft, column):
            raise Untranslatable(
                f"the numbers that it gives {column.name} cannot be told. Write them out"
            )
        for cell in blank:
            cell.replace(exp.var("DEFAULT"))
        if follows and (column in self._given or draft.next_number):
            self.keep_highest(draft, column, highest)
            self._given.discard(column)
            self._sequences.pop(column, None)

    def keep_highest(self, draft: Draft, column: DraftColumn, highest: Callable[[], int]) -> None:
        """Later numbers follow the highest that there is now, even if its row is deleted."""
        if self._rules.numbers_follow_highest:
            least = draft.next_number or self._least.get(column, column.first_number)
            self._least[column] = max(least, highest() + column.step)
            self._given |= {column} if draft.next_number else set()
            draft.next_number = 0

    def restart(self, draft: Draft) -> None:
        """Number the table's rows from the start again."""
        draft.next_number = 0
        for column in draft.columns:
            if named := _SEQUENCE.search(column.default):
                # Only a sequence that the column owns starts again.
                self._moves.append(named[1])
            self._sequences.pop(column, None)
            self._least.pop(column, None)
            self._given.discard(column)

    def _is_blank(self, cell: exp.Expr) -> bool:
        """MySQL numbers a row for NULL as for DEFAULT."""
        if isinstance(cell, exp.Null):
            return self._rules.mysql_scripts
        return not isinstance(cell, exp.Literal) and cell.name.upper() == "DEFAULT"

    def _is_moved(self, draft: Draft, column: DraftColumn) -> bool:
        table, named = draft.place.name, _SEQUENCE.search(column.default)
        sequence = named[1] if named else f"{table}_{column.name}_seq"
        if column.numbered_with and any(self._is_moved(each, column) for each in draft.parents):
            return True
        return any(
            mentions(text, sequence) or (mentions(text, table) and mentions(text, column.name))
            for text in self._moves
        )
