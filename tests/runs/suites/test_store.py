import pytest

from judges.core.errors import BadInput
from runs.execution.request import RunRequest
from runs.suites import editing
from runs.suites.models import Case, Database, Suite
from runs.suites.sampling import choose
from runs.suites.store import find_or_import_suite, import_suite, store_cases

pytestmark = pytest.mark.django_db

TWO = "id,input,expected\na,One?,1\nb,Two?,2\n"


def fields(version, *names):
    return list(version.ordered_cases().values_list(*names, flat=len(names) == 1))


def test_the_same_file_again_is_the_same_version(write):
    first = import_suite(write("quiz.csv", TWO))
    assert import_suite(write("quiz.csv", TWO)) == first
    assert import_suite(write("elsewhere/copy.tsv", TWO.replace(",", "\t"))) == first
    assert (first.head.name, first.size, Case.objects.count()) == ("quiz", 2, 2)


def test_an_edited_file_is_a_new_version_and_the_old_one_stays(write):
    first = import_suite(write("quiz.csv", TWO))
    second = import_suite(write("quiz.csv", TWO.replace("2\n", "two\n")))
    assert (second.head, second.number) == (first.head, 2)
    assert fields(first, "expected") == ["1", "2"]
    assert fields(first, "digest")[0] == fields(second, "digest")[0]
    assert fields(first, "digest")[1] != fields(second, "digest")[1]
    assert import_suite(write("quiz.csv", TWO)) == first == find_or_import_suite("quiz")


def test_different_files_that_share_a_stem_are_different_suites(write):
    versions = [
        import_suite(write("spider/dev.csv", TWO)),
        import_suite(write("bird/dev.csv", "input\nWhy?\n")),
        import_suite(write("bird/dev.tsv", "input\nHow?\n"), uploaded=True),
        import_suite(write("bird/dev.tsv", "input\nWho?\n"), uploaded=True),
    ]
    assert [version.head.name for version in versions] == ["dev", "bird-dev", "dev-2", "dev-3"]


def test_the_same_questions_with_other_outputs_join_one_suite(write):
    first = import_suite(write("model-a.csv", "input,output\nOne?,1\n"))
    second = import_suite(write("model-b.csv", "input,output\nOne?,uno\n"))
    assert first.head == second.head
    assert (fields(first, "output"), fields(second, "output")) == (["1"], ["uno"])


def test_an_error_stores_nothing(write):
    script = write("shop.sql", "CREATE TABLE t (a INT);")
    with pytest.raises(BadInput, match="line 1203"):
        import_suite(write("a.csv", "input,n\n" + "q,1\n" * 1201 + "q,1,2\n"), database=script)
    with pytest.raises(BadInput, match="no SQL dialect 'sqlight'"):
        import_suite(write("a.csv", TWO), database=script, dialect="sqlight")
    assert not (Suite.objects.exists() or Case.objects.exists() or Database.objects.exists())


def test_a_stored_suite_can_be_given_a_database(write):
    text = store_cases("quiz", [{"input": "q", "expected": "SELECT 1; SELECT 2"}])
    sql = find_or_import_suite("quiz", database=write("shop.sql", "CREATE TABLE t (a INT);"))
    assert (text.is_sql, sql.is_sql, sql.head) == (False, True, text.head)
    assert fields(sql, "expected") == [["SELECT 1", "SELECT 2"]]
    assert find_or_import_suite("quiz", dialect="PostgreSQL").database == sql.database
    with pytest.raises(BadInput, match="neither a file nor the name of a stored suite"):
        find_or_import_suite("quizz")


def test_a_new_version_can_inherit_the_database(write):
    first = import_suite(write("quiz.csv", TWO), dialect="sqlite")
    path = write("next.csv", "input,expected\nq,SELECT 1; SELECT 2\n")
    second = import_suite(path, name="quiz", inherit=True)
    assert (second.head, second.dialect) == (first.head, "sqlite")
    assert fields(second, "expected") == [["SELECT 1", "SELECT 2"]]
    assert import_suite(path, name="quiz", dialect="sqlite") == second


def test_a_sample_is_seeded_nested_and_kept_across_versions():
    version = store_cases("many", [{"input": f"q{n}"} for n in range(200)])

    def keys(version, **options):
        return [Case.objects.get(pk=pk).key for pk in choose(version, **options)]

    ten = keys(version, sample=10, seed=1)
    assert len(ten) == 10
    assert ten == sorted(ten, key=int) != keys(version, sample=10, seed=2)
    assert set(ten) < set(keys(version, sample=20, seed=1))
    assert keys(editing.edit_case(version.head, "5", {"input": "x"}), sample=10, seed=1) == ten
    assert keys(version, limit=3) == keys(version, limit=3, sample=9) == ["1", "2", "3"]
    with pytest.raises(BadInput, match="at least 1"):
        RunRequest(version, sample=0)


def test_edits_make_versions_and_leave_the_old_ones(write):
    first = import_suite(write("quiz.csv", TWO), dialect="sqlite")
    suite = first.head
    editing.edit_case(suite, "a", {"expected": ["1", "one"]})
    editing.add_cases(suite, [{"input": "Three?", "topic": "sums"}])
    last = editing.remove_case(suite, "b")
    assert fields(last, "key", "expected") == [("a", ["1", "one"]), ("3", None)]
    assert (last.number, last.dialect, last.metadata_fields) == (4, "sqlite", ["topic"])
    assert fields(first, "key", "expected") == [("a", "1"), ("b", "2")]
    with pytest.raises(BadInput, match="already has a case with the id 'a'"):
        editing.add_cases(suite, [{"id": "a", "input": "Again?"}])


def test_an_edit_of_a_case_that_changed_meanwhile_is_refused(write):
    version = import_suite(write("quiz.csv", TWO))
    seen = {key: editing.draft_of(version.cases.get(key=key)).stamp for key in "ab"}
    editing.edit_case(version.head, "a", {"expected": "one"}, seen=seen["a"])
    last = editing.edit_case(version.head, "b", {"expected": "two"}, seen=seen["b"])
    assert fields(last, "expected") == ["one", "two"]
    with pytest.raises(BadInput, match="Someone changed case a"):
        editing.edit_case(version.head, "a", {"expected": "uno"}, seen=seen["a"])


def test_a_column_of_gold_sql_makes_a_sql_suite():
    text = store_cases("s", [{"input": "q", "expected": "SELECT 1"}])
    sql = store_cases("s", [{"input": "q", "gold_sql": "SELECT 1"}])
    assert (text.is_sql, sql.is_sql, sql.dialect) == (False, True, "")
    assert find_or_import_suite("s") == sql
    assert not store_cases("t", [{"input": "q", "gold_query": "red shoes"}]).is_sql
