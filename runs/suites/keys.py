"""Which case each row of outputs or labels is about. A key that a row has is never passed over."""

from collections.abc import Mapping, Sequence
from typing import Any

from runs.suites.cases import case_key
from runs.suites.columns import ALIASES
from runs.suites.identity import ids_by_question
from runs.suites.models import SuiteVersion
from runs.suites.readers import INDEX, InputFile, Row
from runs.suites.readers.values import column_key

ID_HEADERS = ("id", *ALIASES["id"])
# Any other header that ends in _id is a key only if its values prove to be.
KEY_HEADERS = (
    "case_id", "custom_id", "sample_id", "example_id", "test_id", "task_id", "item_id",
    "problem_id", "qid", "uid", "key",
)  # fmt: skip
INDEX_HEADERS = (INDEX, "index", "idx")
USE_IDS = "A table with an id column needs no order."


def key_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    """The cells that could be a row's key. Their headers are in the form of `column_key`."""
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
        """Each row's id, from its `key_cells`; None if the rows can only be taken in order.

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
            raise self._source.refusal(f"{cause} The suite has changed since.", rows[place].line)
        return [key or "" for key in found]

    def _given(
        self, rows: Sequence[Row], by_position: bool, order_is_checked: bool
    ) -> list[str] | None:
        columns = rows[0].cells
        named = [name for name in (*ID_HEADERS, *KEY_HEADERS) if name in columns]
        others = [n for n in columns if n.endswith("_id") and n not in (*named, "db_id")]
        if named and named[0] in ID_HEADERS:
            ids = self._as_ids(self._values(rows, named[0]))
            # In OpenAI's batch output, `id` is the request's own.
            if len(named) == 1 or self._known.intersection(ids):
                return ids
        for name in (*named, *others):
            if found := self._matched(name, self._values(rows, name)):
                return found
        if named and not (order_is_checked and named[0] in KEY_HEADERS):
            return self._as_ids(self._values(rows, named[-1]))
        index = next((name for name in INDEX_HEADERS if name in columns), None)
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

    def _matched(self, name: str, values: list[str]) -> list[str] | None:
        if found := self._by_metadata(name, values):
            return found
        ids = self._as_ids(values)
        is_key = name in KEY_HEADERS or len(set(ids)) == len(ids)
        return ids if is_key and self._known.issuperset(ids) else None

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
        if absent and (name in KEY_HEADERS or len(absent) < len(values)):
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
        in_order = " A plain list is matched by position." if by_position else ""
        raise self._source.refusal(f"{cause} {USE_IDS}{in_order}")
