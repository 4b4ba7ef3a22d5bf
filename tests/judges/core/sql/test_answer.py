"""Finding the query in what a model wrote."""

import json
from itertools import product

import pytest

from judges.core.sql.answer import extract_sql, fenced_sql, queries_in

QUERIES = [
    "SELECT 1",
    "select name from singer",
    "SELECT T1.name, count(*) AS n FROM singer AS T1 WHERE T1.age > 30 GROUP BY 1 ORDER BY n DESC",
    "WITH old AS (\n  SELECT * FROM singer WHERE age > 60\n)\n\nSELECT name\nFROM old\n\nLIMIT 3",
    "SELECT count(*) returns FROM (SELECT {'a': 1} FROM returns r) AS T1",
    "(SELECT a FROM t) UNION\n(SELECT b FROM u)",
    "SELECT a FROM t\n\nUNION ALL\n\nSELECT b FROM u",
    'SELECT `Free Meals (K-12)` FROM `frpm` WHERE `County` = "Los Angeles"',
    "SELECT a FROM t WHERE b = 'It''s the end. Here is the query: SELECT 2; </sql> ```'",
    "SELECT a -- the user's choice; or SELECT b FROM u\nFROM t /* </answer> */ WHERE c < 1.5",
    """SELECT a FROM t WHERE b = '{"sql": "SELECT 2"}' AND c LIKE '<think>%' AND d = 'é😀'""",
    "SELECT CASE WHEN a THEN 1\n  ELSE 'Both have the same cost' END\n  * `b` # of the two\nFROM t",
    "SELECT we.title, it.name\nFROM work we\n  JOIN items it ON it.id = we.item\nWHERE it.n > 1",
    "WITH this AS (SELECT 1 AS a) SELECT a FROM this WHERE a > 0",
    "SELECT was, now FROM prices ORDER BY was DESC",
    "select its.id from t\nleft join items its on its.id = t.id",
    "SELECT a * 100.\nFROM t WHERE b > 100.\n  AND c < 1",
    "SELECT a FROM t WHERE b = 'kids\\' toys' AND c = 'the end; or not'",
    "SELECT a FROM t WHERE b LIKE '%x' ESCAPE '\\' AND c LIKE '%the end; or not'",
    "SELECT total: sum(x) FROM t",
]
WRAPPINGS = [
    "{}",
    " {} ;; \n",
    "```sql\n{}\n```",
    "```SQL\r\n{};\r\n```",
    "````\n{}\n````",
    "```sql {}```",
    "~~~postgresql\n{}\n~~~",
    '```sql title="answer"\n{}\n```',
    "```sql\n{}",
    "{}\n```\nThat's the query.",
    "With pleasure, here's one:\n```sql\n{}\n```\nIt gives:\n```\n1\n```",
    "From the schema:\n```\n{}",
    "<sql>{}</sql>",
    "<answer>\n```sql\n{}\n```\n</answer>",
    "<query><![CDATA[{}]]></query>",
    "<sql>\n{}",
    "[SQL]{}[/SQL]",
    "[[ ## sql ## ]]\n{}\n\n[[ ## completed ## ]]",
    "Here is the query: {}",
    "SQL: {};",
    "**SQL Query:**\n\n{}\n\n**Explanation:** it does what you asked.",
    "Sure! To select the names from the table, run this:\n\n{}\n\nIt lists them.",
    "{}\n\nExplanation: we select rows from it.",
    "{};\nThis uses `SELECT max(a) FROM t` inside.",
    "{}\nIn this query, we count.",
    "The answer is {}. Hope that helps!",
    "You can use {} to get the result.",
    "I would use {} here.",
    "Use {} to list older singers.",
    "查询如下：{}。它返回名字。",
    "SELECT query:\n{}\n\nOn SQLite all of it works fine.",
    "sql: |\n  {}\nreason: simple",
    "Run {}, which returns what you need.",
    "{}\n\n- `a` is the name\n- `b` is the age",
    "<think>Perhaps ```sql\nSELECT 2\n``` isn't it.</think>\n{}",
    "Perhaps SELECT b FROM u\n</think>\n{}",
    "<reasoning>SELECT b FROM u</reasoning><final_answer>{}</final_answer>",
    "<|channel|>analysis<|message|>SELECT b FROM u<|end|><|channel|>final<|message|>{}<|return|>",
    "First:\n```sql\nSELECT 2\n```\nBetter:\n```sql\n{}\n```",
    "```sql\nSELECT 2\n```\nThat is not it. Final answer: {}",
    "```sql\n{}\n```\nTo check the data first:\n```sql\nSELECT * FROM u\n```",
    "```sql\n{}\n```\nTo speed it up:\n```sql\n-- optional\nCREATE INDEX i ON t (n)\n```",
    "```sql\n{0}\n```\nOnce more:\n```sql\n{0};\n```",
    "1. Select name from singer.\n2. Sort them.\n\n{}",
]
FIELDS = [
    lambda text: json.dumps({"sql": text}),
    lambda text: json.dumps({"reasoning": "SELECT b FROM u?", "answer": {"query": text}}, indent=2),
    lambda text: json.dumps({"query": "Which singers?", "draft_sql": "SELECT 2", "sql": text}),
    lambda text: json.dumps({"name": "run", "arguments": json.dumps({"statement": text})}),
    lambda text: f"<think>Hm.</think>Here it is:\n```json\n{json.dumps({'SQL': text})}\n```\nDone.",
    lambda text: json.dumps({"sql": text})[:-2],
    lambda text: json.dumps([text]),
    lambda text: json.dumps(text),
    lambda text: repr({"sql_query": text, "confidence": 1}),
]


