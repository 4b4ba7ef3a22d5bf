from django.core.files.storage import default_storage

from runs.suites.databases.catalog import uploaded_database
from runs.suites.databases.files import stored_name
from runs.suites.models import Database
from runs.suites.store import store_cases

DATABASES = "/admin/suites/database/"
URL = "postgresql://ann:s3cret@127.0.0.1:9/shop"


def test_an_admin_adds_a_url_and_no_page_shows_its_password(client_of, admin):
    client = client_of(admin)
    refused = client.post(f"{DATABASES}add/", {"name": "", "location": URL})
    client.post(f"{DATABASES}add/", {"name": "Shop", "location": URL})
    database = Database.objects.get()
    change = f"{DATABASES}{database.pk}/change/"
    client.post(change, {"name": "Renamed", "location": database.location})
    database.refresh_from_db()
    assert (database.name, database.password) == ("Renamed", "s3cret")
    suite = store_cases("quiz", [{"input": "q"}], database=database).head
    pages = [DATABASES, change, "/runs/new/", f"/suites/{suite.pk}/cases/"]
    for response in (refused, *map(client.get, pages)):
        assert (response.status_code, "s3cret" in response.text) == (200, False)


def test_a_path_must_exist_and_only_an_admin_names_one(client_of, admin, editor, tmp_path):
    data = {"name": "Shop", "location": tmp_path / "shop.sql"}
    assert "does not exist" in client_of(admin).post(f"{DATABASES}add/", data).text
    data["location"].write_text("CREATE TABLE t (a INT);")
    client_of(editor).post(f"{DATABASES}add/", data)
    assert not Database.objects.exists()


def test_deleting_an_upload_frees_its_files(client_of, admin, write, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    database = uploaded_database({"shop.sql": write("upload", "x")})
    name, client = stored_name(database.files["shop.sql"]), client_of(admin)
    assert client.get(f"{DATABASES}{database.pk}/change/").status_code == 200
    assert default_storage.exists(name)
    client.post(f"{DATABASES}{database.pk}/delete/", {"post": "yes"})
    assert not default_storage.exists(name)
