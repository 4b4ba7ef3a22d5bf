"""The Python examples in a real script, beside a real server that has a user's judge installed."""

import re
import tomllib

import httpx
import pytest

from tests.support.docs import SHOP, fences, surprises
from tests.support.endpoint import Endpoint
from tests.support.installation import Installation

SHOUTING = """
import evalsite

class Shouting(evalsite.Check):
    '''The output is in capitals.'''

    kind: str = "shouting"

    async def assess(self, attempt, services):
        return self.met("Loud.") if attempt.output.isupper() else self.unmet("Quiet.")
"""

pytestmark = pytest.mark.one_setup


@pytest.fixture(scope="module")
def site(tmp_path_factory, django_db_setup):
    """An installation whose server is up, and a browser's session as its admin."""
    folder, packages = tmp_path_factory.mktemp("docs"), tmp_path_factory.mktemp("packages")
    _install(packages, tomllib.loads(fences("judges", "toml")[0].text))
    with (
        Installation(folder) as made,
        made.serve("--processes", 1, env={"PYTHONPATH": str(packages)}) as server,
        httpx.Client(base_url=server.url, follow_redirects=True, timeout=60) as admin,
    ):
        admin.get(server.sign_in)
        yield made, admin


def _install(packages, project):
    """What an installer would leave for the page's pyproject.toml."""
    [(group, points)] = project["project"]["entry-points"].items()
    [(kind, target)] = points.items()
    module = packages / f"{target.partition(':')[0].replace('.', '/')}.py"
    module.parent.mkdir()
    module.write_text(SHOUTING)
    (info := packages / "my_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{kind} = {target}\n")


def _submit(admin, address, **fields):
    form = admin.get(address).text
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
    return admin.post(address, data={"csrfmiddlewaretoken": token, **fields}).text


def test_the_first_script_has_at_most_fifteen_lines():
    assert len(fences("python", "python")[0].text.splitlines()) <= 15


def test_the_scripts_run_and_show_in_the_dashboard(site, shared_data):
    installation, admin = site
    (installation.folder / "simple_qa_test_set.csv").symlink_to(
        shared_data / "simpleqa" / "simple_qa_test_set.csv"
    )
    installation.write("shop.sql", SHOP)
    script = "\n".join(f.text for name in ("python", "coming-from") for f in fences(name, "python"))
    tests = re.findall(r"^def (test_\w+)", script, re.MULTILINE)
    installation.write("examples.py", "\n".join([script, *(f"{name}()" for name in tests)]))
    with Endpoint() as grader:
        done = installation.script("examples.py", env=grader.environment)
    assert (len(tests), grader.count) == (2, 11)
    assert surprises(done.stderr) == []
    url, *table, mean, rate = done.stdout.splitlines()
    assert len([row for row in table if row.endswith("1.0")]) == 10
    assert mean == rate == "1.0"
    assert url.startswith(str(admin.base_url))
    shown = admin.get(url).text
    assert all(text in shown for text in ("(10 of 10)", "fuzzy-match", "brief"))
    assert f'href="{httpx.URL(url).path}"' in admin.get("/").text


def test_a_judge_from_an_entry_point_is_in_the_admin_and_scores_in_a_worker(site):
    installation, admin = site
    assert "The output is in capitals." in admin.get("/admin/library/judge/add/").text
    _submit(admin, "/admin/library/judge/add/?kind=shouting", name="loud", otherwise="fail")
    [token] = re.findall(r"evs_[\w-]+", _submit(admin, "/tokens/", name="ci"))
    cases = installation.write("c.jsonl", [{"input": "?", "output": text} for text in "HIb"])
    # This command has neither the package nor the server's home.
    elsewhere = {"EVALSITE_TOKEN": token, "EVALSITE_HOME": str(installation.folder / "ci")}
    options = ["--judge", "loud", "--fail-under", 0.9, "--server", admin.base_url]
    [run] = installation.json("run", cases, *options, env=elsewhere, status=1)["runs"]
    assert run["judges"]["loud"]["counts"] == {"pass": 2, "fail": 1, "inconclusive": 0}
    assert not list((installation.folder / "ci").glob("*.sqlite3"))
