"""The numbers in a SQL assistant's prose: sentence by sentence, at random, and under `sql`."""

import random

import pytest

from judges.core import registry
from judges.core.attempt import Attempt, SqlTarget
from judges.core.judge import Services
from judges.core.output import Output
from judges.core.policy import settled
from judges.core.recorded import recorded_from
from judges.core.sql.jobs import CheckNumbers
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.numbers.stated import prose_of
from judges.core.sql.verdicts.numbers import by_numbers
from tests.support.sql import resolved, said, script_file

PASS, FAIL, OPEN = "pass", "fail", "inconclusive"
COUNT = "How many customers do we have?", "SELECT count(*) AS n FROM customers"
BIG = "How many customers placed more than 5 orders?", "SELECT count(*) FROM c WHERE orders > 5"
REVENUE = "What was our revenue?", "SELECT sum(amount) AS revenue FROM orders"
RATE = "What share of customers churned?", "SELECT avg(churned) FROM customers"
SPENT = "Which customers spent most?", "SELECT name, spent FROM customers ORDER BY 2 DESC"
NAMES = "Which customers placed orders?", "SELECT name FROM customers WHERE has_orders"
WAIT = "How long is the mean wait?", "SELECT avg(minutes) FROM calls"
WHEN = "When did we sell most?", "SELECT period FROM sales ORDER BY n DESC LIMIT 1"
ANY = "Are there any orders?", "SELECT EXISTS (SELECT 1 FROM orders)"
ANY_AS_1 = ANY[0], "SELECT CASE WHEN count(*) > 0 THEN 1 ELSE 0 END FROM orders"
WARMTH = "What is the mean temperature?", "SELECT avg(temperature) FROM days"
PEOPLE = [{"name": n, "spent": v} for n, v in (("Alice", 3170), ("Bob", 2040), ("Cy", 590))]


def checked(asked, rows, text):
    question, query = asked
    rows = recorded_from(rows if isinstance(rows, list) else [rows])
    prose = prose_of(Output(text, output_sql=query))
    job = CheckNumbers(SqlTarget(), None, query, DEFAULT_LIMITS, prose, question, output_rows=rows)
    return by_numbers(job, None)


