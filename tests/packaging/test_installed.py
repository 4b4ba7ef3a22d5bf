"""The package, installed outside the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.docs import commands, fences, surprises
from tests.support.endpoint import Endpoint
from tests.support.installation import Installation

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True, timeout=300)


def wheel(folder):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder / "dist", cwd=ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """A repository of what the checkout would commit."""
    listed = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT)
    for name in filter(None, listed.decode().split("\0")):
        if (ROOT / name).is_file():
            (folder / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "repository" / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        call("git", *command, cwd=folder / "repository")
    return f"git+{(folder / 'repository').as_uri()}"


def install(requirement, environment):
    """Into a new environment that borrows this one's dependencies, but not its checkout.

    A folder named in a `.pth` file is searched for modules, but its own `.pth` files are not read.
    """
    call(sys.executable, "-m", "venv", "--without-pip", environment)
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(str(Path(httpx.__file__).parents[1]))
    options = ["--no-deps", "--no-build-isolation", "--no-cache"]
    call(UV, "pip", "install", "--python", environment / "bin/python", *options, requirement)
    return environment / "bin/evalsite"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Installed from the wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    return install(wheel(folder), folder / "environment")


def contents(command):
    """The files of the installed packages, and their entry points."""
    (packages,) = command.parents[1].glob("lib/python*/site-packages")
    paths = [path for top in ("evalsite", "judges", "runs") for path in (packages / top).rglob("*")]
    return {
        path.relative_to(packages): path.read_bytes()
        for path in [*paths, *packages.glob("*.dist-info/entry_points.txt")]
        if path.is_file() and path.suffix != ".pyc"
    }


def test_a_git_url_installs_what_the_wheel_does(tmp_path, command):
    from_git = contents(install(git_url(tmp_path), tmp_path / "environment"))
    from_wheel = contents(command)
    assert Path("evalsite/static/css/base.css") in from_wheel
    assert [p for p in from_git | from_wheel if from_git.get(p) != from_wheel.get(p)] == []


def test_the_demo_works_with_its_styles_and_scripts(tmp_path, command):
    (tmp_path / "empty").mkdir()
    with Installation(tmp_path / "empty", command=command) as installed:
        where = installed.run("shell", "-c", "import runs; print(runs.__file__)", "-v0").stdout
        assert str(command.parents[1]) in where
        with installed.serve(command="demo") as server:
            client = httpx.Client(base_url=server.url, follow_redirects=True)
            assert "scripted-hasty" in client.get(server.sign_in).text
            pages = [client.get(path) for path in ("/", "/runs/4/", "/results/100/", "/admin/")]
            assert [page.status_code for page in pages] == [200] * 4
            assets = {a for page in pages for a in re.findall(r'"(/static/[^"?]+)', page.text)}
            assert {".css", ".js"} <= {Path(asset).suffix for asset in assets}
            assert [a for a in assets if client.get(a).status_code != 200] == []
        installed.run("export", 6, "hasty.jsonl")
        records = (installed.folder / "hasty.jsonl").read_text()
    kinds = ['"proven"', '"observed"', '"judged"', '"inconclusive"', '"fragile"', '"scripted"']
    assert [kind for kind in kinds if kind not in records] == []


def test_the_first_eval_prints_nothing_surprising(tmp_path, command):
    (tmp_path / "empty").mkdir()
    printed = ""
    with Installation(tmp_path / "empty", command=command) as installed, Endpoint() as grader:
        for language, file, text in fences("first-eval"):
            if file:
                installed.write(file, text)
            for line in commands(language, text):
                done = installed.run(*shlex.split(line)[1:], env=grader.environment)
                assert surprises(done.stderr) == [], line
                printed += done.stdout
    assert "We cannot tell" in printed
