import json
from importlib import import_module
from io import StringIO

import pytest
from django.apps import apps

from judges.core.errors import BadInput
from runs.suites import corrections, editing
from runs.suites.models import Correction, Suite
from runs.suites.readers.input_file import collected_notes
from runs.suites.store import find_or_import_suite, import_suite
from tests.support.commands import call_command

pytestmark = pytest.mark.django_db

HEADER = "input,expected,output\n"
ROWS = "Spain?,Madrid,a\nAustralia?,Sydney,b\nPeru?,Lima,c\n"


@pytest.fixture
def load(write):
    return lambda rows=ROWS, **options: import_suite(write("quiz.csv", HEADER + rows), **options)


@pytest.fixture
def suite(load, editor):
    return editing.edit_case(load().head, "2", {"expected": "Canberra"}, author=editor).head


def column(version, field="expected"):
    return list(version.ordered_cases().values_list(field, flat=True))


def test_a_correction_stays_when_the_file_is_read_again_and_a_note_says_so(load, suite):
    with collected_notes() as notes:
        assert load() == suite.current
    assert "to case 2 apply" in notes[0]
    other = load(ROWS.replace(",b", ",B"), uploaded=True)
    assert (other.head, column(other)[1], column(other, "output")[1]) == (suite, "Canberra", "B")
    assert column(load("Japan?,Tokyo,d\n" + ROWS)) == ["Tokyo", "Madrid", "Canberra", "Lima"]


def test_a_correction_is_set_aside_while_the_file_changes_that_case(load, suite):
    with collected_notes() as notes:
        assert column(load(ROWS.replace("Sydney", "Perth")))[1] == "Perth"
    assert "it changes case 2, so what was corrected there is set aside" in notes[0]
    with collected_notes() as notes:
        assert column(load(ROWS.replace(",a", ",A")))[1] == "Canberra"
    assert "case 2 as before, so what was corrected there applies again" in notes[1]


def test_a_correction_that_is_set_aside_is_listed_until_it_is_discarded(
    load, suite, client_of, editor
):
    load(ROWS.replace("Sydney", "Perth"))
    assert "Set aside" in client_of(editor).get(f"/suites/{suite.pk}/corrections/").text
    editing.edit_case(suite, "2", {"expected": "Darwin"})
    for applying in ([False, True], [False]):
        assert [each["applies"] for each in corrections.described(suite)] == applying
        editing.discard_corrections(suite, ["2"])
    assert column(load())[1] == "Sydney"


def test_a_correction_waits_while_the_file_lacks_its_case(load, suite):
    assert column(load("Spain?,Madrid,a\nChile?,Sydney,b\n")) == ["Madrid", "Sydney"]
    assert column(load())[1] == "Canberra"


def test_a_correction_follows_the_suite_to_another_dialect(load, suite):
    assert column(find_or_import_suite("quiz", dialect="sqlite"))[1] == "Canberra"
    assert (column(load())[1], load().is_sql) == ("Canberra", False)


def test_added_and_removed_cases_stay_so_and_no_id_is_reused(load, suite):
    editing.remove_case(suite, "3")
    editing.add_cases(suite, [{"input": "Chile?"}])
    editing.remove_case(suite, "4")
    editing.add_cases(suite, [{"input": "Cuba?"}])
    assert column(load(ROWS.replace(",a", ",A")), "key") == ["1", "2", "5"]
    with pytest.raises(BadInput, match="belongs to a removed case"):
        editing.add_cases(suite, [{"id": "3", "input": "Fiji?"}])
    longer = load(ROWS + "Mali?,Bamako,d\nLaos?,Vientiane,e\n")
    assert column(longer, "input") == ["Spain?", "Australia?", "Mali?", "Laos?", "Cuba?"]
    assert column(load(ROWS + "Cuba?,Havana,d\n")) == ["Madrid", "Canberra", "Havana"]
    assert column(load(), "input") == ["Spain?", "Australia?", "Cuba?"]


def test_the_files_new_output_does_not_go_to_a_question_that_was_edited(load, suite):
    editing.edit_case(suite, "1", {"input": "Portugal?", "expected": "Lisbon"})
    assert column(load(ROWS.replace(",a", ",Madrid")), "output") == [None, "b", "c"]


def test_the_command_lists_and_discards_corrections(load, suite):
    def listed(*options):
        call_command("corrections", "quiz", "--json", *options, stdout=(out := StringIO()))
        return json.loads(out.getvalue())["corrections"]

    editing.remove_case(suite, "3")
    edited, removed = listed()
    assert edited["changes"] == {"expected": {"file": "Sydney", "now": "Canberra"}}
    assert (edited["by"], removed["action"]) == ("editor", "removed")
    assert listed("--discard", "3") == [edited]
    assert column(load()) == ["Madrid", "Canberra", "Lima"]
    assert listed("--discard") == []
    assert load().number == 1


def test_the_page_discards_only_what_it_showed(client_of, editor, viewer, load, suite):
    address, client = f"/suites/{suite.pk}/corrections/", client_of(editor)
    assert address in client.get(f"/suites/{suite.pk}/cases/").text
    assert client_of(viewer).post(address, {"seen": 2}).status_code == 403
    editing.edit_case(suite, "3", {"expected": "Cusco"})
    assert "nothing was discarded" in client.post(address, {"seen": 2}, follow=True).text
    client.post(address, {"seen": 3, "id": "2"})
    assert column(load()) == ["Madrid", "Sydney", "Cusco"]


def test_corrections_that_were_kept_only_as_versions_are_found(load, suite, editor, write):
    editing.remove_case(suite, "3", author=editor)
    editing.add_cases(suite, [{"input": "Chile?", "expected": "Santiago"}], author=editor)
    for gold in ("one", "two"):
        import_suite(write("by-command.csv", f"input,expected\nA?,a\nB?,{gold}\n"))
    kept = [each | {"made": None} for each in corrections.described(suite)]
    Correction.objects.all().delete()
    Suite.objects.update(original=None)

    import_module("runs.suites.migrations.0003_earlier_corrections").find_corrections(apps, None)
    suite.refresh_from_db()
    assert [each | {"made": None} for each in corrections.described(suite)] == kept
    assert Correction.objects.count() == 3
    assert column(load(ROWS.replace(",a", ",A"))) == ["Madrid", "Canberra", "Santiago"]


def test_an_archived_suite_takes_no_file_and_no_edit(load, suite):
    Suite.objects.update(archived=True)
    for change in (load, lambda: editing.remove_case(suite, "1")):
        with pytest.raises(BadInput, match="quiz is archived"):
            change()
    assert load(name="again").head == load().head != suite
