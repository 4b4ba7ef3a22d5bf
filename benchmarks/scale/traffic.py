"""People using a server: one who opens every page, and reviewers at work."""

import gzip
import json
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from secrets import token_hex
from typing import Any, NamedTuple
from urllib.parse import urlsplit

REVIEWERS = 20
SECONDS_A_DECISION = 5.0
# As the Review page does, a reviewer holds this many cases and asks for more when half are left.
AHEAD = 8
CSRF = "c" * 32


class Stop(NamedTuple):
    """`heavy` marks comparing or searching runs of 100,000 cases."""

    address: str
    heavy: bool = False


class Person:
    """`times` holds, by address, the milliseconds from each request to its last byte."""

    def __init__(self, url: str, cookie: str, token: str = "") -> None:
        self.times: dict[str, list[float]] = defaultdict(list)
        self._host, self._token = urlsplit(url).netloc, token
        self._headers = {"Cookie": cookie, "X-CSRFToken": CSRF, "Accept-Encoding": "gzip"}

    def ask(self, address: str, sent: object = None) -> bytes:
        headers = self._headers
        if address.startswith("/api/"):
            headers = headers | {"Authorization": f"Bearer {self._token}"}
        method, body = ("GET", None) if sent is None else ("POST", json.dumps(sent).encode())
        with closing(HTTPConnection(self._host)) as connection:
            started = time.perf_counter()
            connection.request(method, address, body, headers)
            reply = connection.getresponse()
            content = reply.read()
            self.times[address].append((time.perf_counter() - started) * 1000)
        if reply.status != (302 if "/next/" in address else 200):
            raise SystemExit(f"{address} answered {reply.status}.")
        return gzip.decompress(content) if reply.getheader("Content-Encoding") else content


@contextmanager
def reviewing(people: Sequence[Person], runs: Sequence[int]) -> Iterator[None]:
    """They work through these runs' queues, so nothing that is known of the runs stays true."""
    done = threading.Event()
    with ThreadPoolExecutor(len(people)) as pool:
        working = [
            pool.submit(_review, person, runs[n % len(runs)], random.Random(n), done)
            for n, person in enumerate(people)
        ]
        try:
            yield
        finally:
            done.set()
        for each in working:
            each.result()


def _review(person: Person, run: int, chance: random.Random, done: threading.Event) -> None:
    sitting = token_hex(16)
    held: list[dict[str, Any]] = []
    given: list[int] = []
    while not done.wait(chance.uniform(0, 2 * SECONDS_A_DECISION)):
        said = {"act": chance.choice(["pass", "fail"]), "reason": "Read.", "token": token_hex(8)}
        acts = [held.pop(0) | said] if held else []
        want = (AHEAD - len(held) if given else 2) * (len(held) <= AHEAD // 2)
        holding = [card["result"] for card in held]
        sent = {"sitting": sitting, "acts": acts, "want": want, "holding": holding, "given": given}
        reply = json.loads(person.ask(f"/review/sync/?run={run}", sent))
        if len(reply["cards"]) < want or any(answer["refusal"] for answer in reply["answers"]):
            raise SystemExit(f"A reviewer of run {run} ran out of cases, or was refused.")
        held += [{"result": card["id"], "seen": reply["seen"]} for card in reply["cards"]]
        given += [card["id"] for card in reply["cards"]]
