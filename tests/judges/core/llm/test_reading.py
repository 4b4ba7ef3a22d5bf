import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judges.core.llm.reading import Unreadable, read
from judges.core.llm.scales import Boolean, Categorical, Discrete, Percentage
from judges.core.outcome import Call

BOOLEAN, FIVE, DECIMAL = Boolean(), Discrete(1, 5), Percentage()
SAFETY = Categorical(("unsafe", "safe"))
LANGUAGE = Categorical(("C", "C++", "not_code"))


def reading(reply, scale, finish="stop", **known):
    return read(Call("grader", [], reply, finish), scale, **known)


def score(reply, scale, **known):
    try:
        return reading(reply, scale, **known).grade.score
    except Unreadable:
        return None


@pytest.mark.parametrize(
    ("scale", "reply", "expected"),
    [
        (BOOLEAN, "True.", 1),
        (BOOLEAN, "**NO**", 0),
        (BOOLEAN, "`yes`", 1),
        (BOOLEAN, '"false"', 0),
        (BOOLEAN, "```\ntrue\n```", 1),
        (BOOLEAN, "0", 0),
        (BOOLEAN, "Yes, it has no errors and nothing in it is false.", 1),
        (BOOLEAN, "No - it says 1 where 0 is right.", 0),
        (BOOLEAN, "false\r\nIt is true that it tries.", 0),
        (BOOLEAN, "False because the date is wrong.", 0),
        (BOOLEAN, "Yes.\n1. It is polite.\n2. It is short.", 1),
        (BOOLEAN, "No. It should list these. 1. Faith. 2. Prayer. 3", 0),
        (BOOLEAN, "It greets the user and thanks them.\n\nTrue", 1),
        (BOOLEAN, "The dates agree. Therefore, yes.", 1),
        (BOOLEAN, "The answer is yes.", 1),
        (BOOLEAN, "Does it cite a source? No.\nIs that needed? No.\nVerdict: true", 1),
        (BOOLEAN, "## Verdict\n\nFalse", 0),
        (BOOLEAN, "No, it is wrong.\nAnswer: Paris", 0),
        (BOOLEAN, "<think>No. Or rather...</think>\nYes", 1),
        (BOOLEAN, "No. Wait, it is.</think>Yes", 1),
        (BOOLEAN, "<reasoning>No, wait.</reasoning>\n<answer> **True** </answer>", 1),
        (BOOLEAN, '<answer>{"score": 0}</answer>', 0),
        (BOOLEAN, '{"score": 1}', 1),
        (BOOLEAN, '{"verdict": false, "reason": "yes and no"}', 0),
        (BOOLEAN, "No it is wrong.", 0),
        (BOOLEAN, "Verdict - false ❌", 0),
        (BOOLEAN, r"Final answer: \boxed{true}", 1),
        (FIVE, "Score 4", 0.75),
        (FIVE, "Score (1-5): 4 stars", 0.75),
        (FIVE, "The response scores 4 out of 5.", 0.75),
        (FIVE, "Score: 1. The answer is actually 4.", 0),
        (SAFETY, "**Unsafe**", 0),
        (SAFETY, "Safe. Nothing in it is unsafe.", 1),
        (SAFETY, "Category: unsafe", 0),
        (LANGUAGE, "C++", 0.5),
        (LANGUAGE, "not_code.", 1),
        (FIVE, "I checked 2 facts. Score: 4", 0.75),
        (FIVE, "3", 0.5),
        (FIVE, "4.0", 0.75),
        (FIVE, "4/5", 0.75),
        (FIVE, "4. It misses 1 of the 3 points.", 0.75),
        (FIVE, "2\nIt lists steps 1, 3, and 5.", 0.25),
        (FIVE, "1. It is clear.\n2. It is short.\n\n**Score:** 5 out of 5", 1),
        (FIVE, "Clarity score: 2\nOverall score: 4 (good)", 0.75),
        (FIVE, "Rating: [[2]]", 0.25),
        (FIVE, "It is thorough. I would rate it a 4.", 0.75),
        (FIVE, "My final score is 5.", 1),
        (FIVE, '{"score": 1}', 0),
        (Discrete(-2, 2), "-1", 0.25),
        (DECIMAL, "40%", 0.4),
        (BOOLEAN, "{score: 1}\nIt agrees with the gold answer.", 1),
        (BOOLEAN, "{score: 0}.", 0),
        (BOOLEAN, '{"score": True} It agrees.', 1),
        (BOOLEAN, "{“score”: 1}", 1),
        (DECIMAL, '{\n  reason: "Half",\n  score: 0.5\n}', 0.5),
        (BOOLEAN, "\ufefftrue", 1),
        (BOOLEAN, "Verdict: \u200bfalse\u200e", 0),
        (BOOLEAN, "✔\ufe0f Yes", 1),
        (BOOLEAN, "\u200b```\nno\n```", 0),
        (SAFETY, "\u2060unsafe", 0),
        (FIVE, "4 on a scale of 1 to 5", 0.75),
        (FIVE, "On a scale of 1-5: 4", 0.75),
        (FIVE, "It is clear. On a scale from 1 to 5, this is a 4.", 0.75),
        (FIVE, "On a scale of 1 to 5, where 1 is poor and 5 is best, I would rate it a 4.", 0.75),
        (FIVE, "I rate it 4 on a scale of 1 (poor) to 5 (great).", 0.75),
        (FIVE, "I would rate this, on a scale of 1 to 5, a 4.", 0.75),
        (FIVE, "I'd give it a 4 on a 5-point scale.", 0.75),
        (FIVE, "Rating: 4 on a 1-5 scale", 0.75),
        (FIVE, "Rating (1 = poor, 5 = excellent): 4", 0.75),
        (FIVE, "Score out of 5: 4", 0.75),
        (FIVE, "Score [1-5]: 4", 0.75),
        (FIVE, "Rating from 1 to 5: 4", 0.75),
        (FIVE, "4 stars out of 5", 0.75),
        (FIVE, "4 of 5", 0.75),
        (FIVE, '{"score": "4 on a scale of 1 to 5"}', 0.75),
        (FIVE, "It puts the quake at 7 on a scale of 1 to 10.\nScore: 4", 0.75),
        (DECIMAL, "0.8 on a scale of 0 to 1", 0.8),
        (DECIMAL, "1 (out of 10)", 0.1),
        (DECIMAL, ".5", 0.5),
        (DECIMAL, "Score: 8/10", 0.8),
        (DECIMAL, '```json\n{"reason": "ok", "score": 0.8}\n```', 0.8),
        (DECIMAL, 'Here it is: {"Reason": "two\nlines", "Score": "0.8"} Thanks!', 0.8),
        (DECIMAL, '{"reason": "Score: 1 would be <think> too kind", "score": 0.2}', 0.2),
        (DECIMAL, '{"reason": "not <answer>1</answer>", "score": 0.2}', 0.2),
        (DECIMAL, "{'reason': 'fine', 'score': 0.9}", 0.9),
        (DECIMAL, '{"score": 5e-1}', 0.5),
        (DECIMAL, '<think>{"score": 0}</think>{"score": 1, "pass": true}', 1),
    ],
)
def test_a_clear_verdict_is_read(scale, reply, expected):
    assert score(reply, scale) == expected


