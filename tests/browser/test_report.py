from playwright.sync_api import expect

from runs.web.report import html_report
from tests.browser.steps import fits_a_phone
from tests.support.browser import serious_findings
from tests.support.causes import caused
from tests.support.runs import make_run, make_suite

MARKUP = '</script><!-- <img src="x.png"> **bold** <script>document.title = "ran"</script>'


def test_a_report_is_read_from_its_file_and_printed(page, transactional_db, tmp_path):
    suite = make_suite(240)
    base = make_run("p" * 240, name="<i>old</i>", suite=suite)
    outputs = [MARKUP, *(f"Reply {n}." for n in range(2, 241))]
    other = make_run([caused("value"), *"f" * 29, *"p" * 210], suite=suite, outputs=outputs)
    file = tmp_path / "report.html"
    file.write_bytes(html_report([base, other]))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    shown, count = page.locator("#listed article"), page.locator("#count")
    expect(page.locator(".answer")).to_contain_text("<i>old</i> is better")
    expect(shown.first).to_contain_text(MARKUP)
    expect(shown.first).to_contain_text("The rows differ.")
    assert page.locator("img, i, main script").count() == 0
    assert serious_findings(page) == []

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(count).to_have_text("1 to 200 of 240.")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.get_by_role("link", name="Regressed 30").click()
    page.get_by_role("link", name="Next").click()
    expect(count).to_have_text("26 to 30 of 30: Regressed.")
    page.get_by_label("Search the cases").press_sequentially("reply 17")
    page.reload()
    expect(shown).to_have_count(1)
    page.get_by_label("Search the cases").fill("")
    page.locator("#causes a[href]").first.click()
    expect(count).to_have_text("1 to 1 of 1: run: wrong values.")
    assert fits_a_phone(page)
    assert {url.partition("#")[0] for url in requests} == {file.as_uri()}
