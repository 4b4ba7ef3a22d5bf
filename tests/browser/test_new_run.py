from judges.library.catalog import install_builtins
from runs.results.models import Run
from tests.support.browser import serious_findings, sign_in


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_a_file_is_mapped_priced_and_run(page, live_server, client_of, editor):
    install_builtins()
    sign_in(page, client_of(editor), live_server.url)
    page.goto(f"{live_server.url}/runs/new/")
    page.get_by_label("File of cases").set_input_files(
        file("quiz.csv", "\ufefftext;gold\nA?;a\nB?;b\n")
    )
    page.get_by_text("no input column").wait_for()
    page.get_by_label("Input", exact=True).select_option(label="text")
    page.get_by_text("2 cases, all read").wait_for()
    assert not serious_findings(page)
    page.get_by_role("button", name="Save and continue").click()

    outputs = page.get_by_label("Files of outputs")
    outputs.set_input_files(file("model.txt", "a\nb\n"))
    page.get_by_text("1 run of 2 cases, with no call").wait_for()
    page.get_by_label("Use of answer", exact=True).select_option("")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("alert").get_by_text("at least one required judge").wait_for()
    page.get_by_label("Use of exact", exact=True).select_option("required")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("heading", name="model").wait_for()

    results = Run.objects.get().results.order_by("position")
    assert list(results.values_list("case__input", "answer__text")) == [("A?", "a"), ("B?", "b")]