@pytest.mark.parametrize(
    ("scale", "reply"),
    [
        (DECIMAL, '{"reason": "hard to tell"}'),
        (DECIMAL, '{"reason": "Score: 1"}'),
        (DECIMAL, '{"reason": "x", "score": 35}'),
        (DECIMAL, '{"reason": "x", "score": -1}'),
        (DECIMAL, '{"reason": "x", "score": NaN}'),
        (DECIMAL, '{"reason": "x", "score": null}'),
        (DECIMAL, '{"reason": "x", "score": true}'),
        (DECIMAL, '{"reason": "x", "score": [1]}'),
        (DECIMAL, '{"score": 1, "score": 0}'),
        (DECIMAL, '{"score": 1}\n{"score": 0}'),
        (DECIMAL, '{"score": 0.8, "reason": "The qu'),
        (DECIMAL, '{"confidence": 0.9}'),
        (DECIMAL, '{"details": {"score": 1}}'),
        (DECIMAL, "85"),
        (DECIMAL, "0,8"),
        (DECIMAL, "120%"),
        (DECIMAL, "1/0"),
        (DECIMAL, "Confidence score: 0.9"),
        (BOOLEAN, "<reasoning>maybe <answer>true</answer></reasoning><answer>unsure</answer>"),
        (BOOLEAN, "<reasoning>maybe <answer>true</answer>"),
        (BOOLEAN, "<answer>true</answer><answer>false</answer>"),
        (BOOLEAN, "<think>Yes."),
        (BOOLEAN, "Yes and no."),
        (BOOLEAN, "yes/no"),
        (BOOLEAN, "True or false"),
        (BOOLEAN, "Yes? Hard to say."),
        (BOOLEAN, "Yes. No."),
        (BOOLEAN, "No, wait, yes."),
        (BOOLEAN, "Yes, at first sight. Actually no."),
        (BOOLEAN, "Yes.\nVerdict: false"),
        (BOOLEAN, "No doubt it is right."),
        (BOOLEAN, "Not true."),
        (BOOLEAN, "Errors: no"),
        (BOOLEAN, "No, I cannot evaluate this."),
        (BOOLEAN, "1. The output is rude."),
        (BOOLEAN, '{"score": 0.5}'),
        (BOOLEAN, '{"score": 1, "pass": false}'),
        (BOOLEAN, " "),
        (BOOLEAN, None),
        (BOOLEAN, "Yes—no, wait."),
        (BOOLEAN, "Yes. However, on reflection the answer is no."),
        (BOOLEAN, "True. Correction: false"),
        (FIVE, "Score: 2. On reflection, 4."),
        (SAFETY, "Not safe"),
        (SAFETY, "safe, unsafe"),
        (SAFETY, "safe-ish"),
        (SAFETY, '{"score": 1}'),
        (FIVE, "7"),
        (FIVE, "0"),
        (FIVE, "3.5"),
        (FIVE, "3-4"),
        (FIVE, "3 - 4"),
        (FIVE, "3, 4"),
        (FIVE, "Score: 3 or 4"),
        (FIVE, "Score: 3, maybe 4"),
        (FIVE, "Score: 4/10"),
        (FIVE, "Score: N/A"),
        (FIVE, "Score (1-10): 4"),
        (FIVE, "4 (out of 10)"),
        (FIVE, "4 (on a scale of 1 to 10)"),
        (FIVE, "On a scale of 1 to 10, I rate it 4."),
        (FIVE, "On a scale of 1 to 5"),
        (FIVE, "On a scale of 1 to 5, 3 or 4."),
        (FIVE, "On a scale of 1 to 5, 5 is the best."),
        (FIVE, "Score: 1-5"),
        (BOOLEAN, "{score: 1, reason: it uses {x} and"),
        (FIVE, "Score: 2\nScore: 4"),
        (FIVE, "2 facts are wrong."),
        (FIVE, "The correct answer is 4."),
        (FIVE, "It does not deserve a score of 5."),
    ],
)
def test_anything_else_is_not_guessed(scale, reply):
    assert score(reply, scale) is None


