import re

import pytest

from judges.core import registry
from judges.core.errors import BadInput
from judges.core.scorers.graded import FixedPrompt, Graded
from judges.library import catalog, definitions, endpoints, files
from judges.library.models import Endpoint, Judge, JudgeVersion
from tests.support.models import judged

pytestmark = pytest.mark.django_db

BRIEF = {"name": "brief", "kind": "length", "max": 10}


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Installs a release whose built-in judges are these."""
    monkeypatch.setattr(catalog, "BUILT_IN", tmp_path)

    def install(*definitions):
        (tmp_path / "judges.yaml").write_text(files.export_yaml(list(definitions)))
        catalog.install_builtins()

    return install


def cascade(name, *members):
    return {"name": name, "kind": "cascade", "judges": list(members)}


def test_the_built_in_judges_install_once_and_work(endpoint):
    catalog.install_builtins()
    catalog.install_builtins()
    assert set(JudgeVersion.objects.values_list("number", flat=True)) == {1}
    promised = """sql sql-prove sql-execute sql-observed sql-judged sql-strict sql-appeal spider
        bird answer exact contains sql-equivalence sql-answers sql-style correctness fuzzy-match
        helpfulness completeness code-quality tone politeness factual"""
    for name in promised.split():
        registry.build(catalog.resolve(name).spec)

    answer = catalog.resolve("answer").spec
    assert judged(answer, '"paris."', expected=["Paris"]).basis == "observed"
    assert judged(answer, "", expected="Paris").verdict == "fail"
    assert endpoint.requests == []
    assert judged(answer, "The City of Light", expected="Paris").step == "correctness"


def test_an_edit_makes_a_version_for_the_judge_and_those_that_contain_it():
    catalog.save_all([cascade("outer", "inner"), cascade("inner", "brief"), BRIEF])
    before = catalog.resolve("outer")
    assert catalog.save(BRIEF | {"negate": False}).number == 1
    assert catalog.save(BRIEF | {"max": 5}).number == 2
    after = catalog.resolve("outer")
    before.version.refresh_from_db()
    assert before.version.spec["judges"][0]["judges"][0]["max"] == 10
    assert (after.version.number, after.spec["judges"][0]["judges"][0]["max"]) == (2, 5)


def test_an_upgrade_changes_only_what_nobody_edited(ship):
    other, mine = BRIEF | {"name": "other"}, BRIEF | {"name": "mine"}
    ship(BRIEF, other)
    catalog.save(BRIEF | {"max": 1})
    catalog.save(mine)
    for limit in (20, 30):
        ship(*(definition | {"max": limit} for definition in (BRIEF, other, mine)))
        limits = [catalog.resolve(name).spec["max"] for name in ("brief", "other", "mine")]
        assert limits == [1, limit, 10]
    assert catalog.find("brief").origin == "Built in, edited"


def test_a_new_built_in_leaves_a_judge_of_its_name_alone(ship):
    admins, from_a_run = catalog.save(BRIEF), catalog.resolve(BRIEF | {"name": "short"}).version
    for limit in (20, 30):
        ship(BRIEF | {"max": limit}, BRIEF | {"name": "short", "max": limit})
        assert [catalog.find(name).latest for name in ("brief", "short")] == [admins, from_a_run]
        assert catalog.resolve("short (built in)").spec["max"] == limit
    origins = [catalog.find(name).origin for name in ("brief", "brief (built in)")]
    assert origins == ["Your own", "Built in"]


def test_reports_know_each_graded_kind_and_its_threshold():
    classes = {kind: registry.kind_class(kind) for kind in registry.kinds()}
    assert {
        kind: cls.model_fields["threshold"].default if issubclass(cls, Graded) else None
        for kind, cls in classes.items()
        if issubclass(cls, Graded | FixedPrompt)
    } == definitions.GRADED_KINDS


def test_a_judge_that_comes_with_a_run_never_replaces_the_librarys(editor):
    kept = catalog.save(BRIEF)
    assert catalog.resolve(BRIEF, editor).version == kept
    theirs = catalog.resolve(BRIEF | {"max": 3}, editor)
    assert (theirs.name, theirs.version.head.name) == ("brief", "brief (from a run)")
    assert catalog.resolve(BRIEF | {"max": 4}, editor).version.number == 2
    assert catalog.resolve("brief").version == kept


def test_a_judge_built_in_code_can_be_resolved():
    members = [registry.build({"kind": "exact"}), registry.build({"criteria": "Right"})]
    resolved = catalog.resolve(registry.kind_class("cascade")(judges=members))
    assert resolved.name.startswith("cascade-")
    assert resolved.spec["judges"] == [{"kind": "exact"}, {"kind": "criteria", "criteria": "Right"}]


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (cascade("brief", "outer"), "cannot contain itself: brief → outer → brief"),
        (cascade("new", "breif"), "Did you mean 'brief'?"),
        (cascade("new"), "judges"),
        (cascade("new", *["outer"] * 60), "at most 100"),
        (BRIEF | {"name": "two\nlines"}, "name of one line"),
        (BRIEF | {"description": "a\0b"}, "NUL"),
    ],
)
def test_a_faulty_judge_is_refused_and_nothing_is_stored(definition, cause):
    catalog.save_all([BRIEF, cascade("outer", "brief")])
    with pytest.raises(BadInput, match=re.escape(cause)):
        catalog.save_all([BRIEF | {"name": "fine"}, definition])
    assert JudgeVersion.objects.count() == 2


def test_an_archived_judge_starts_no_run_but_still_serves_its_cascades():
    catalog.save_all([BRIEF, cascade("outer", "brief")])
    Judge.objects.filter(name="brief").update(archived=True)
    with pytest.raises(BadInput, match="archived"):
        catalog.resolve("brief")
    assert catalog.resolve("outer").spec["judges"] == [BRIEF]


def test_only_an_admin_or_the_local_command_may_name_a_file(admin, editor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "replies.yaml").write_text("- reply: yes")
    graded = {"criteria": "Right", "model": "scripted:replies.yaml"}
    for author in (admin, None):
        assert catalog.resolve(graded, author).spec["model"] == f"scripted:{tmp_path}/replies.yaml"
    with pytest.raises(BadInput, match="Only an admin"):
        catalog.resolve(cascade("nested", graded), editor)
    with pytest.raises(BadInput, match=r"gone\.yaml cannot be read"):
        endpoints.checked_model("scripted:gone.yaml")


def test_a_name_is_an_endpoint_before_it_is_a_model():
    Endpoint.objects.create(name="local", model="openai/small", base_url="http://127.0.0.1:1/v1")
    assert endpoints.route("local").model == "openai/small"
    assert endpoints.route("openai/large").name == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_in_a_file_stays_text(tmp_path, encoding):
    path = tmp_path / "verdicts.yml"
    fields = "output_type: categorical\nchain_of_thought: Yes\nthreshold: 0.50\ntemperature:\n"
    categories = "categories: [no, 007, 1.50, 2024-01-01, true, 3, Łódź]"
    path.write_text(f'prompt: "{{output}}"\n{fields}{categories}', encoding)
    assert catalog.resolve(files.read_judge_file(path)).spec == {
        "name": "verdicts",
        "kind": "template",
        "prompt": "{output}",
        "output_type": "categorical",
        "chain_of_thought": True,
        "temperature": None,
        "categories": ["no", "007", "1.50", "2024-01-01", "true", "3", "Łódź"],
    }


def test_a_file_can_define_the_members_of_its_judge(tmp_path):
    path = tmp_path / "all.yaml"
    path.write_text(files.export_yaml([BRIEF, cascade("outer", "brief", "exact")]))
    assert files.read_judge_file(path) == cascade("outer", BRIEF, "exact")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("kind: exact\nkind: json", "line 2: `kind` is repeated"),
        ("prompt: {output} is fine", "line 1"),
        ("prompt: {output}", "needs quotes"),
        ("- {name: a, kind: json}\n- {name: b, kind: json}", "several judges (a, b)"),
        ("just text", "should hold a judge's fields"),
        ("kind: !!python/name:os.system", "line 1"),
        ("&a {kind: cascade, judges: [*a, *a]}", "at most"),
        ("[" * 400, "j.yaml"),
    ],
)
def test_a_faulty_file_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "j.yaml").write_text(content)
    with pytest.raises(BadInput, match=re.escape(cause)):
        catalog.resolve(files.read_judge_file(tmp_path / "j.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_judge_file_reads_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "tone.yaml"
    path.write_text("```yaml\r\ncriteria: Kind to Zoë.\r\n```\r\n", encoding)
    assert files.read_judge_file(path)["criteria"] == "Kind to Zoë."
