"""CHECK constraints, which an engine evaluates."""

from judges.core.sql.errors import SqlError
from judges.core.sql.generate.bench import Bench
from judges.core.sql.generate.domains import Value
from judges.core.sql.generate.layout import Check, Data, Layout, Shape
from judges.core.sql.rows import Row


class Checker:
    """Asks the first of its benches that can run a constraint, once for each set of values."""

    def __init__(self, benches: list[Bench]) -> None:
        self._benches = benches
        self._answers: dict[tuple[Value, ...], list[Row] | None] = {}

    def holds(self, shape: Shape, check: Check, row: Row) -> bool:
        return self._ask(check.sql, shape, check, row) == []

    def solve(self, shape: Shape, check: Check, row: Row) -> Value:
        """For a constraint of the form `column = expression`, the value of the expression."""
        rows = self._ask(check.formula, shape, check, row)
        value = rows[0][0] if rows else None
        return value if value is None or isinstance(value, int | float) else str(value)

    def _ask(self, sql: str, shape: Shape, check: Check, row: Row) -> list[Row] | None:
        key = (sql, *[row[field.index] for field in check.fields])
        if key not in self._answers:
            self._answers[key] = None
            for bench in self._benches:
                try:
                    bench.load({shape.name: [row]})
                    self._answers[key] = bench.run(sql).rows
                    break
                except SqlError:
                    continue
        return self._answers[key]


def accepts(bench: Bench, layout: Layout, data: Data) -> bool:
    """Whether the engine can hold every row, and finds none that breaks a CHECK."""
    checks = [check for shape in layout.shapes.values() for check in shape.checks]
    try:
        bench.load(data)
        return not any(bench.run(check.sql).rows for check in checks)
    except SqlError:
        return False