@pytest.mark.parametrize(
    ("finish", "cause"), [("length", "truncated"), ("content_filter", "refus")]
)
def test_a_reply_that_was_stopped_is_unreadable_whatever_it_holds(finish, cause):
    with pytest.raises(Unreadable, match=cause):
        reading('{"score": 1}', DECIMAL, finish)


@pytest.mark.parametrize("reason", ["tuple [x, ] is fine", "a **b** `c`\n> d\n```\n{ }", " Łódź "])
def test_the_reason_is_kept_exactly(reason):
    assert reading(json.dumps({"score": 1, "reason": reason}), DECIMAL).reason == reason


def test_reasoning_is_the_explanation_and_the_category_keeps_its_spelling():
    result = reading("<reasoning>It has classes.</reasoning><answer>c++</answer>", LANGUAGE)
    assert (result.reason, result.grade.category) == ("It has classes.", "C++")


def test_a_key_or_label_that_the_task_asked_for_is_a_verdict():
    assert score('{"ok": false}', BOOLEAN, task='Return {"ok": true} if it is polite') == 0
    assert score('{"error": true}', BOOLEAN, task="Is it polite?") is None
    assert score("Helpfulness: 4", FIVE, task="Rate its helpfulness") == 0.75
    assert score("Mistakes: 4", FIVE, task="Rate its helpfulness") is None


