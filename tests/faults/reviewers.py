"""People who override verdicts through the real server while it is being killed."""

import random
import threading
from contextlib import closing, suppress
from secrets import token_hex

import httpx

NAMES = ("first-reviewer", "second-reviewer")
PAUSE = 0.15

_ENROL = f"""
from runs.accounts import links
from runs.accounts.models import Role, User
for name in {NAMES}:
    print(links.issue(User.objects.create_user(name, role=Role.REVIEWER)))
"""


def enrol(installation, url, run, seed):
    tokens = installation.python(_ENROL).split()
    return [Reviewer(installation, url, run, n, token, seed) for n, token in enumerate(tokens)]


class Reviewer(threading.Thread):
    """`sent` and `acknowledged` give the verdict and reason by result. Nobody decides one twice."""

    def __init__(self, installation, url, run, number, token, seed):
        super().__init__(name=NAMES[number], daemon=True)
        self.sent, self.acknowledged, self.refusals = {}, {}, []
        self.done = threading.Event()
        self._installation, self._run, self._number = installation, run, number
        self._chance = random.Random(f"{seed} {number}")
        self._client = httpx.Client(base_url=url, follow_redirects=True, timeout=90)
        self._client.get(f"/sign-in/{token}/").raise_for_status()
        cookies = self._client.cookies
        csrf = next(cookies[name] for name in cookies if name.startswith("csrftoken"))
        self._client.headers.update({"X-CSRFToken": csrf, "HX-Request": "true"})

    def run(self):
        with closing(self._client):
            while not self.done.wait(PAUSE):
                latest = self._installation.query(
                    f"SELECT id FROM results_result WHERE run_id = {self._run} AND verdict <> '' "
                    f"AND id % {len(NAMES)} = {self._number} ORDER BY id DESC LIMIT 100"
                )
                if fresh := [pk for (pk,) in latest if pk not in self.sent]:
                    with suppress(httpx.TransportError):
                        self._decide(self._chance.choice(fresh))

    def _decide(self, result):
        verdict, reason = self._chance.choice(["pass", "fail"]), f"Read {result} closely."
        self.sent[result] = verdict, reason
        form = {"act": verdict, "reason": reason, "token": token_hex(8), "seen": 0}
        response = self._client.post(f"/results/{result}/decide/", data=form)
        if response.headers.get("HX-Refresh") == "true":
            self.acknowledged[result] = verdict, reason
        else:
            self.refusals.append(f"{response.status_code}: {response.text[:300]}")
