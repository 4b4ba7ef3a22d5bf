"""Which case each row of outputs or labels is about. A key that a row has is never passed over."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from judges.core.errors import BadInput
from judges.core.output import DETAILS
from runs.suites.columns import ALIASES
from runs.suites.identity import ids_by_question
from runs.suites.models import SuiteVersion
from runs.suites.questions import CasesByQuestion, question_hashes
from runs.suites.readers import INDEX, InputFile, Row
from runs.suites.readers.values import case_key, column_key

ID_HEADERS = ("id", *ALIASES["id"])
# Any other column is a key only if its values prove to be.
KEY_HEADERS = (
    "case_id", "custom_id", "sample_id", "example_id", "test_id", "task_id", "item_id",
    "problem_id", "qid", "uid", "key",
)  # fmt: skip
INDEX_HEADERS = (INDEX, "index", "idx")
# The column that holds the `question_hashes` of a conversation or a trace.
QUESTION = "(question)"
# The column in which a file of outputs repeats each case's gold.
GOLD = "(gold)"
_RENUMBERED = "Either the file numbers its rows another way, or the suite has changed since."
_NUMBER = re.compile(r"-?[0-9.]+")
_NEVER_KEYS = {"input", "instruction", "query", "output", "db_id", QUESTION, GOLD, *DETAILS}
USE_IDS = "A table with an id column needs no order."


def key_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    """The cells whose headers, which are in the form of `column_key`, suggest a key."""
    names = ("id", "sid", *KEY_HEADERS, *INDEX_HEADERS)
    return {name: cell for name, cell in cells.items() if name in names or name.endswith("_id")}


class CaseKeys:
    """The ids of a version's cases, in order, and the ways in which a table can name them."""

    def __init__(self, version: SuiteVersion, source: InputFile) -> None:
        self._version = version
        self._source = source
        self.ids: list[str] = list(version.ordered_cases().values_list("key", flat=True))
        self._known = set(self.ids)

    def of(
        self, rows: Sequence[Row], *, by_position: bool = True, order_is_checked: bool = False
    ) -> list[str] | None:
        """Each row's id, from whichever column holds it; None if the rows can only go in order.

        The ids of an `id` column are given even if the suite lacks them. Another key that fits no
        case is refused, unless the caller has another way to check the order. Unless `by_position`,
        an index is never taken for positions. A row with an "input" goes to the case that asks it.
        """
        if (ids := self._given(rows, by_position, order_is_checked)) is None:
            return None
        found = ids_by_question(self._version, ids, [row.cells.get("input") for row in rows])
        if None in found:
            place = found.index(None)
            cause = f"this row's question is not that of the suite's case {ids[place][:200]!r}."
            raise self._source.refusal(f"{cause} {_RENUMBERED}", rows[place].line)
        return [key or "" for key in found]

    def by_question(self, rows: Sequence[Row], *, may_be_in_order: bool) -> list[str | None] | None:
        """The id of the case that each conversation answers, or None for one that answers none.

        Cases that ask the same take their conversations in turn, or none if a solver could tell
        them apart. There is no list if the rows are as many as the cases, and no question shows
        that they are in another order.
        """
        cases = CasesByQuestion(self._version)
        fitting = [
            cases.asking(row.cells[QUESTION]) if QUESTION in row.cells else [] for row in rows
        ]
        free = {keys[0]: iter(keys) for keys in fitting if keys}
        found = [next(free[keys[0]], None) if keys else None for keys in fitting]
        agrees = all(key in (None, own) for key, own in zip(found, self.ids, strict=False))
        if may_be_in_order and (not free or (agrees and len(rows) == len(self.ids))):
            return None
        if not free:
            raise self._source.refusal(
                "none of its traces has the id or the question of one of the suite's cases."
            )
        if unsure := cases.ambiguous.intersection(found):
            cause = (
                f"cases such as {min(unsure)!r} ask the same as another with a different context, "
                "database or chat, so their outputs need ids."
            )
            if unsure.issuperset(filter(None, found)):
                raise self._source.refusal(cause)
            self._source.note(f"{cause} Those were passed over.")
        if left := found.count(None):
            self._source.note(
                f"{left:,} of its {len(rows):,} records were passed over: they have no question, "
                "or one that no case has, or one that an earlier record answers."
            )
        return [None if key in unsure else key for key in found]

    def by_own_question(self, rows: Sequence[Row]) -> list[str] | None:
        """The ids, if each row's "input" is asked by one case alone, and by no other row."""
        cases = CasesByQuestion(self._version)
        fitting = [cases.asking(question_hashes(row.cells.get("input"))) for row in rows]
        found = [keys[0] for keys in fitting if len(keys) == 1]
        return found if len(set(found)) == len(rows) else None

    def _given(
        self, rows: Sequence[Row], by_position: bool, order_is_checked: bool
    ) -> list[str] | None:
        columns = rows[0].cells
        named = [name for name in (*ID_HEADERS, *KEY_HEADERS) if name in columns]
        if len(named) > 1 and len(rows) > 1:
            self._refuse_rivals(self._whole_keys(rows, named))
        if named and named[0] in ID_HEADERS:
            ids = self._as_ids(self._values(rows, named[0]))
            # In OpenAI's batch output, `id` is the request's own.
            if len(named) == 1 or self._known.intersection(ids):
                return ids
        for name in named:
            values = self._values(rows, name)
            if found := self._by_metadata(name, values):
                return found
            if self._known.issuperset(ids := self._as_ids(values)):
                return ids
        keys, numbers = self._other_keys(rows, columns.keys() - {*named, *INDEX_HEADERS})
        self._refuse_rivals(keys)
        if keys:
            return next(iter(keys.values()))
        if named and not (order_is_checked and named[0] in KEY_HEADERS):
            return self._as_ids(self._values(rows, named[-1]))
        found = self._by_index(rows, by_position, order_is_checked)
        if numbers and not order_is_checked and found in (None, self.ids):
            raise self._source.refusal(
                f"the numbers under {numbers[0]!r} could be the cases' ids. If they are, name that "
                "column id. To match by position, remove it."
            )
        return found

    def _whole_keys(self, rows: Sequence[Row], names: Sequence[str]) -> dict[str, list[str]]:
        """The ids from each of these columns that gives every row a case of its own."""
        keys = {}
        for name in names:
            values = self._values(rows, name)
            with suppress(BadInput):
                ids = self._by_metadata(name, values) or self._as_ids(values)
                if len(self._known.intersection(ids)) == len(rows):
                    keys[name] = ids
        return keys

    def _refuse_rivals(self, keys: Mapping[str, list[str]]) -> None:
        if len({tuple(ids) for ids in keys.values()}) > 1:
            rivals = " and ".join(map(repr, keys))
            raise self._source.refusal(
                f"{rivals} name different cases. Keep only the right one, and name it id."
            )

    def _other_keys(
        self, rows: Sequence[Row], names: set[str]
    ) -> tuple[dict[str, list[str]], list[str]]:
        """The ids from each of these columns that mostly holds ids, and the names of those that
        could as well hold a rank or a score, and would put the rows in another order."""
        keys, numbers = {}, []
        for name in sorted(names - _NEVER_KEYS):
            values = self._values(rows, name)
            is_distinct = len(set(values)) == len(values)
            is_key = name.endswith("_id") or not all(map(_NUMBER.fullmatch, filter(None, values)))
            may_look_up = is_distinct or name.endswith("_id")
            ids = (may_look_up and self._by_metadata(name, values)) or self._as_ids(values)
            only_counts = all(key == str(place) for place, key in enumerate(ids))
            fit = len(self._known.intersection(ids))
            if 2 * fit <= min(len(ids), len(self.ids)) or (only_counts and fit < len(ids)):
                continue
            if is_key:
                keys[name] = ids
            elif is_distinct and ids != self.ids:
                numbers.append(name)
        return keys, numbers

    def _by_index(
        self, rows: Sequence[Row], by_position: bool, order_is_checked: bool
    ) -> list[str] | None:
        index = next((name for name in INDEX_HEADERS if name in rows[0].cells), None)
        if index is None:
            return None
        values = self._values(rows, index)
        if index != INDEX and (found := self._by_metadata(index, values)):
            return found
        return self._from_index(self._as_ids(values), by_position, order_is_checked)

    def unknown(self, key: str) -> str:
        """The cause to give for an id that no case has."""
        if not key:
            return "the id is empty."
        examples = ", ".join(map(repr, self.ids[:3]))
        return f"the suite has no case with the id {key[:200]!r}. Its ids start {examples}."

    def _values(self, rows: Sequence[Row], column: str) -> list[str]:
        values = []
        for line, cells in rows:
            with self._source.errors_at(line):
                values.append(case_key(cells.get(column)))
        return values

    def _as_ids(self, values: list[str]) -> list[str]:
        """A spreadsheet or a data frame may have written the id 4 as 4.0."""
        known = self._known
        return [
            v[:-2] if v not in known and v[-2:] == ".0" and v[:-2] in known else v for v in values
        ]

    def _by_metadata(self, name: str, values: list[str]) -> list[str] | None:
        """The ids, if the suite has this column too and it tells its cases apart."""
        field = next((f for f in self._version.metadata_fields if column_key(f) == name), None)
        if field is None:
            return None
        cases = self._version.cases.values_list("key", "metadata").iterator()
        ids = {case_key(metadata.get(field)): key for key, metadata in cases}
        if len(ids) < len(self.ids):
            return None
        absent = [value for value in values if value not in ids]
        fit = len(values) - len(absent)
        if absent and (name in KEY_HEADERS or fit > (0 if name.endswith("_id") else len(absent))):
            raise self._source.refusal(
                f"the suite has no case whose {name} is {absent[0][:200]!r}."
            )
        return None if absent else [ids[value] for value in values]

    def _from_index(
        self, keys: list[str], by_position: bool, order_is_checked: bool
    ) -> list[str] | None:
        """An index with no name holds ids, or positions from 0. Where it could be either, and they
        would be different cases, it is refused."""
        places = {str(place): key for place, key in enumerate(self.ids)}
        as_places = [places[key] for key in keys] if places.keys() >= set(keys) else None
        is_rising = keys == sorted(keys) or keys == sorted(keys, key=lambda key: (len(key), key))
        if self._known.issuperset(keys):
            if as_places in (None, keys) or keys == self.ids:
                return keys
            cause = "its keys could be ids or positions from 0."
        elif as_places and is_rising and keys[0] == "0":
            # An index that only counts is no key: a row may have been lost anywhere above.
            only_counts = as_places == self.ids[: len(keys)]
            return as_places if by_position and not (order_is_checked or only_counts) else None
        elif as_places:
            cause = "its keys are not the suite's ids, nor positions in order from 0."
        else:
            cause = self.unknown(next(key for key in keys if key not in self._known))
        if order_is_checked:
            return None
        if by_position and as_places and not is_rising:
            cause += " If they are the cases' positions, sort the rows, as with sort_index()."
        raise self._source.refusal(f"{cause} {USE_IDS}")
