import pytest
from django.core.files.storage import default_storage

from runs.suites.databases.catalog import uploaded_database
from runs.suites.databases.files import stored_name
from runs.suites.models import Database
from runs.suites.store import store_cases
from tests.support.mysql import mysql_database
from tests.support.sql import postgres_database

DATABASES = "/admin/suites/database/"


@pytest.fixture(scope="module")
def server():
    with postgres_database("CREATE TABLE t (n INT)") as database:
        yield database


def test_an_admin_adds_a_url_and_no_page_shows_its_password(client_of, admin, server):
    client, url = client_of(admin), server.target.database
    refused = client.post(f"{DATABASES}add/", {"name": "", "location": url})
    client.post(f"{DATABASES}add/", {"name": "Shop", "location": url})
    database = Database.objects.get()
    change = f"{DATABASES}{database.pk}/change/"
    client.post(change, {"name": "Renamed", "location": database.location})
    database.refresh_from_db()
    assert (database.name, database.password) == ("Renamed", "hunter2")
    suite = store_cases("quiz", [{"input": "q"}], database=database).head
    pages = [DATABASES, change, "/runs/new/", f"/suites/{suite.pk}/cases/"]
    for response in (refused, *map(client.get, pages)):
        assert (response.status_code, "hunter2" in response.text) == (200, False)


@pytest.mark.one_setup
def test_a_mysql_url_is_added_and_tested(client_of, admin):
    with mysql_database("CREATE TABLE t (n INT)") as mysql:
        url = mysql.target.database.replace("mysql://", "mariadb://")
        data = {"name": "Shop", "location": url, "_test": "yes"}
        page = client_of(admin).post(f"{DATABASES}add/", data, follow=True).text
    assert "Connected. It can see 1 table." in page
    assert Database.objects.get().password not in page


def test_a_path_must_exist_and_only_an_admin_names_one(client_of, admin, editor, tmp_path):
    data = {"name": "Shop", "location": tmp_path / "shop.sql"}
    assert "does not exist" in client_of(admin).post(f"{DATABASES}add/", data).text
    data["location"].write_text("CREATE TABLE t (a INT);")
    client_of(editor).post(f"{DATABASES}add/", data)
    assert not Database.objects.exists()


def test_a_location_that_cannot_be_opened_is_refused(
    client_of, admin, server, write, tmp_path, closed_port
):
    write("all/good.sql", "CREATE TABLE t (n INT);")
    write("all/bad.sqlite", "SQLite format 3\0" + "x" * 200)
    refusals = {
        "postgresql://ann@127.0.0.1:port/shop": "must be a number",
        "postgresql://ann@127.0.0.1:99999": "must be a number",
        f"postgresql://ann@127.0.0.1:{closed_port}/shop": "Connection refused",
        f"postgresql://ann@127.0.0.1:{closed_port}": "does not answer",
        server.owner_url: "superuser",
        "~nosuchuser/x.db": "does not exist",
        "x" * 5_000: "too long",
        str(tmp_path / "all"): "bad.sqlite cannot be opened",
        str(write("broken.sql", "CREATE TABLE t (n INT")): "broken.sql cannot be opened",
    }
    client = client_of(admin)
    for location, cause in refusals.items():
        assert cause in client.post(f"{DATABASES}add/", {"name": "A", "location": location}).text
    assert not Database.objects.exists()
    script = write("lite.sql", "CREATE TABLE t (n INTEGER PRIMARY KEY AUTOINCREMENT, m);")
    client.post(f"{DATABASES}add/", {"name": "Of another dialect", "location": script})
    assert Database.objects.get().location == str(script)


def test_deleting_an_upload_frees_its_files(client_of, admin, write, own_home):
    database = uploaded_database({"shop.sql": write("upload", "x")})
    name, client = stored_name(database.files["shop.sql"]), client_of(admin)
    assert client.get(f"{DATABASES}{database.pk}/change/").status_code == 200
    assert default_storage.exists(name)
    client.post(f"{DATABASES}{database.pk}/delete/", {"post": "yes"})
    assert not default_storage.exists(name)