SENTENCES = [
    (COUNT, 100, FAIL, ["We have 4,512 customers", "**4512**", "There are 101.", "7",
                        "We have 4,512 clients.", "We have about 4.5k customers, up a lot.",
                        "We have five customers.", "We have 1,000 customers.",
                        "We have over 4,000 customers.", "We have 2019 customers.",
                        "Wir haben 4.512 Kunden.", "As of 3 May 2024 we have `4512` customers.",
                        '{"answer": "We have 4,512 customers"}', "| n |\n|---|\n| 4512 |"]),
    (COUNT, 100, PASS, ["We have 100 customers.", "We have one hundred customers.", "Over 90.",
                        "1. Join the 3 tables.\n2. Count.\n\nWe had 100 on 2024-05-03 at 14:30.",
                        "In Q3 2023 we had 100 customers [1], see https://x.test/77.",
                        "This returns one row. It would give 0 if the table were empty.",
                        "For example, 42.", "Example output:\n\n| n |\n| 42 |", "100, not 4,512.",
                        '{"text": "Here it is", "confidence": 0.95}', "Between 90 and 110.",
                        "<think>Maybe 4,512.</think>We have 100.", "Add `LIMIT 10` to see some."]),
    (COUNT, 100, OPEN, ["We have 100 customers in 14 countries.", "That is 12% of the market.",
                        "We have 60 customers in Europe and 40 customers in Asia.",
                        "Our 45 stores serve them.", "Active means ordering within 90 days."]),
    (COUNT, 4512, PASS, ["about 4.5k", "4.512 Kunden", "4\u202f512 clients", "4'512", "4,500",
                         "roughly 5,000", "four thousand five hundred and twelve",
                         "共有4512位客户"]),
    (COUNT, 4512, OPEN, ["We have 5,000 customers.", "We have about 3,900 customers."]),
    (COUNT, [{"n": 100}], FAIL, ["We have 1 customer."]),
    (COUNT, 100, PASS, ["There are two things to note. There are no ties. It is O(1)."]),
    (COUNT, 100, OPEN, ["There are 3 caveats.", "We have no customers."]),
    (COUNT, 0, PASS, ["We have no customers."]),
    (COUNT, 4, FAIL, ["We have 4,000 customers."]),
    (COUNT, "4,512", PASS, ["We have 4512 customers."]),
    (COUNT, [[None]], FAIL, ["We have 4,512 customers."]),
    (BIG, 12, PASS, ["12 customers placed more than 5 orders."]),
    (BIG, 12, OPEN, ["There are 5 customers with more than 5 orders."]),
    (REVENUE, 1234567.891, PASS, ["$1.2 million", "1.234.567,89 €", "USD1.23M", "₹12,34,568",
                                  "1,2 Mio. Euro", "123万", "1.23e6"]),
    (REVENUE, 1234567.891, FAIL, ["Revenue was $2.1 million.", "We made €1,234,999.00 in 2023."]),
    (REVENUE, 1234567.891, OPEN, ["Revenue was $12,345.68.", "Revenue was -$1,234,568."]),
    (REVENUE, -500, PASS, ["A loss of $500.", "It was -$500."]),
    (REVENUE, -500, OPEN, ["We made $500."]),
    (RATE, 0.1234, PASS, ["12%", "12.3 percent", "12,34 %", "12% left and the other 88% stayed."]),
    (RATE, 0.1234, FAIL, ["34% of customers churned.", "It is under 5%."]),
    (RATE, 0.1234, OPEN, ["I averaged the 250 customers."]),
    (WAIT, 150, OPEN, ["The wait is 2 hours 30 minutes.", "It is 2.5 hours."]),
    (WAIT, 150, FAIL, ["The wait is 95 minutes."]),
    (WHEN, 2022, FAIL, ["The best year was 2019."]),
    (WHEN, "2024-03-06", PASS, ["On March 6, 2024.", "1. March 6, 2024", "6/3/2024",
                                "In March 2024."]),
    (WHEN, "2024-03-06", OPEN, ["On 5 March 2024."]),
    (SPENT, PEOPLE, PASS, ["The 3 customers spent $5,800 in total.",
                           "1. Alice: 3,170\n2. Bob: 2,040",
                           "Alice spent 1,130 more than Bob.", "Alice accounts for 55% of it.",
                           "Alice and Bob spent 5,210 together."]),
    (SPENT, PEOPLE, FAIL, ["Alice spent $3,710 and Bob $2,040.", "| Alice | 3170 |\n| Cy | 950 |",
                           "They spent a total of $8,500.", "There are 47 customers."]),
    (SPENT, PEOPLE, OPEN, ["Alice spent 2,040, and Bob spent 3,170.", "Alice (ID 4217) leads.",
                           "Alice leads with 3,170, out of 1,250 customers."]),
    (NAMES, ["Alice", "Bob"], OPEN, ["They placed 42 orders."]),
    (NAMES, [], FAIL, ["I found 42 customers."]),
    (NAMES, ["Alice,Bob,Cy"], OPEN, ["There are 3 customers: Alice, Bob and Cy."]),
    (COUNT, 100, OPEN, ["Confidence: 0.9", "Tokens used: 350"]),
    (WAIT, 135, OPEN, ["The wait is 2 hours and 15 minutes.", "It is 2h 15m."]),
    (COUNT, [{"orders": 120, "customers": 45}], PASS, ["120 orders from 45 customers."]),
    (COUNT, [{"orders": 120, "customers": 45}], OPEN, ["45 orders from 120 customers."]),
    (ANY, 1, OPEN, ["Yes, there are 14 orders."]),
    (ANY_AS_1, 1, OPEN, ["Yes, there are 14 orders."]),
    (ANY, 1, PASS, ["It returns 1."]),
    (WARMTH, 20, OPEN, ["The mean temperature is 68 °F.", "It is 68°F."]),
    (WARMTH, 20, FAIL, ["The mean temperature is 31 °C."]),
]  # fmt: skip


def test_sentences():
    wrong = [
        (text, verdict, outcome.verdict.value, outcome.explanation)
        for asked, rows, verdict, texts in SENTENCES
        for text in texts
        if (outcome := checked(asked, rows, text)).verdict != verdict
    ]
    assert not wrong, "\n".join(map(str, wrong))


def written(rng, value):
    """The value as someone might truthfully write it."""
    text = f"{value:,.{rng.choice([0, 1, 2]) if value % 1 else 0}f}"
    for size, names in ((1e6, ["M", " million"]), (1e3, ["k", " thousand"])):
        if value > size and rng.random() < 0.3:
            text = f"{value / size:.{rng.randint(1, 2)}f}{rng.choice(names)}"
            break
    marks = rng.choice([",.", ".,", " ,", "\u202f,", "'."])
    return rng.choice(["", "", "about ", "~"]) + text.translate(str.maketrans(",.", marks))


def test_a_truthful_number_passes_and_a_false_one_does_not():
    rng, failed = random.Random(7), 0
    for _ in range(1_500):
        value = round(10 ** rng.uniform(1.5, 8), rng.choice([0, 2]))
        frame = rng.choice(["Revenue was {} in 2023.", "1. On 4 May it came to {}.", "**{}**"])
        true = frame.format(written(rng, value))
        outcome = checked(REVENUE, value, true)
        assert outcome.verdict == PASS, (value, true)
        for number in outcome.evidence["numbers"]:
            assert true[number["start"] : number["end"]] == number["text"]
        false = frame.format(written(rng, value * rng.uniform(1.6, 6)))
        verdict = checked(REVENUE, value, false).verdict
        assert verdict != PASS, (value, false)
        failed += verdict == FAIL
    assert failed > 1_400


