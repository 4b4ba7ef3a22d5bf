"""A project that real dbt has built, by every way in."""

import json
import re
import shutil

import duckdb
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalsite.remote.upload import upload_form
from judges.core.errors import BadInput
from runs.execution.launch import launch
from runs.execution.request import RunRequest
from runs.suites.databases import catalog, dbt
from runs.suites.models import Database, Suite
from runs.suites.readers.input_file import collected_notes

pytestmark = pytest.mark.one_setup

BY_STATUS = "select status, count(*) from {{{{ ref('{}') }}}} group by 1"
CASES = [
    {"input": name, "expected": BY_STATUS.format("orders"), "output": BY_STATUS.format(name)}
    for name in ("orders", "stg_orders", "ordrs")
]


def uploads(dbt_project):
    paths = (dbt_project / "built" / name for name in ("catalog.json", "manifest.json"))
    return [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]


def cases_file():
    return SimpleUploadedFile("cases.json", json.dumps(CASES).encode())


def test_a_suite_is_scored_on_a_project(installation, dbt_project):
    installation.write("cases.json", json.dumps(CASES))
    rows = dbt_project / "jaffle_shop.duckdb"
    [run] = installation.json("run", "cases.json", "--dbt", dbt_project, "--database", rows)["runs"]
    results = installation.results(run["id"])
    assert [(each["verdict"], each["flags"]) for each in results] == [
        ("pass", []),
        ("pass", []),
        ("fail", []),
    ]


def test_a_decision_outlasts_a_build_that_leaves_its_rows(api, worker, dbt_project, tmp_path):
    rows = shutil.copy(dbt_project / "jaffle_shop.duckdb", tmp_path)
    cases = [{"input": "?", "expected": "select count(*) from orders", "output": "select 1"}]

    def result_after(change):
        with duckdb.connect(rows) as connection:
            connection.execute(change)
        [run] = launch(RunRequest(cases, database=rows, dbt=dbt_project))
        worker.drain()
        return api.get(f"runs/{run.pk}/results")["items"][0]

    first = result_after("select 1")
    decision = {"seen": first["seen"], "verdict": "pass", "reason": "Near enough."}
    api.post(f"results/{first['result']}/override", decision)
    assert result_after("select 1")["verdict"] == "pass"
    assert result_after("create or replace table orders as from orders")["verdict"] == "pass"
    assert result_after("delete from orders where order_id = 1")["verdict"] == "fail"


def test_what_is_stored_is_the_same_after_any_dbt_command(dbt_project, tmp_path):
    stored = dbt.project_at(dbt_project).as_bytes()
    manifest = json.loads((dbt_project / "built/manifest.json").read_text())
    for private in (str(dbt_project), manifest["metadata"]["invocation_id"]):
        assert private.encode() not in stored
    # As `dbt parse` leaves it.
    manifest["nodes"] = dict(reversed(manifest["nodes"].items()))
    for node in manifest["nodes"].values():
        node.pop("compiled_code", None)
    target = shutil.copytree(dbt_project / "built", tmp_path / "target")
    (target / "manifest.json").write_text(json.dumps(manifest))
    assert dbt.project_at(target / "manifest.json").as_bytes() == stored
    shutil.rmtree(target / "compiled")
    with collected_notes() as notes:
        relations = dbt.project_at(target).relations
    assert "no compiled SQL for 3 models" in notes[0]
    assert relations["model.jaffle_shop.customers"].sql


def header(version, **parts):
    return json.dumps({"metadata": {"dbt_schema_version": f"/dbt/{version}.json"}, **parts})


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (None, "There is no file"),
        ('{"metadata": {"dbt', "is damaged"),
        ("[" * 100_000, "is damaged"),
        ("{}", "is not a dbt manifest"),
        (header("manifest/v99"), "of version 99"),
        (header("manifest/v12", nodes={"a": {"name": "a"}}), "nodes.a.resource_type"),
        (header("manifest/v12", nodes={}), "has no model"),
        (header("catalog/v1"), "is one manifest.json"),
        (400_000_000, "over the 300 MB"),
    ],
    ids=range(9),
)
def test_a_bad_manifest_is_refused_with_the_command_to_run(tmp_path, manifest, cause):
    (tmp_path / "dbt_project.yml").write_text("name: shop")
    (tmp_path / "target").mkdir()
    if manifest:
        with (tmp_path / "target/manifest.json").open("w") as file:
            file.truncate(manifest) if isinstance(manifest, int) else file.write(manifest)
    with pytest.raises(BadInput, match=f"{re.escape(cause)}.*`dbt "):
        dbt.project_at(tmp_path)


def test_the_api_takes_its_files_or_its_name_and_a_server_gets_no_manifest(api, dbt_project):
    suite = api.upload("suites/upload", cases=cases_file(), dbt=uploads(dbt_project))
    assert suite["schema"] == "jaffle_shop (dbt)"
    api.post("runs", {"cases": CASES, "dbt": suite["schema"]}, 201)
    both = {"cases": CASES, "dbt": suite["schema"], "schema": suite["schema"]}
    assert "not both" in api.refusal("runs", both)
    assert "Only an admin" in api.refusal("runs", {"cases": CASES, "dbt": str(dbt_project)}, 403)
    with upload_form(
        RunRequest(suite["name"], dbt=dbt_project, columns={}, database="", schema="")
    ) as [
        (_, (_, settings)),
        part,
    ]:
        sent = SimpleUploadedFile(part[1][0], part[1][1].read())
    assert sent.size < 20_000
    api.upload("runs/upload", settings=settings.decode(), dbt=sent)
    assert list(Database.objects.all()) == [catalog.dbt_at(dbt_project)]


def test_the_pages_add_and_test_one(client_of, admin, dbt_project):
    client, found = client_of(admin), "The dbt project jaffle_shop, for duckdb, has 15 relations"
    assert found in client.post("/runs/new/dbt/", {"dbt_files": uploads(dbt_project)}).text
    assert (
        "not a dbt manifest"
        in client.post(
            "/runs/new/dbt/", {"dbt_files": SimpleUploadedFile("manifest.json", b"{}")}
        ).text
    )
    client.post(
        "/runs/new/", {"file": cases_file(), "name": "a", "dbt_files": uploads(dbt_project)}
    )
    data = {"name": "Shop", "location": dbt_project, "_test": "yes"}
    assert found in client.post("/admin/suites/database/add/", data, follow=True).text
    added = Database.objects.get(name="Shop").pk
    client.post("/runs/new/", {"file": cases_file(), "name": "b", "schema": added})
    assert [suite.current.schema.name for suite in Suite.objects.all()] == ["jaffle_shop (dbt)"] * 2