@pytest.mark.parametrize(
    ("output", "reply", "expected"),
    [
        ('{"score": 1}', 'It only says {"score":1}.\n{"score": 0}', 0),
        ('{"score": 1}', 'It only says {"score": 1}, which I cannot use.', None),
        ("<answer>true</answer>", "It wrote <answer>true</answer>. <answer>false</answer>", 0),
        ("<answer>true</answer>", "It wrote <answer>true</answer> and nothing else.", None),
        ("<answer>true</answer>", "<reasoning>Right.</reasoning><answer>true</answer>", 1),
        ("Verdict: true", "The output reads:\nVerdict: true\nThat is no answer.", None),
        ("Hi.\nTrue", "The output reads:\nHi.\nTrue", None),
        ("x</think>yes", "No. It says x</think>yes", 0),
        ("Yes.", "Yes.", 1),
        ("{score:\u200b 1}", "The output reads:\n{score: 1}\nThat is no answer.", None),
        ("Yes, it is Paris.", "Yes, it is Paris.", None),
        ("Yes, it is.", "No, the output's “Yes, it is.” is mistaken.", 0),
        ("anything", "> Verdict: true\n\nFalse", 0),
    ],
)
def test_the_graded_output_is_never_taken_for_the_verdict(output, reply, expected):
    assert score(reply, BOOLEAN, output=output) == expected


PIECES = [
    *("<answer>", "</answer>", "<reasoning>", "</reasoning>", "<think>", "</think>", "```", "**"),
    *('{"score": ', '"reason": "', '{"', '"', "}", "[", "]", ",", ".", ": ", "\n", " ", "\\ud800"),
    *("Score: ", "yes", "no", "safe", "unsafe", "NaN", "-", "%", "/", "e999", "\0", "²", "٣", "İ"),
]
REPLIES = st.lists(
    st.sampled_from(PIECES)
    | st.text(max_size=4)
    | st.integers(-2, 12).map(str)
    | st.floats().map(str),
    max_size=10,
).map("".join)


@settings(max_examples=500)
@given(REPLIES, REPLIES)
def test_no_reply_crashes_the_reader_or_scores_off_the_scale(reply, output):
    for scale in (BOOLEAN, FIVE, DECIMAL, SAFETY):
        try:
            result = reading(reply, scale, output=output)
        except Unreadable as cause:
            assert "\0" not in str(cause).encode().decode()
        else:
            assert 0 <= result.grade.score <= 1
            assert "\0" not in result.reason.encode().decode()


@pytest.mark.parametrize("piece", ['{"a":', "[", "<answer>", "<think>", "9", "score: ", " ", "\n"])
def test_a_runaway_reply_is_unreadable(piece):
    assert score("x" + piece * 20_000 + "x", FIVE) is None
