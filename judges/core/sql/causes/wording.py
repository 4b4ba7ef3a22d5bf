"""The sentence and the pattern of each edit's cause."""

from judges.core.outcome import Cause, CauseKind
from judges.core.sql.causes.edits import Edit
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.parts import Form, Node, Part, Source, Span
from judges.core.sql.causes.text import QUOTED_NAME, Text
from judges.core.sql.engines.base import literal
from judges.core.sql.rows import excerpt

LONGEST_QUOTE = 140
LONGEST_IN_PATTERN = 70
# In tokens.
LONGEST_ALIASED = 8
# For each role: how a sentence about a wrong part starts, and what a missing part is called.
ROLES = {
    "show": ("Shows", "the column "),
    "filter": ("Filters on", "the condition "),
    "count": ("Counts", ""),
    "aggregate": ("Aggregates", ""),
    "group": ("Groups by", "grouping by "),
    "sort": ("Sorts by", "sorting by "),
    "join": ("Joins on", "the join on "),
    "read": ("Reads", "the table "),
    "from": ("Reads", ""),
    "label": ("Names its columns", ""),
}
# What a sentence about a wrong word says of the part that it stands in.
PURPOSES = {"side": " to join {}", "direction": " to sort by {}", "combine": ""}
HELD = {True: ", which some rows have", False: ", which no row has", None: ""}
SPACED = {"=", "!=", "<>", "<", ">", "<=", ">=", ","}

Quotable = Part | list[Node] | str | None


def quoted(sql: str, length: int = LONGEST_QUOTE) -> str:
    """Between backticks, on one line. A backtick inside would end the quotation."""
    return "`" + excerpt(sql.replace("`", '"').replace("\n", " "), length) + "`"


