import json

import pytest

from runs.suites.store import import_suite, store_cases
from tests.support.runs import make_run


@pytest.fixture
def client(client_of, viewer):
    return client_of(viewer)


def test_results_stream_under_the_pages_filter(client):
    run = make_run("pfpf", name='a/b "c"\r\n')
    response = client.get(f"/runs/{run.pk}/export.json", {"verdict": "fail"})
    assert response.streaming
    assert [record["id"] for record in json.loads(response.getvalue())] == ["2", "4"]
    assert response["Content-Disposition"] == f'attachment; filename="run-{run.pk}-a-b-c.json"'
    assert client.get(f"/runs/{run.pk}/export.exe").status_code == 404


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_downloaded_suite_is_the_same_suite(client, tmp_path, format):
    version = store_cases("quiz", [{"input": "=1+1", "expected": ["2", "two"]}])
    path = tmp_path / f"copy.{format}"
    path.write_bytes(client.get(f"/suites/versions/{version.pk}/export.{format}").getvalue())
    assert import_suite(path) == version


def test_a_suite_that_fits_no_spreadsheet_is_refused_before_the_download(client):
    version = store_cases("long", [{"input": "x" * 40_000}])
    response = client.get(f"/suites/versions/{version.pk}/export.xlsx")
    assert (response.status_code, "Choose another format" in response.text) == (400, True)
