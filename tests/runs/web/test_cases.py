import pytest

from runs.suites.store import drafts_of, store_cases

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


@pytest.fixture
def suite(db):
    rows = [
        {"id": "a/1?", "input": "One\ntwo ", "expected": ["x\r\ny", "z"], "level": 1},
        {"id": "chat", "input": CHAT, "expected": {"rows": [[1.5]]}},
        *({"id": f"n{n}", "input": f"Number {n}"} for n in range(60)),
    ]
    return store_cases("quiz", rows).head


def submit(client, suite, key, **changes):
    """Send the form back as a browser would, with these fields changed."""
    address, query = f"/suites/{suite.pk}/case/", {"id": key}
    form = client.get(address, query).context["form"]
    typed = {
        field.name: field.value().replace("\r\n", "\n").replace("\n", "\r\n") for field in form
    }
    response = client.post(address, typed | changes, query_params=query)
    suite.refresh_from_db()
    return response


def test_search_ignores_letter_case_in_any_alphabet(client_of, viewer, db):
    rows = [{"input": "Где?"}, {"input": "b", "expected": 'Łódź "city"'}, {"input": "c"}]
    address = f"/suites/{store_cases('quiz', rows).head_id}/cases/"
    for text, key in (("где", "1"), ('ŁÓDŹ "', "2")):
        found = client_of(viewer).get(address, {"q": text}).context["cases"]
        assert [row["case"].key for row in found] == [key]


def test_cases_are_paged_and_searched(client_of, viewer, suite, django_assert_max_num_queries):
    client, address = client_of(viewer), f"/suites/{suite.pk}/cases/"
    with django_assert_max_num_queries(5):
        page = client.get(address).context["page"]
    assert (len(page.rows), len(client.get(address + page.next).context["page"].rows)) == (30, 30)
    [row] = client.get(address, {"q": "ONE"}).context["cases"]
    assert "readonly" in client.get(row["url"]).text


@pytest.mark.parametrize("key", ["a/1?", "chat"])
def test_saving_an_untouched_case_changes_nothing(client_of, editor, suite, key):
    assert submit(client_of(editor), suite, key).status_code == 302
    assert suite.versions.count() == 1


def test_an_edit_makes_a_version_and_keeps_what_was_not_touched(client_of, editor, suite):
    submit(client_of(editor), suite, "a/1?", **{"answer-1": "", "answer-2": "new\r\nline"})
    case = next(drafts_of(suite.current))
    assert (case.input, case.expected) == ("One\ntwo ", ["x\r\ny", "new\nline"])
    assert (case.metadata, suite.current.number, suite.current.author) == ({"level": 1}, 2, editor)


def test_a_case_can_be_made_to_expect_a_refusal_and_an_answer_again(client_of, editor, suite):
    client = client_of(editor)

    def expected_after(**changes):
        submit(client, suite, "a/1?", **changes)
        return next(drafts_of(suite.current)).expected

    assert expected_after(refusal="yes") == {"kind": "refusal"}
    assert "A refusal" in client.get(f"/suites/{suite.pk}/cases/").text
    assert expected_after(context="Kept.") == {"kind": "refusal"}
    assert "not both" in submit(client, suite, "a/1?", **{"answer-0": "x"}).text
    assert expected_after(refusal="", **{"answer-0": "x"}) == "x"


def test_a_case_is_added_and_removed(client_of, editor, suite):
    client = client_of(editor)
    submit(client, suite, "", input="New?", **{"answer-0": "Yes"})
    assert suite.current.cases.get(key="63").expected == "Yes"
    submit(client, suite, "chat", remove="")
    assert (suite.current.size, suite.current.cases.filter(key="chat").exists()) == (62, False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": "{"}, "not valid JSON"),
        ({"input": " "}, "the input is empty"),
        ({"input": "x", "seen": "stale"}, "Someone changed case"),
    ],
)
def test_a_bad_edit_says_why(client_of, editor, suite, changes, message):
    assert message in submit(client_of(editor), suite, "n1", **changes).text
    assert suite.versions.count() == 1