class Wording:
    """Quotes queries without their aliases, and with one spelling for each name and keyword."""

    def __init__(self, *outlines: Outline | None) -> None:
        self._nodes: dict[tuple[Text, int], Node] = {}
        self._sources: dict[tuple[Text, int], Source] = {}
        for select in (select for outline in outlines if outline for select in outline.selects):
            self._sources |= {(select.text, s.name_start): s for s in select.sources}
            self._nodes |= {(select.text, n.start): n for n in select.nodes if _is_respelt(n)}

    def cause(self, edit: Edit, has_value: bool | None = None) -> Cause:
        """`has_value` says whether any row holds the value that the edit replaces, if known."""
        old, new = self._quotes(edit, brief=False)
        verb, noun = ROLES.get(edit.role, ("Has", ""))
        wants = "it should have" if edit.guessed else "the gold has"
        if edit.word:
            was, should = map(quoted, edit.word)
            purpose = PURPOSES.get(edit.role, " in {}").format(old)
            spelt = quoted("<>") if was == quoted("!=") and "<>" in old else was
            text = f"Uses {spelt}{purpose} where {wants} {should}."
            if isinstance(edit.new, Node) and edit.new.form is Form.CALL:
                text = f"{verb} {old} where {wants} {new}."
            elif edit.role == "place":
                text = f"Has the condition {old} in {was} where {wants} it in {should}."
            return Cause(edit.kind, text, f"{was} for {should}")
        short_old, short_new = self._quotes(edit, brief=True)
        if edit.kind is CauseKind.TABLE and self._both_read(old + new):
            if new:
                return Cause(
                    edit.kind, f"Does not join {new} where the gold does.", f"missing {new}"
                )
            return Cause(edit.kind, f"Joins {old} where the gold does not.", f"extra {old}")
        if not old:
            whose = "" if edit.guessed else ", which the gold has"
            return Cause(edit.kind, f"Lacks {noun}{new}{whose}.", f"missing {short_new}")
        if not new:
            unwanted = "it should not" if edit.guessed else "the gold does not"
            return Cause(edit.kind, f"{verb} {old}, which {unwanted}.", f"extra {short_old}")
        bare = edit.kind is CauseKind.VALUE or old in ("`ASC`", "`DESC`")
        text = f"{'Uses' if bare else verb} {old} where {wants} {new}."
        if edit.kind is CauseKind.VALUE and edit.subject:
            subject = quoted(self._plain(edit.subject, False, False))
            text = f"Compares {subject} with {old}{HELD[has_value]}; {wants} {new}."
        return Cause(edit.kind, text, edit.pattern or f"{short_old} for {short_new}")

    def _both_read(self, table: str) -> bool:
        return len({text for (text, _), s in self._sources.items() if quoted(s.name) == table}) > 1

    def _quotes(self, edit: Edit, *, brief: bool) -> tuple[str, str]:
        """Columns are given their tables in a join, and where nothing else tells them apart."""
        length = LONGEST_IN_PATTERN if brief else LONGEST_QUOTE
        parts = edit.old, edit.new
        old, new = (self._plain(part, edit.role in ("join", "from"), brief) for part in parts)
        if old.lower() == new.lower() and edit.kind is not CauseKind.VALUE:
            old, new = (self._plain(part, True, False) for part in parts)
        if old == new and isinstance(edit.old, Node):
            old = edit.old.written
        elif old == new and isinstance(edit.old, Span) and isinstance(edit.new, Span):
            # Tables of one name, in two namespaces.
            old, new = (text.written(start, end) for text, start, end in (edit.old, edit.new))
        return old and quoted(old, length), new and quoted(new, length)

    def _plain(self, part: Quotable, tables: bool, brief: bool) -> str:
        """With `brief`, a subquery or a side of a set operation is left out."""
        if part is None or isinstance(part, str):
            return part or ""
        if isinstance(part, list):
            separator = ", " if part[0].form is Form.ENTRY else " AND "
            return separator.join(self._plain(each, tables, brief) for each in part)
        if isinstance(part, Node) and part.form is Form.ENTRY and part.head == (0, 0):
            part = part.children[0]
        if isinstance(part, Node) and part.form is Form.USING:
            return self._plain(list(part.children), tables, brief) if part.children else "USING"
        if isinstance(part, Node) and part.form is Form.COLUMN:
            return self._column(part, tables, brief)
        if isinstance(part, Node) and tables and part.name == "=":
            return " = ".join(sorted(self._plain(side, True, brief) for side in part.children))
        text, pieces, at = part.text, list[str](), part.start
        while at < part.end and len(pieces) < 2 * LONGEST_QUOTE:
            word, before = text.words[at], text.words[at - 1]
            piece, end = self._piece(text, at, tables, brief)
            if brief and word == "SELECT":
                closing = next((c for c in text.top(at, part.end) if text.words[c] == ")"), None)
                piece, end = "SELECT …", closing or part.end
            tight = not pieces or word in ",)." or pieces[-1] in ("(", ".")
            call = word == "(" and (text, at - 1) in self._nodes and not text.gap(at)
            glued = word not in SPACED and before not in SPACED and not text.gap(at)
            pieces += [piece] if tight or call or glued else [" ", piece]
            at = end
        return "".join(pieces)

    def _piece(self, text: Text, at: int, tables: bool, brief: bool) -> tuple[str, int]:
        """How to show what starts at this token, and where it ends."""
        node, source = self._nodes.get((text, at)), self._sources.get((text, at))
        if source and source.name:
            return source.name, max(source.name_end, source.alias_at + 1)
        if node and node.form is Form.COLUMN:
            using = text.words[at - 2 : at] == ["USING", "("]
            joins = any(source.on.start < at < source.end for source in node.select.sources)
            return self._column(node, (tables or joins) and not using, brief), node.end
        if node and node.form is Form.LITERAL:
            return literal(node.name), node.end
        written = text.written(at, at + 1)
        return written.upper() if node or text.is_keyword(at) else written, at + 1

    def _column(self, column: Node, tables: bool, brief: bool) -> str:
        """An alias is shown as what it stands for, if that is simple."""
        source, entry = column.source, column.definition
        if entry and (column.entry or entry.end - entry.start <= LONGEST_ALIASED):
            return self._plain(entry, tables, brief)
        if source and sum(other.name == source.name for other in source.select.sources) > 1:
            # Only their aliases tell two mentions of a table apart.
            return f"{source.qualifier}.{column.name}"
        owner = source and (source.name or source.qualifier)
        correlated = source and source.select is not column.select
        qualified = correlated or (tables and not _is_ambiguous(column))
        return f"{owner}.{column.name}" if qualified and owner else column.name


def _is_ambiguous(column: Node) -> bool:
    """Whether it is written with no table, while several have it and no USING merges them."""
    holders = [source for source in column.select.sources if column.name.lower() in source.fields]
    merged = any(item.form is Form.USING for source in holders for item in source.on.items)
    return column.end - column.start == 1 and len(holders) > 1 and not merged


def _is_respelt(node: Node) -> bool:
    double_quoted = node.form is Form.LITERAL and node.text.words[node.start] == QUOTED_NAME
    return double_quoted or node.form in (Form.COLUMN, Form.CALL)
