"""Evalsite as users run it: the real command, server and workers, on a home of its own."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
from django.conf import settings

COMMAND = Path(sys.executable).with_name("evalsite")


class Installation:
    """On the team set-up it also has a PostgreSQL database of its own.

    Its database starts as a copy of the `template` installation's, if there is one.
    """

    def __init__(self, folder, team=False, command=COMMAND, template=None):
        self.folder, self.home, self.command = folder, folder / "home", command
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("EVALSITE_", "DJANGO_", "OPENAI_", "ANTHROPIC_"))
        }
        self.env["EVALSITE_HOME"] = str(self.home)
        self._database = f"evalsite_test_{uuid.uuid4().hex}" if team else None
        self.team, self.database_name = team, self._database or "evalsite"
        self._processes = []
        if team:
            copied = f"TEMPLATE {template.database_name}" if template else ""
            _on_server(f"CREATE DATABASE {self._database} {copied}")
            server = urlsplit(os.environ["EVALSITE_TEST_POSTGRES"])
            self.env["EVALSITE_DATABASE_URL"] = server._replace(path=self._database).geturl()
            self.env["EVALSITE_BROKER_URL"] = os.environ.get("EVALSITE_TEST_REDIS", "")
        elif template:
            shutil.copytree(template.home, self.home)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self._processes:
            stop(process)
        if self._database:
            _on_server(f"DROP DATABASE {self._database} WITH (FORCE)")

    def write(self, name, content):
        """A file in the working folder: text, or a list of records as JSON Lines."""
        lines = [content] if isinstance(content, str) else (f"{json.dumps(r)}\n" for r in content)
        with (self.folder / name).open("w") as file:
            file.writelines(lines)
        return name

    def start(self, *args, env=None, stderr=subprocess.PIPE):
        """The command, in the background."""
        return self.spawn([self.command, *map(str, args)], env, stderr)

    def spawn(self, program, env=None, stderr=subprocess.PIPE):
        """Any program, in the background, with the installation's folder and variables."""
        process = subprocess.Popen(
            program,
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
        self._processes.append(process)
        return process

    def run(self, *args, status=0, env=None, timeout=180):
        """The finished command, which must have ended with this status."""
        return _finished(self.start(*args, env=env), status, timeout)

    def script(self, *arguments, env=None):
        """Plain Python, with these arguments and no Django set-up, once it has succeeded."""
        return _finished(self.spawn([sys.executable, *arguments], env))

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def results(self, run):
        """A run's exported records."""
        self.run("export", run, "results.jsonl")
        return [*map(json.loads, (self.folder / "results.jsonl").read_text().splitlines())]

    def python(self, code):
        """What this code prints in a process of the installation, which can import the tests."""
        ready = "from evalsite.start import prepare; prepare()"
        env = {"PYTHONPATH": str(Path(__file__).parents[2])}
        return self.run("shell", "--no-imports", "-c", f"{ready}\n{code}", env=env).stdout

    def query(self, sql):
        """Rows straight from its database, without the cost of a command."""
        if self.team:
            with psycopg.connect(self.env["EVALSITE_DATABASE_URL"]) as connection:
                return connection.execute(sql).fetchall()
        with closing(sqlite3.connect(self.home / "evalsite.sqlite3", timeout=60)) as connection:
            return connection.execute(sql).fetchall()

    def background(self, *args, env=None):
        """A long-lived command once it is ready, with what it printed as `.said`."""
        log = self.folder / f"{args[0]}-{len(self._processes)}.log"
        with log.open("w") as stderr:
            process = self.start(*args, "--json", env=env, stderr=stderr)
        line = process.stdout.readline()
        assert line, log.read_text()
        process.said, process.log = json.loads(line), log
        return process

    @contextmanager
    def serve(self, *args, command="serve", env=None):
        """The server, with its `.url` (no closing slash) and the admin's `.sign_in` link."""
        server = self.background(command, "--port", 0, *args, env=env)
        server.url, server.sign_in = server.said["url"].rstrip("/"), server.said["sign_in"]
        try:
            yield server
        finally:
            stop(server)


def _finished(process, status=0, timeout=180):
    stdout, stderr = process.communicate(timeout=timeout)
    assert process.returncode == status, f"status {process.returncode}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def stop(process):
    if process.poll() is None:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
    for pipe in filter(None, (process.stdout, process.stderr)):
        pipe.close()


def eventually(condition, seconds=60):
    """The first true value that the function returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def survivors(processes, seconds=20):
    """Those that have not ended in time. An orphan that has ended may wait long to be reaped."""
    deadline = time.monotonic() + seconds
    while (alive := [*filter(is_alive, processes)]) and time.monotonic() < deadline:
        time.sleep(0.03)
    return alive


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _on_server(statement):
    with psycopg.connect(os.environ["EVALSITE_TEST_POSTGRES"], autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("migrated"), team=settings.TEAM_TESTS) as made:
        made.python("")
        yield made


@pytest.fixture
def installation(tmp_path, request):
    """Its tables are already made, unless the test is marked `new_home`."""
    new = request.node.get_closest_marker("new_home")
    template = None if new else request.getfixturevalue("_migrated")
    with Installation(tmp_path, team=settings.TEAM_TESTS, template=template) as made:
        yield made
