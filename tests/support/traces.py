"""Spans in OTLP's JSON, for one exchange about the weather, in each convention."""

import json

QUESTION, ANSWER = "Is it raining in Oslo?", "Yes, it is raining."
CALLS = [{"name": "weather", "arguments": {"city": "Oslo"}, "result": "rain"}]

ASKS = {"role": "user", "parts": [{"type": "text", "content": QUESTION}]}
CALL = {"type": "tool_call", "id": "c1", "name": "weather", "arguments": {"city": "Oslo"}}
CALLING = {"role": "assistant", "parts": [CALL]}
TOLD = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "rain"}]}
ANSWERS = {"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]}


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def span(number, attributes=None, parent=1, trace=1, events=(), **more):
    """Spans start in the order of their numbers. The first is the root."""
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": "" if number == parent else f"{parent:016x}",
        "startTimeUnixNano": str(10**18 + number * 10**8),
        "endTimeUnixNano": str(10**18 + 10**9),
        "attributes": pairs(attributes or {}),
        "events": [{"name": name, "attributes": pairs(fields)} for name, fields in events],
        **more,
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def chat(asked, *replied):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(asked),
        "gen_ai.output.messages": json.dumps(replied),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
    }


TOOL = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "weather",
    "gen_ai.tool.call.arguments": '{"city": "Oslo"}',
    "gen_ai.tool.call.result": "rain",
}
AGENT = [{}, chat([ASKS], CALLING), TOOL, chat([ASKS, CALLING, TOLD], ANSWERS)]


def agent(trace=1):
    """A root with no messages, a call to a model, the tool that it asks for, and the answer."""
    return [span(number, each, trace=trace) for number, each in enumerate(AGENT, 1)]