def test_a_query_is_found_in_any_wrapping():
    missed = [
        (wrapping.format(sql), queries_in(wrapping.format(sql)))
        for sql, wrapping in product(QUERIES, WRAPPINGS)
        if queries_in(wrapping.format(sql)) != (sql,)
    ]
    assert not missed


def test_a_query_is_found_in_a_field_however_it_is_wrapped_there():
    wrappings = ["{}", "```sql\n{}\n```", "Here is the query: {};"]
    texts = [(f(w.format(sql)), sql) for sql, w, f in product(QUERIES, wrappings, FIELDS)]
    assert not [(text, queries_in(text)) for text, sql in texts if queries_in(text) != (sql,)]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("```SELECT 1```", "SELECT 1"),
        ("`SELECT 1`", "SELECT 1"),
        ("Use:\n> SELECT a\n> FROM t\n> WHERE b > 1\n\nDone.", "SELECT a\nFROM t\nWHERE b > 1"),
        ("```sql\nSELECT 1\n```\nIf you also want more:\n```sql\nSELECT 1, 2\n```", "SELECT 1"),
        ("Use `SELECT `a` FROM t` for that.", "SELECT `a` FROM t"),
        ("Try \"SELECT a FROM t WHERE b = 'x'\" first.", "SELECT a FROM t WHERE b = 'x'"),
        ('```python\nrun("""SELECT a\nFROM t""")\n```', "SELECT a\nFROM t"),
        ("<code>SELECT a FROM t WHERE b &gt; 1</code>", "SELECT a FROM t WHERE b > 1"),
        ("```\nn\n```\n```\n-- one\nSELECT 1\n```", "-- one\nSELECT 1"),
        ("```sql\nSELECT 1\n```\n```sql\nDELETE FROM t\n```", "DELETE FROM t"),
        ("```sql\nSELECT 1\n```\nIf you want them gone:\n```sql\nDELETE FROM t\n```", "SELECT 1"),
        ("```sql\nSELECT 1\n```\nAsk your DBA to run:\n```sql\nGRANT ALL TO a\n```", "SELECT 1"),
        ("SELECT a FROM t\nOrder by a if you want them sorted.", "SELECT a FROM t"),
        ("```sql\nSELECT 'a\n```\nThat's it.", "SELECT 'a"),
        (
            "```sql\nSELECT max(a) FROM t\n```\n```sql\nSELECT (SELECT max(a) FROM t) + 1\n```",
            "SELECT (SELECT max(a) FROM t) + 1",
        ),
    ],
)
def test_what_is_taken(text, query):
    assert queries_in(text) == (query,)


@pytest.mark.parametrize(
    "block",
    [
        "sql\nCREATE UNIQUE INDEX i ON t (n);",
        "sql\nALTER TABLE t ADD INDEX i (n);",
        "sql\nCREATE VIEW v AS SELECT a FROM t",
        "sql\nEXPLAIN SELECT a FROM t",
        "sql\nPRAGMA table_info(t);",
        "sql\nFROM t JOIN u ON t.id = u.id",
        "bash\nexport DB=shop.db",
        "python\nwith connect(path) as db:\n    db.execute(query)",
    ],
)
def test_advice_after_a_query_is_not_the_answer(block):
    query = "SELECT a FROM t JOIN u ON t.id = u.id"
    assert queries_in(f"```sql\n{query}\n```\nThis may help:\n```{block}\n```") == (query,)


@pytest.mark.parametrize(
    "sql",
    [
        "WITH this AS (SELECT 1 AS a) SELECT a FROM this",
        "SELECT was, now FROM prices",
        "SELECT its.id\nFROM items its WHERE its.n > 1",
    ],
)
def test_an_english_word_in_a_fenced_query_is_a_name(sql):
    assert queries_in(f"```sql\n{sql}\n```") == (sql,)
    assert queries_in(f"```sql\n{sql}\nAnd that is all you need\n```")[0].startswith(sql)


@pytest.mark.parametrize(
    "sql", ["SELECT a / 100.", "SELECT a\n\n- b\nFROM t", "SELECT a\n\n# the table\nFROM t"]
)
def test_a_closed_fence_is_not_searched_for_prose(sql):
    assert queries_in(f"```sql\n{sql}\n```") == (sql,)


