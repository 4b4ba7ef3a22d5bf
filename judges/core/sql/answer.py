"""The SQL in what a model wrote."""

import re

FENCE = re.compile(r"(`{3,}|~{3,})(?:[ \t]*([\w+-]*)[ \t]*\r?\n|(sql)[ \t])?", re.IGNORECASE)
STARTS_A_QUERY = re.compile(r"[\s(]*(select|with|from|values)\b", re.IGNORECASE)
SQL_LABELS = re.compile(r"\w*sql\w*|postgres|duckdb|snowflake|bigquery", re.IGNORECASE)
THINKING = re.compile(r"\s*<(think|thinking|reasoning)>.*?</\1>", re.DOTALL)


def extract_sql(text: str) -> str:
    """The last fenced block of SQL, or else the whole text, without closing semicolons."""
    if thinking := THINKING.match(text):
        text = text[thinking.end() :]
    text = text.strip().removeprefix("\ufeff")
    blocks = _blocks(text) if "```" in text or "~~~" in text else []
    queries = [body for label, body in blocks if SQL_LABELS.fullmatch(label)] or [
        body for label, body in blocks if STARTS_A_QUERY.match(body)
    ]
    if queries or blocks:
        text = queries[-1] if queries else blocks[0][1]
    elif len(text) > 2 and text[0] == text[-1] == "`" and STARTS_A_QUERY.match(text[1:]):
        text = text[1:-1]
    return text.strip().rstrip("; \t\r\n")


def _blocks(text: str) -> list[tuple[str, str]]:
    """Each fenced block's label and body. The last may lack its closing fence."""
    opening = FENCE.search(text)
    if opening and STARTS_A_QUERY.match(text):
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


def _closing(text: str, fence: str, start: int) -> int:
    """The first fence outside a string; with unbalanced quotes, the first fence."""
    first = end = text.find(fence, start)
    for _ in range(10):
        if end < 0 or text.count("'", start, end) % 2 == 0 or text[end - 1] == "\n":
            break
        end = text.find(fence, end + len(fence))
    return end if end >= 0 else first if first >= 0 else len(text)
