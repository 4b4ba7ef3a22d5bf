"""One case, and an exchange with a tool call that answers it, in two providers' formats."""

from runs.suites.store import drafts_of

CALL = {"name": "weather", "arguments": {"city": "Oslo"}, "result": "Rain"}
CASE = {"id": "1", "input": "Weather?", "expected": "Wet"}
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Weather?"}]
FUNCTION = {"name": "weather", "arguments": '{"city": "Oslo"}'}
OPENAI = [
    *ASKED,
    {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "function": FUNCTION}]},
    {"role": "tool", "tool_call_id": "a", "content": "Rain"},
    {"role": "assistant", "content": "Wet"},
]
USE = {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}}
ANTHROPIC = [
    *ASKED,
    {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, USE]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Rain"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "Wet"}]},
]


def only_case(version):
    [draft] = drafts_of(version)
    return draft
