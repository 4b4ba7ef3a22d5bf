import pytest

from judges.core.conversation import Turn, content_text, turns


def calling(*ids):
    calls = [{"id": i, "function": {"name": "find", "arguments": '{"n": 1}'}} for i in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def results(messages):
    return [call.get("result") for turn in turns(messages) for call in turn.calls]


def test_both_forms_read_alike():
    asked, said = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Done"}
    use = {"type": "tool_use", "id": "a", "name": "find", "input": {"n": 1}}
    anthropic = [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "7"}]},
    ]
    call = {"name": "find", "arguments": {"n": 1}, "result": "7"}
    read = [Turn("user", "Hi"), Turn("assistant", "", [call]), Turn("assistant", "Done")]
    assert turns([asked, calling("a"), result("a", "7"), said]) == read
    assert turns([asked, *anthropic, said]) == read


def test_a_result_finds_its_call_when_ids_are_out_of_order_reused_or_absent():
    assert results([calling("a", "b"), result("b", "B"), result("a", "A")]) == ["A", "B"]
    assert results([calling("a"), calling("a"), result("a", "2")]) == [None, "2"]
    assert results([calling(None, None), result(None, "1"), result(None, "2")]) == ["1", "2"]


def test_nothing_in_a_message_is_lost_or_refused():
    assert turns([result("z", "late"), {"role": "assistant", "tool_calls": [{"x": 1}]}]) == [
        Turn("tool", "late"),
        Turn("assistant", "", [{"name": "unnamed", "arguments": {"x": 1}}]),
    ]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "input_text", "text": "See"}, {"type": "image_url"}], "See\n[image]"),
        ([{"type": "flight", "id": 1}], '[{"type":"flight","id":1}]'),
        ([], "[]"),
        (0, "0"),
    ],
)
def test_content_as_text(content, text):
    assert content_text(content) == text
