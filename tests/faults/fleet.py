"""The server and the workers, each started again when it is killed, as a supervisor would."""

import socket
from contextlib import suppress

import psutil

from tests.faults.brokers import free_port
from tests.support.installation import eventually, is_alive, survivors

SERVER = "server"


class Fleet:
    """Each member calls the grader with a key of its own. On a team, each has its own home too.

    `on_kill` is given the key of a worker, or of its server, the moment that it is killed.
    """

    def __init__(self, installation, grader_url, workers, on_kill):
        self._grader_url, self._on_kill = grader_url, on_kill
        self._installation, self._port = installation, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.workers = [f"worker-{n}" for n in range(workers)]
        self.logs, self._members = [], {}
        for name in (SERVER, *self.workers):
            self._start(name)

    @staticmethod
    def key(name):
        return f"sk-loopback-{name}-0123456789abcdef"

    def wait_until_ready(self):
        count = "SELECT COUNT(*) FROM execution_worker"
        eventually(lambda: self._installation.query(count) == [(len(self._members),)], 180)

    def kill(self, name):
        """Kill a worker, or the server's master process, whose children must then end too."""
        victim = self._members[name]
        children = psutil.Process(victim.pid).children(recursive=True)
        victim.kill()
        self._on_kill(self.key(name))
        victim.wait()
        assert not survivors(children), f"Killing {name} left orphans."
        if name == SERVER:
            eventually(self._port_is_free)
        self._start(name)

    def kill_child(self, scorer):
        """Kill the server's own worker, or else one of its processes that serve pages."""
        pids = {pid for (pid,) in self._installation.query("SELECT pid FROM execution_worker")}
        for child in psutil.Process(self._members[SERVER].pid).children():
            if (child.pid in pids) == scorer and is_alive(child):
                child.kill()
                if scorer:
                    self._on_kill(self.key(SERVER))
                return True
        return False

    def _start(self, name):
        env = {"OPENAI_BASE_URL": self._grader_url, "OPENAI_API_KEY": self.key(name)}
        if self._installation.team:
            env["EVALSITE_HOME"] = str(self._installation.folder / name)
        command = ("serve", "--port", self._port) if name == SERVER else ("worker",)
        self._members[name] = self._installation.background(*command, env=env)
        self.logs.append(self._members[name].log)

    def _port_is_free(self):
        with suppress(OSError), socket.create_server(("127.0.0.1", self._port)):
            return True
