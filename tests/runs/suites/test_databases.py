import io
import zipfile
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from judges.core.errors import BadInput
from runs.suites.databases import files, storage
from runs.suites.databases.catalog import database_at, uploaded_database
from runs.suites.models import Database
from runs.suites.store import store_cases
from runs.suites.targets import SqlTargets

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("own_home")]


def targets(**binding):
    return SqlTargets(store_cases("suite", [{"input": "q"}], **binding))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return packed.getvalue()


def test_only_a_sql_suite_has_targets():
    assert targets().of("") is None
    assert targets(dialect="mysql").of("any").dialect == "mysql"


@pytest.mark.parametrize("copy", [False, True])
def test_a_folder_holds_one_database_for_each_name(write, tmp_path, copy):
    for name in ("a/a.sqlite", "b.duckdb", "c.sql", "d/t.csv", "d/u.parquet"):
        write(f"all/{name}", name)
    write("all/a/schema.sql", "not this one")
    found = targets(database=database_at(tmp_path / "all", copy=copy))
    held = [Path(found.of(name).database).read_text() for name in "aBc"]
    assert held == ["a/a.sqlite", "b.duckdb", "c.sql"]
    assert {path.name for path in Path(found.of("d").database).iterdir()} == {"t.csv", "u.parquet"}
    assert len({found.of(name).fingerprint for name in "abcd"}) == 4
    assert found.of("e").missing == "There is no database named 'e' in all."
    assert found.of("e").fault.retryable == (not Database.objects.get().files)
    assert "names no database" in found.of("").missing
    assert found.of("../all/c").missing


def test_a_file_or_a_folder_of_tables_serves_every_case(write, tmp_path):
    write("tables/t.csv", "a\n1\n")
    for place in (write("shop.sql", "x"), tmp_path / "tables"):
        found = targets(database=place)
        assert found.of("").database
        assert found.of("") == found.of("whatever")


def test_a_schema_folder_is_looked_up_by_name(write, tmp_path):
    write("schemas/shop.sql", "CREATE TABLE t (a INT);")
    write("schemas/zoo.sql", "CREATE TABLE u (a INT);")
    target = targets(schema=tmp_path / "schemas").of("zoo")
    assert (target.database, Path(target.schema).name) == ("", "zoo.sql")


def test_the_fingerprint_follows_the_content_and_not_the_place(write):
    def fingerprint(database):
        return targets(database=database).of("").fingerprint

    first = fingerprint(write("a.sqlite", "one"))
    assert fingerprint(uploaded_database({"b.db": write("b", "one")})) == first
    write("a.sqlite-wal", "a recent write")
    assert fingerprint(write("a.sqlite", "one")) != first != fingerprint(write("c.sqlite", "two"))


def test_an_archive_cannot_write_outside_its_folder(write, tmp_path):
    members = {"top/a/a.sqlite": "a", "top/b.sql": "b", "../out.sql": "x", "__MACOSX/top/._b": ""}
    database = uploaded_database({"all.zip": write("in/upload", zipped(members))})
    assert sorted(database.files) == ["a/a.sqlite", "b.sql"]
    assert Path(targets(database=database).of("b").database).read_text() == "b"
    assert not list(tmp_path.rglob("out.sql"))
    with pytest.raises(BadInput, match="holds no database"):
        uploaded_database({"notes.zip": write("upload", zipped({"notes.md": "x"}))})


def test_a_worker_fetches_stored_files_and_checks_their_hash(write, settings, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 4)
    backend = {"BACKEND": "runs.suites.databases.storage.DatabaseStorage"}
    settings.STORAGES = {**settings.STORAGES, "default": backend}
    upload = {"shop.sql": write("upload", "CREATE TABLE t (a INT);")}
    database = uploaded_database(upload)
    copy = Path(targets(database=database).of("").database)
    copy.write_text("spoilt on this host")
    assert Path(targets(database=database).of("").database).read_text().startswith("CREATE")

    name = files.stored_name(database.files["shop.sql"])
    assert default_storage.size(name) == 23
    default_storage.delete(name)
    default_storage.save(name, ContentFile(b"spoilt in storage"))
    copy.unlink()
    assert "damaged" in targets(database=database).of("").missing
    assert targets(database=uploaded_database(upload)).of("").database


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ann:s3@c/ret@127.0.0.1:9/shop",
        "postgresql://ann@127.0.0.1:9/shop?password=s3%40c/ret",
    ],
)
def test_a_password_is_kept_apart_from_its_url(url):
    target = targets(database=url).of("")
    assert target.database == "postgresql://ann:s3%40c%2Fret@127.0.0.1:9/shop"
    database = Database.objects.get()
    assert (database.name, database.location) == ("shop", "postgresql://ann@127.0.0.1:9/shop")
    assert (
        targets(database="postgresql://ann:new@127.0.0.1:9/shop").of("").fingerprint
        == target.fingerprint
    )


@pytest.mark.parametrize("url", ["oracle://ann:s3cret@127.0.0.1/shop", "user=ann password=s3cret"])
def test_no_refusal_repeats_a_password(url):
    with pytest.raises(BadInput, match="begins with") as refusal:
        database_at(url)
    assert "s3cret" not in str(refusal.value)


def test_a_url_with_no_database_takes_the_name_from_each_case():
    found = targets(database="postgresql://127.0.0.1:9")
    assert found.of("a b?host=x").database == "postgresql://127.0.0.1:9/a%20b%3Fhost%3Dx"
    assert found.of("").missing


def test_evalsites_own_database_is_out_of_reach(write, monkeypatch):
    if connection.vendor == "sqlite":
        own = write("folder/own.sqlite3", "x")
        monkeypatch.setitem(connection.settings_dict, "NAME", str(own))
        direct, among, name = own, own.parent, "own"
    else:
        name, among = connection.settings_dict["NAME"], "postgresql://localhost"
        direct = f"{among}/other?dbname={name}"
    with pytest.raises(BadInput, match="own database"):
        database_at(direct)
    assert "own database" in targets(database=among).of(name).missing
