import asyncio

from judges.core.attempt import Attempt
from judges.core.scorers.criteria import Criteria
from judges.core.scorers.matching import Exact


def test_text_judges_do_not_take_a_refusal_for_an_answer_to_match():
    attempt = Attempt("Why?", '{"kind":"refusal"}', {"kind": "refusal"})
    assert not asyncio.run(Exact().assess(attempt, None)).decided
    asked = Criteria(criteria="It is right.").messages(attempt)[1]["content"]
    assert "a refusal is the right answer" in asked