def test_what_follows_from_the_rows_never_fails():
    rng = random.Random(8)
    for _ in range(150):
        values = [rng.randint(20, 90_000) for _ in range(rng.randint(2, 60))]
        names = (f"Name{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(len(values)))
        rows = [{"name": name, "spent": v} for name, v in zip(names, values, strict=True)]
        (a, x), (b, y) = (row.values() for row in rng.sample(rows, 2))
        claims = [
            f"{a} spent ${written(rng, x)}.",
            f"{a} and {b} are {written(rng, abs(x - y))} apart.",
            f"{a} is {100 * x / sum(values):.1f}% of spending.",
            f"The total is ${written(rng, sum(values))}.",
            f"A typical customer spent ${written(rng, sum(values) / len(values))}.",
            f"We have {len(values)} customers.",
        ]
        text = " ".join(rng.sample(claims, 3))
        assert checked(SPENT, rows, text).verdict != FAIL, (rows, text)


def test_no_text_breaks_it():
    rng = random.Random(9)
    pieces = [*"0159.,-e%$k `'\n|:", " million", "one ", "May ", "٣", "9" * 45, "ſix", "İ", " days"]
    for _ in range(1_500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 14)))
        checked(SPENT, rng.choice([PEOPLE, 0, [], [[text, 1e300]]]), text)
    assert "unchecked-numbers" in checked(COUNT, 1, "1 and " * 1_001).flags


ALL = "SELECT count(*) FROM t"


@pytest.fixture
def judge(court, four_rows):
    def judge(name, output, gold=ALL, target=four_rows, policy=None):
        attempt = Attempt("How many customers?", output.text, gold, target=target, answer=output)
        services = Services(court.sandbox, None, policy=policy or {})
        return court.wait(registry.build(resolved(name)).judge(attempt, services))

    return judge


def test_the_default_judge_fails_wrong_numbers_beside_a_right_query(judge, tmp_path):
    wrong, right = (Output(f"We have {n} customers", output_sql=ALL) for n in ("4,512", 4))
    fenced = Output(f"We have 4,512 customers.\n```sql\n{ALL}\n```")
    for output in (wrong, fenced):
        assert (
            said(judge("sql", output))
            == said(judge("sql-numbers", output, None))
            == "fail wrong-numbers"
        )
    assert judge("sql", wrong).explanation.startswith(
        "The output says 4,512, but its query returns 4."
    )
    assert (said(judge("sql", right)), judge("sql", right).basis) == ("pass", "proven")
    assert said(judge("spider", fenced)) == said(judge("bird", wrong)) == "pass"
    unsure = Output("We have 4 customers in 31 towns.", output_sql=ALL)
    assert said(judge("sql", unsure)) == "inconclusive unchecked-numbers"
    recorded = Output("We have 4,512 customers", output_rows=[[4]])
    assert said(judge("sql", recorded, {"rows": [[4]]}, None)) == "fail wrong-numbers"
    schema = script_file(tmp_path / "t.sql", "CREATE TABLE t (n INT)", "sqlite", role="schema")
    assert said(judge("sql", wrong, target=schema)) == "pass"
    for bare in (f"-- 77 customers\n{ALL} LIMIT 50;\n-- 88 customers", f"{ALL}; AND n = 500;"):
        assert "sql-numbers" not in [step.step for step in judge("sql", Output(bare)).trail]


def test_a_result_that_moves_with_the_clock_fails_no_number(judge):
    query = f"{ALL} WHERE date('now') > '2000'"
    outcome = judge("sql-numbers", Output("We have 4,512 customers", output_sql=query))
    assert (said(outcome), outcome.reusable) == ("inconclusive unchecked-numbers", False)


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [("We have 4,512 customers.", [FAIL, FAIL, FAIL]), ("4, in 31 towns.", [OPEN, FAIL, OPEN])],
)
def test_no_policy_passes_them(judge, text, verdicts):
    output = Output(text, output_sql="SELECT count(*), 'all' FROM t")
    policies = [{"extra-columns": "accept"}, {"extra-columns": "reject"}, {}]
    for scored_under in policies:
        outcome = judge("sql", output, policy=scored_under)
        assert outcome.verdict == verdicts[policies.index(scored_under)]
        for policy, verdict in zip(policies, verdicts, strict=True):
            outcome = settled(outcome, policy, ["sql-execute"])
            assert outcome.verdict == verdict
