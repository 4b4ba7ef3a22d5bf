import re
import sys
from html.parser import HTMLParser

import pytest
from django.contrib.admin import site
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms import ModelForm

from judges.core import registry
from judges.core.llm import parts
from judges.library import catalog
from judges.library.conflicts import ConflictCheckingForm
from judges.library.files import as_yaml, parse_definitions
from judges.library.models import Endpoint, Judge, JudgeVersion
from tests.support.commands import call_command

JUDGES = "/admin/library/judge/"
POLITE = {"name": "polite", "prompt": "Is {output} polite?", "output_type": "boolean"}
JURY = {"name": "jury", "kind": "panel", "judges": ["polite"]}


class Submission(HTMLParser):
    """What a browser would send for the judge's form as it stands."""

    def __init__(self, response):
        super().__init__()
        self.data, self._open = {}, None
        html = response.text.partition('id="judge-form"')[2].partition("</form>")[0]
        self.feed(re.sub("<template>.*?</template>", "", html, flags=re.S))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("select", "textarea"):
            self._open = tag, given["name"]
            self.data[given["name"]] = ""
        elif tag == "option" and "selected" in given:
            self.data[self._open[1]] = given["value"]
        elif given.get("type") == "checkbox" and "checked" in given:
            self.data.setdefault(given["name"], []).append(given.get("value", "on"))
        elif given.get("type") in ("text", "number", "hidden"):
            self.data[given["name"]] = given.get("value", "")

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.data[self._open[1]] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


@pytest.fixture
def client(admin, client_of):
    return client_of(admin)


def submit(client, address, **changes):
    return client.post(address, Submission(client.get(address)).data | changes)


def rows(group, *items):
    cells = {f"{group}-{n}-{k}": v for n, item in enumerate(items) for k, v in item.items()}
    return cells | {f"{group}-TOTAL_FORMS": len(items)}


def address_of(name, page="change"):
    return f"{JUDGES}{catalog.find(name).pk}/{page}/"


def test_saving_an_untouched_form_changes_nothing(client):
    catalog.install_builtins()
    catalog.save_all(
        [
            {"name": "shape", "kind": "json-schema", "schema": {"enum": ["no", 1.5, 1e-9, None]}},
            {"name": "spaced", "kind": "starts-with", "value": "\n Dear\n"},
            {"name": "warm", "criteria": "Kind", "temperature": None, "needs": ["context"]},
            {"name": "about", "kind": "number", "value": 0, "tolerance": 0.5},
            {"name": "jury", "kind": "panel", "judges": ["tone", {"kind": "json"}]},
        ]
    )
    tried = "sql sql-execute spider sql-equivalence sql-style tone helpfulness same-answer"
    for name in [*tried.split(), "shape", "spaced", "warm", "about", "jury"]:
        assert submit(client, address_of(name)).status_code == 302, name
    assert not JudgeVersion.objects.filter(number=2)
    assert "Built in" in client.get(JUDGES).text


def test_every_kind_has_a_form(client):
    listing = client.get(f"{JUDGES}add/").text
    for kind in registry.kinds():
        assert f"?kind={kind}" in listing
        assert "name" in Submission(client.get(f"{JUDGES}add/?kind={kind}")).data


def test_a_criteria_judge_is_made_from_its_form(client, admin):
    bands = [{"min_score": 0, "max_score": 1, "description": "Any"}, {}]
    bands.insert(0, bands[0] | {"DELETE": "on"})
    fields = {"name": "kind", "criteria": "Be kind.", "steps": "Read\r\n\r\nThink"}
    submit(client, f"{JUDGES}add/?kind=criteria", **fields, **rows("rubric", *bands))
    version = catalog.find("kind").current
    assert version.author == admin
    assert version.spec == {
        "kind": "criteria",
        "name": "kind",
        "criteria": "Be kind.",
        "steps": ["Read", "Think"],
        "rubric": [{"min_score": 0, "max_score": 1, "description": "Any"}],
    }


@pytest.mark.parametrize(
    ("page", "fields", "cause"),
    [
        ("template", {"prompt": "Compare with {expcted}"}, "Unknown variable {expcted}"),
        ("template", {"prompt": "{output}", "name": "polite"}, "already a judge"),
        ("template", {"prompt": "{output}", "name": ""}, "needs a name"),
        ("criteria", rows("rubric", {"min_score": 0, "max_score": 0.5, "description": "x"}), "gap"),
        ("criteria", rows("examples", {}, {"score": 3}), "less than or equal to 1"),
        ("cascade", {}, "at least one"),
        ("json-schema", {"schema": "{a"}, "line 1"),
        ("inner", rows("judges", {"judge": '"outer"'}), "inner → outer → inner"),
    ],
)
def test_a_problem_is_named_and_nothing_is_saved(client, page, fields, cause):
    inner, outer = ({"name": n, "kind": "cascade"} for n in ("inner", "outer"))
    catalog.save_all([POLITE, inner | {"judges": ["polite"]}, outer | {"judges": ["inner"]}])
    address = address_of(page) if page == "inner" else f"{JUDGES}add/?kind={page}"
    assert cause in submit(client, address, **{"name": "new", "criteria": "Good"} | fields).text
    assert JudgeVersion.objects.count() == 3


