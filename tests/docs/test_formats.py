import re
from pathlib import Path

from runs.suites import limits
from runs.suites.cases import open_cases, read_cases
from runs.suites.columns import HEADERS

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()


def test_every_header_and_limit_is_stated():
    assert [header for header in HEADERS if f"`{header}`" not in PAGE] == []
    stated = PAGE.partition("## Limits")[2]
    for name, most in vars(limits).items():
        if name.isupper() and name != "MEGABYTE":
            assert (limits.megabytes(most) if "BYTES" in name else f"{most:,}") in stated


def test_the_example_of_json_cells_reads_as_described(tmp_path):
    example = re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1]
    (path := tmp_path / "example.csv").write_text(example)
    cases = read_cases(open_cases(path))
    assert [case.expected for case in cases] == [["Paris", "City of Paris"], '["word"]']
