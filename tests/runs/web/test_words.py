"""One word for one thing on every page, and a hint for each word that needs one."""

import ast
import re
from html import unescape
from importlib import import_module
from pathlib import Path

import pytest

import judges
import runs.results
from judges.core import registry
from judges.core.outcome import Basis, Fault, Outcome
from judges.core.sql.compare.results import Match
from judges.library import catalog
from runs.review.overrides import override
from runs.web import hints
from tests.support.routes import every_page
from tests.support.runs import make_run

pytestmark = pytest.mark.one_setup


@pytest.fixture
def pages(client_of, admin):
    client = client_of(admin)
    found = every_page(client, admin)
    run = make_run({"one": "ipf", "two": "iip"}, name="two judges")
    first, second, _ = run.results.order_by("position")
    override(first, "pass", admin)
    override(second, "inconclusive", admin, judge="one", reason="Hard to say.")
    catalog.install_builtins()
    found += [
        f"{run.get_absolute_url()}?verdict=inconclusive&machine=inconclusive",
        f"/review/?run={run.pk}&verdict=inconclusive",
        run.get_absolute_url(),
        first.get_absolute_url(),
        second.get_absolute_url(),
        *(f"/admin/library/judge/add/?kind={kind}" for kind in registry.kinds()),
    ]
    # The API's reference is about JSON, which keeps the stored word.
    return {address: client.get(address).text for address in found if "/api/" not in address}


def read(html):
    """All that a person reads or hears of a page."""
    labels = re.findall(r'(?:title|aria-label|placeholder|data-confirm)="([^"]*)"', html)
    return unescape(" ".join([re.sub(r"<[^>]*>", " ", html), *labels]))


def test_every_page_says_undecided_and_explains_its_terms(pages):
    assert "Undecided" in read(pages["/playground/"])
    wrong = []
    for address, html in pages.items():
        text = read(html)
        wrong += [f"{address}: {m}" for m in re.findall(r"(?i).{0,30}inconclusive.{0,30}", text)]
        # The admin's side bar lists Solvers on each of its pages.
        body = read(re.sub(r'(?s)<nav class="sticky" id="nav-sidebar".*?</nav>', "", html))
        for term in ("solver", "basis", "kappa"):
            if re.search(rf"(?i)\b{term}s?\b", body) and hints.TERMS[term] not in text:
                wrong.append(f"{address}: no hint for {term}")
        for flag in ("fragile", "duplicates"):
            if re.search(rf">\s*{flag}\s*<", html) and hints.FLAGS[flag] not in text:
                wrong.append(f"{address}: no hint for {flag}")
    assert not wrong, "\n".join(wrong)


def flags_set_in(file):
    """The words, written out or held in constants, that a module gives to a name for flags."""
    path = file.relative_to(Path(judges.__file__).parents[1]).with_suffix("")
    names = vars(import_module(".".join(path.parts).removesuffix(".__init__")))
    for node in ast.walk(ast.parse(file.read_text())):
        match node:
            case (
                ast.keyword("flags", value)
                | ast.Assign([ast.Name("flags")], value)
                | ast.AugAssign(ast.Name("flags"), _, value)
                | ast.Call(ast.Name("flagged" | "_recorded"), [_, value])
                | ast.Dict([*_, ast.Constant("flags")], [*_, value])
                | ast.Return(ast.IfExp(_, ast.Tuple() as value, ast.Tuple([])))
            ):
                listed = (
                    p for p in ast.walk(value) if isinstance(p, ast.Tuple | ast.List | ast.Set)
                )
                for item in (item for part in listed for item in part.elts):
                    if isinstance(item, ast.Constant):
                        yield item.value
                    elif isinstance(item, ast.Name) and item.id.isupper():
                        yield names[item.id]
    yield from (f for each in names.values() if isinstance(each, Outcome) for f in each.flags)


def test_no_flag_basis_or_fault_lacks_a_hint():
    folders = [Path(judges.__file__).with_name("core"), Path(runs.results.__file__).parent]
    files = [file for each in folders for file in each.rglob("*.py") if "flag" in file.read_text()]
    flags = {flag for file in files for flag in flags_set_in(file)}
    assert flags | {match.value for match in Match if match.lenient} == set(hints.FLAGS)
    assert (set(hints.BASES), set(hints.FAULTS)) == (set(Basis), set(Fault))