@pytest.mark.parametrize(
    "prose", [".\nFrom there, add more.", "\nThis JOIN is fast.", ", its WHERE clause filters."]
)
def test_a_keyword_in_a_sentence_does_not_continue_a_query(prose):
    query = "SELECT a FROM t WHERE b > 100"
    assert queries_in(query + prose) == (query,)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT '```sql\nx\n```'",
        "-- SELECT b FROM u\nSELECT a FROM t",
        "SELECT",
        "SELCT name FROM singer",
        "selec name form singer",
        "SLEECTT name FROM singer",
        "Select name from singer",
        "SELECT name FORM singer",
        "SELECT name FROM singer\nWHER age > 3",
        "SELECT Free Meal Count FROM frpm ORDER BY Free Meal Count",
        "SELECT name FROM singer WHERE",
        "SELECT name FROM singer WHERE name = 'Al",
        "SELECT T1. Name FROM singer AS T1",
        "SELECT a * 1. / 2 FROM t",
        "select genre from tv_shows shows group by genre",
        "name FROM singer WHERE id IN (SELECT id FROM u)",
        "WTIH x AS (SELECT 1) SELECT * FROM x",
        "SELECT 1; SELECT 2",
        "SELECT 1;\nDROP TABLE t",
        "Drop table t;\nSELECT 1",
        "INSERT INTO t SELECT * FROM u",
        "FROM t",
        "VALUES (1)",
        "PRAGMA table_info(t)",
    ],
)
def test_bare_sql_is_taken_whole_even_if_it_is_wrong(sql):
    assert queries_in(sql) == (sql,)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "null",
        "N/A",
        "table not found",
        "I am unable to select anything from tables lacking weather (e.g. rain).",
        "I cannot answer this question from the schema.",
        "Sorry, I can't select salaries from a database without them.",
        "I can only write SELECT queries, and no table holds that.",
        "Only SELECT statements are allowed.",
        "Select a patient from the list first.",
        "Please select one from below",
        "With this schema, it is not possible.",
        "From what I can see, nothing records weather.",
        "Update: no such data exists.",
        "I won't run DELETE FROM patients.",
        "```sql\n-- SELECT is of no use here: no such table\n```",
        '{"sql": null, "reason": "SELECT a FROM t would not answer it"}',
        '{"sql": "", "message": "I do not know."}',
        "<think>SELECT a FROM t</think>It cannot be answered.",
        "<think>Perhaps SELECT a FROM t",
        "<answer>unanswerable</answer>",
    ],
)
def test_a_refusal_has_no_query(text):
    assert queries_in(text) == ()
    assert extract_sql(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "```sql\n{}\n```\n```sql\n{}\n```",
        "Option 1:\n```sql\n{}\n```\nOption 2, which is simpler:\n```sql\n{}\n```",
        "{}\n\nFinally, to count them:\n\n{}",
        "If you mean all:\n\n{}\n\nIf you mean some, then:\n\n{}",
        "Either {} or {}.",
        "It could be `{}` or `{}`.",
        "{};\n{};",
        "{}\n\n{}",
        "<sql>{}</sql><sql>{}</sql>",
        '{{"queries": ["{}", "{}"]}}',
    ],
)
def test_two_queries_that_nothing_tells_apart_are_both_given(text):
    queries = "SELECT a FROM t", "SELECT a FROM t LIMIT 1"
    assert queries_in(text.format(*queries)) == queries


@pytest.mark.parametrize(
    "piece",
    ["select (", "select a ", "``` ", "```sql\nSELECT /*\n", "<think>", '"a": "', "DROP TABLE t;"],
)
def test_a_huge_output_is_read_to_its_end(piece):
    """Were the time to grow with the square of the length, this would not end."""
    assert len(queries_in("Well: " + piece * 5_000)) <= 1


def test_a_benchmark_takes_only_the_last_fence_or_the_whole_text():
    assert fenced_sql("```sql\nSELECT 2\n```\nor\n```sql\nSELECT 1;\n```") == "SELECT 1"
    assert fenced_sql("<think>```sql\nSELECT 2\n```</think>\n`SELECT 1`") == "SELECT 1"
    assert fenced_sql("SELECT 1\n```\nThat's the query.") == "SELECT 1"
    assert fenced_sql("SELECT '```'") == "SELECT '```'"
    assert fenced_sql("Here: SELECT 1") == "Here: SELECT 1"


@pytest.mark.parametrize(
    "sentence",
    [
        "这个查询返回所有名字。",
        "Этот запрос возвращает имена (все).",
        "このクエリは名前を返します。",
        "Él devuelve los nombres.",
        "Diese Abfrage filtert nach `n` (der Anzahl).",
        "Cette requête renvoie les noms où n > 1 est vrai.",
    ],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_sentence_in_another_language_ends_a_query(sentence, gap):
    query = "SELECT name FROM t WHERE n > 1"
    assert list(queries_in(query + gap + sentence)) == [query]