def test_the_preview_shows_the_draft_as_text_and_saves_nothing(client):
    catalog.save(POLITE)
    response = submit(client, address_of("polite"), prompt="<b>{output}</b>", _preview="alone")
    assert "&lt;b&gt;‹the output being graded›" in response.text
    assert JudgeVersion.objects.count() == 1


def test_the_preview_has_a_placeholder_for_each_part_that_is_shown(client):
    fields = {"criteria": "Good", "show": list(parts.PARTS), "metadata_columns": "topic"}
    page = submit(client, f"{JUDGES}add/?kind=criteria", **fields, _preview="alone").text
    assert [name for name in parts.PARTS if f"&lt;{name}&gt;" not in page] == []
    assert "topic: ‹the case&#x27;s topic›" in page
    for kind in ("faithfulness", "context-relevance", "context-recall"):
        assert "‹the next passage›" in client.get(f"{JUDGES}add/?kind={kind}").text


def test_a_member_written_inside_a_cascade_has_a_form_of_its_own(client):
    catalog.save_all(
        [POLITE, {"name": "c", "kind": "cascade", "judges": [{"kind": "json"}, "polite"]}]
    )
    assert address_of("c", "members/1") in client.get(address_of("c")).text
    submit(client, address_of("c", "members/1"), negate="on")
    edited = {"kind": "json", "name": "json", "negate": True}
    assert catalog.find("c").current.definition["judges"] == [edited, "polite"]
    assert client.get(address_of("c", "members/2")).status_code == 404


@pytest.mark.parametrize("first", ["", "_preview", "_try"])
def test_a_form_shows_what_was_saved_meanwhile_before_it_overwrites_that(client, first):
    catalog.save(POLITE)
    address = address_of("polite")
    form = Submission(client.get(address)).data | {"threshold": 0.9}
    catalog.save(POLITE | {"threshold": 0.1, "negate": True})
    if first:
        shown = client.post(address, form | {first: "1"})
        if first == "_try":
            address += "?" + shown.url.partition("?")[2]
            shown = client.get(address)
        form = Submission(shown).data
    refused = client.post(address, form)
    assert "Version 2 was made while" in refused.text
    assert "<ins>+ threshold: 0.1</ins>" in refused.text
    assert catalog.resolve("polite").spec["threshold"] == 0.1
    client.post(address, Submission(refused).data)
    spec = catalog.resolve("polite").spec
    assert (spec["threshold"], spec["negate"]) == (0.9, True)


def test_a_draft_outlives_its_session_and_is_its_authors_alone(client, client_of, admin, editor):
    catalog.save(POLITE)
    playground = submit(client, address_of("polite"), prompt="Rude? {output}", _try="1").url
    assert "Rude?" in client_of(admin).get(playground).text
    assert "no longer kept" in client_of(editor).get(playground, follow=True).text


def test_a_version_that_only_followed_a_member_is_no_conflict(client):
    catalog.save_all([POLITE, JURY])
    form = Submission(client.get(address_of("jury"))).data | {"description": "Ours"}
    catalog.save(POLITE | {"negate": True})
    client.post(address_of("jury"), form)
    spec = catalog.resolve("jury").spec
    assert (spec["description"], spec["judges"][0]["negate"]) == ("Ours", True)


def test_restoring_a_panel_restores_its_members_and_changes_no_other_judge(client):
    catalog.save_all(
        [POLITE, JURY | {"judges": ["polite", "same"]}, {"name": "same", "kind": "exact"}]
    )
    first = catalog.resolve("jury").spec
    catalog.save(POLITE | {"negate": True})
    assert "Restore version 1" in client.get(address_of("jury", "history")).text
    shown = client.post(address_of("jury", "history/1/restore"), follow=True)
    assert "its own copy of polite as of version 1" in shown.text
    assert catalog.resolve("jury").spec == first
    assert catalog.find("jury").latest.definition["judges"][1] == "same"
    assert catalog.resolve("polite").spec["negate"]


def test_an_export_holds_an_edit_deep_inside_a_built_in_member(client):
    catalog.install_builtins()
    catalog.save(catalog.find("correctness").latest.definition | {"threshold": 0.9})
    catalog.save(JURY | {"judges": ["answer", "exact"]})
    exported = parse_definitions(client.get(address_of("jury", "export")).content, "jury.yaml")
    assert [(judge["name"], judge.get("threshold")) for judge in exported] == [
        ("jury", None),
        ("correctness", 0.9),
    ]


@pytest.mark.parametrize(
    ("model", "warning"),
    [("local", "likely to fail"), ("gpt-4o", "go to openai"), ("here", ""), ("openai/x", "")],
)
def test_an_import_names_an_endpoint_that_is_missing(client, tmp_path, capsys, model, warning):
    Endpoint.objects.create(name="here", model="openai/x")
    (file := tmp_path / "polite.yaml").write_text(as_yaml(POLITE | {"model": model}))
    call_command("import", file)
    page = client.post(f"{JUDGES}import/", {"text": file.read_text()}, follow=True).text
    for said in (capsys.readouterr().err, page):
        assert ("no endpoint named" in said, warning in said) == (bool(warning), True)


