"""SQL that is written as it is or in a Markdown fence: a gold, or an output under a benchmark."""

import re

FENCE = re.compile(
    r"""(`{3,}|~{3,})(?:[ \t]*+([\w+-]*+)(?:[ \t]++\w++="[^"\n]*+")*+[ \t]*\r?\n|(sql)[ \t])?""",
    re.IGNORECASE,
)
PREAMBLE = r"(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+"
STARTS_A_QUERY = re.compile(rf"{PREAMBLE}(select|with|from|values)\b", re.IGNORECASE | re.DOTALL)
# Shown beside a query, these give its tables, speed it up or help to check it.
SUPPORTS_A_QUERY = re.compile(
    rf"""{PREAMBLE}(?: create\s+(?:table|(?:or\s+replace\s+)?view|(?:\w+\s+){{0,2}}index)
    | alter\s+table\s+\S+\s+add\s+(?:unique\s+)?(?:index|key) | explain|describe|show|pragma )\b""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
SELECT = re.compile(r"\bselect\b", re.IGNORECASE)
SQL_LABELS = re.compile(r"\w*sql\w*|postgres|duckdb|snowflake|bigquery", re.IGNORECASE)
THINKING = re.compile(r"\s*<(think|thinking|reasoning)>.*?</\1>", re.DOTALL)
# Some chat templates put the opening tag in the prompt.
END_OF_THINKING = re.compile(r"^</think>[ \t\r]*$", re.MULTILINE)


def fenced_sql(text: str) -> str:
    """The last fenced block of SQL, or else the whole text, without closing semicolons."""
    text = text[thinking_end(text) :].strip().removeprefix("\ufeff")
    blocks = _blocks(text) if "```" in text or "~~~" in text else []
    queries = [body for label, body in blocks if SQL_LABELS.fullmatch(label)] or [
        body for label, body in blocks if STARTS_A_QUERY.match(body)
    ]
    queries = [body for body in queries if not SUPPORTS_A_QUERY.match(body)] or queries
    if queries or blocks:
        text = queries[-1] if queries else blocks[0][1]
    elif len(text) > 2 and text[0] == text[-1] == "`" and STARTS_A_QUERY.match(text[1:]):
        text = text[1:-1]
    return text.strip().rstrip("; \t\r\n")


def thinking_end(text: str) -> int:
    """Where the thinking that opens the text ends, or 0 if there is none."""
    thinking = THINKING.match(text) or END_OF_THINKING.search(text)
    return thinking.end() if thinking else 0


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each fenced block's label and body. The last may lack its closing fence."""
    opening = FENCE.search(text)
    if opening and STARTS_A_QUERY.match(text) and not _introduces(text, opening):
        before = text[: opening.start()]
        if before.count("'") % 2 and not before.endswith("\n"):
            return []  # The fence is inside a string of a bare query.
        if text.count(opening[1]) == 1 and not (opening[2] or opening[3]):
            return [("sql", before)]  # The prompt opened the fence and the model closed it.
    blocks = []
    while opening:
        label, start = opening[2] or opening[3] or "", opening.end()
        if STARTS_A_QUERY.match(label):
            label, start = "", opening.end(1)
        end = _closing(text, opening[1], start)
        blocks.append((label, text[start:end]))
        opening = FENCE.search(text, end + len(opening[1]))
    return blocks


def _introduces(text: str, opening: re.Match[str]) -> bool:
    """Whether what precedes the fence is prose, which can start with "With" or "From" too."""
    fenced = text[opening.end() :]
    return not SELECT.search(text, 0, opening.start()) and bool(STARTS_A_QUERY.match(fenced))


def _closing(text: str, fence: str, start: int) -> int:
    """The first fence outside a string; with unbalanced quotes, the first fence."""
    first = end = text.find(fence, start)
    for _ in range(10):
        if end < 0 or text.count("'", start, end) % 2 == 0 or text[end - 1] == "\n":
            break
        end = text.find(fence, end + len(fence))
    return end if end >= 0 else first if first >= 0 else len(text)
