"""Brokers that the harness owns, and so may take away, and its own way of sending to them."""

import shutil
import socket
import subprocess
from contextlib import suppress

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from tests.support.installation import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Broker:
    def __init__(self, installation, **settings):
        self._queue = f"evalsite-{installation.database_name}"
        self._app = Celery(set_as_current=False, fixups=[])
        self._app.conf.update(task_publish_retry=False, task_ignore_result=True, **settings)

    def repeat(self):
        """Send one more message than there are batches. False if the broker is away."""
        with suppress(OperationalError, OSError), self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            self._app.send_task("evalsite.score_batch", queue=self._queue, connection=connection)
            return True
        return False


class Redis(Broker):
    """It keeps nothing on disk, so a restart loses every message."""

    def __init__(self, installation):
        self._port, self._folder = free_port(), installation.folder
        url = installation.env["EVALSITE_BROKER_URL"] = f"redis://127.0.0.1:{self._port}/0"
        super().__init__(installation, broker_url=url)
        self._client = redis.Redis.from_url(url)

    def start(self):
        self._process = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""],
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def waiting(self):
        return self._client.llen(self._queue)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self._client.ping()


class Folder(Broker):
    """The embedded broker is a folder and no process. Stopping it removes it and its messages."""

    def __init__(self, installation):
        self._folder = installation.home / "messages"
        super().__init__(
            installation,
            broker_url="filesystem://localhost",
            broker_transport="evalsite.broker:Transport",
            broker_transport_options=dict.fromkeys(
                ["data_folder_in", "data_folder_out"], str(self._folder)
            ),
        )

    def start(self):
        self._folder.mkdir(parents=True, exist_ok=True)

    def stop(self):
        shutil.rmtree(self._folder, ignore_errors=True)

    def waiting(self):
        return len(list(self._folder.glob(f"*.{self._queue}.msg")))