def test_every_other_form_of_the_admin_checks_for_an_edit_made_meanwhile(client):
    client.get("/admin/")
    others = [each for model, each in site._registry.items() if model is not Judge]
    forms = [each.get_form(None) if each.form is ModelForm else each.form for each in others]
    assert len(forms) == 5
    assert all(issubclass(form, ConflictCheckingForm) for form in forms)


def test_duplicate_archive_history_and_restore(client):
    catalog.save(POLITE)
    submit(client, address_of("polite", "duplicate"))
    assert catalog.resolve("polite-copy").spec["prompt"] == POLITE["prompt"]

    for archived in ("yes", "no"):
        client.post(address_of("polite", "archive"), {"archived": archived})
        assert catalog.find("polite").archived == (archived == "yes")

    submit(client, address_of("polite"), prompt="Is {output} rude?")
    history = client.get(address_of("polite", "history")).text
    assert "<del>− prompt: Is {output} polite?</del><ins>+ prompt: Is {output} rude?" in history
    client.post(address_of("polite", "history/1/restore"))
    restored = catalog.resolve("polite")
    assert (restored.version.number, restored.spec["prompt"]) == (3, POLITE["prompt"])


def test_an_edited_built_in_can_be_reset(client):
    shipped = catalog.save(POLITE).definition
    Judge.objects.update(shipped=shipped)
    catalog.save(POLITE | {"negate": True})
    client.post(address_of("polite", "reset"))
    assert catalog.find("polite").origin == "Built in"


def test_an_export_imports_as_the_same_judges(client):
    tricky = POLITE | {"prompt": "no: {output} \n\tŁódź\n", "description": "007"}
    catalog.save_all([tricky, {"name": "outer", "kind": "cascade", "judges": ["polite"]}])
    spec = catalog.resolve("outer").spec
    exported = client.get(address_of("outer", "export")).content

    def upload(**fields):
        return client.post(
            f"{JUDGES}import/", {"file": SimpleUploadedFile("j", exported), **fields}
        )

    catalog.save(POLITE)
    assert "would replace polite" in upload().text
    assert catalog.resolve("outer").spec != spec
    upload(replace="on")
    assert catalog.resolve("outer").spec == spec


def test_only_admins_reach_these_pages(client_of, editor):
    catalog.save(POLITE)
    pages = [address_of("polite", page) for page in ("change", "export", "archive", "reset")]
    for address in [JUDGES, f"{JUDGES}import/", *pages]:
        assert "login" in client_of(editor).post(address).url


def test_an_installed_kind_gets_a_form(client, tmp_path, monkeypatch):
    (tmp_path / "shouting.py").write_text(
        "from judges.core.judge import Judge\n"
        "class Shouts(Judge):\n"
        "    '''The output is in capitals.'''\n"
        "    share: float = 1\n"
        "    words: list[str] = []\n"
        "    async def assess(self, attempt, services): ...\n"
    )
    (info := tmp_path / "shouting-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shouting\nVersion: 1")
    (info / "entry_points.txt").write_text(
        "[evalsite.judges]\nshouts = shouting:Shouts\nlost = no:No"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)
    listing = client.get(f"{JUDGES}add/").text
    assert "The output is in capitals." in listing
    assert "cannot be loaded" in listing
    submit(client, f"{JUDGES}add/?kind=shouts", name="loud", share=0.5, words="NO")
    judge = registry.build(catalog.resolve("loud").spec)
    assert judge == sys.modules["shouting"].Shouts(
        kind="shouts", name="loud", share=0.5, words=["NO"]
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"key_variable": "sk-abc123"}, "not the key"),
        ({"key_variable": "gsk_abc123"}, "not the key"),
        ({"base_url": "https://me:pass@127.0.0.1/v1"}, "password"),
        ({"key_variable": "AKIAIOSFODNN7EXAMPLE"}, "not the key"),
        ({"key_variable": "SK_9F86D081884C"}, "not the key"),
        ({"base_url": "http://127.0.0.1:99999/v1"}, "A port is"),
        ({"base_url": "http://127.0.0.1:80x/v1"}, "A port is"),
        ({"base_url": "http://a..b/v1"}, "Give an address"),
        ({"base_url": "localhost:8080"}, "Give an address"),
        ({"input_price": 1}, "both prices"),
        ({"model": "scripted:/no/such.yaml"}, "cannot be read"),
    ],
)
def test_an_endpoint_stores_no_key_and_nothing_unusable(client, fields, cause):
    response = client.post("/admin/library/endpoint/add/", {"name": "e", "model": "m"} | fields)
    assert cause in response.text
    assert fields.get("key_variable", "no key given") not in response.text
    assert not Endpoint.objects.exists()
