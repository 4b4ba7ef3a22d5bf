import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from judges.core.errors import BadInput
from runs.suites.export import write_suite
from runs.suites.store import drafts_of, import_suite, store_cases
from runs.suites.writers import FORMATS

pytestmark = pytest.mark.django_db

AWKWARD = [
    {"id": "007", "input": 'a, "b"\r\nc', "expected": ["a || b", "c"], "output": "=1+1"},
    {"id": "-1", "input": " =A1 ", "expected": '["not", "a list"]', "output": "", "Topic": "'=x"},
    {"input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]},
    {"input": "\x1b[0m _x0041_ \x85\u2028", "expected": {"rows": [[1, 2.5, 1e30, None, "1"]]}},
    {"input": "<r>a</t></r>", "expected": "<r><f>1</f></r>", "output": "{=1+1}"},
    {"input": "no", "expected": {"kind": "gold_query", "sql": "SELECT 1"}, "database": "shop"},
    {"input": "1.10", "context": "\tx", "n": 3, "ok": True, "metadata": {"answer": {"a": [1]}}},
    {"id": "id", "input": "input", "expected": "null", "metadata": {"metadata": "{'a': 1}"}},
]


def round_trip(rows, path):
    version = store_cases("suite", rows)
    write_suite(version, path)
    again = import_suite(path)
    assert list(drafts_of(again)) == list(drafts_of(version))
    assert again == version


@pytest.mark.parametrize("format", FORMATS)
def test_a_suite_exported_and_imported_is_the_same_suite(tmp_path, format):
    round_trip(AWKWARD, tmp_path / f"out.{format}")


texts = st.text(st.sampled_from("ab1 ,;|\t\r\n\"'=-@[]{}:#\\é😊\x07\ufeff"), max_size=8)
cases = st.fixed_dictionaries(
    {"input": texts.filter(str.strip)},
    optional={
        "expected": texts | st.lists(texts, max_size=2),
        "output": texts,
        "context": texts,
        "note": texts | st.integers() | st.floats(),
        "metadata": st.dictionaries(texts, texts, max_size=2),
    },
)


@pytest.mark.parametrize("format", ["csv", "tsv", "yaml", "xlsx"])
@settings(max_examples=15, phases=[Phase.generate])
@given(rows=st.lists(cases, min_size=1, max_size=6))
def test_so_is_any_suite(tmp_path_factory, format, rows):
    round_trip(rows, tmp_path_factory.mktemp("trip") / f"out.{format}")


def test_text_too_long_for_a_spreadsheet_is_refused_and_the_old_file_kept(write):
    path = write("out.xlsx", "old")
    with pytest.raises(BadInput, match="Row 2 has more text than"):
        write_suite(store_cases("long", [{"input": "x" * 40_000}]), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
