"""A grader whose verdict depends only on the case, and that keeps the account of what was paid."""

import random
import re
import time
from collections import Counter
from statistics import median_low
from zlib import crc32

from tests.support.endpoint import Endpoint, Reply

ERROR_STATUSES = (429, 500, 502, 503)


class Grader(Endpoint):
    """`paid` counts the replies given for each case, even those that nobody lived to read."""

    def __init__(self, seed, error_share, delay):
        super().__init__(self._grade, delay=delay, record=False)
        self.error_share = error_share
        self.paid, self.errors = Counter(), 0
        self._chance, self._recent, self._latest = random.Random(seed), [], {}
        # For each reply that was paid for again: its key, when it was given, and when repeated.
        self.lost = []

    def in_flight(self, key):
        """The paid calls that were made with this key and are not answered yet."""
        since = time.monotonic() - self.delay
        return sum(used == key and began > since for began, used in self._recent[-200:])

    def pace(self):
        """Paid calls a second while the run is at work: the median over calls, not over seconds."""
        by_second = Counter(int(began) for began, _ in self._recent)
        return median_low(by_second[int(began)] for began, _ in self._recent)

    def _grade(self, request):
        if self._chance.random() < self.error_share:
            self.errors += 1
            return Reply("Try again.", status=self._chance.choice(ERROR_STATUSES))
        case = re.search(r"Question (\d+)\?", request.prompt)[1]
        self.paid[case] += 1
        now = time.monotonic()
        self._recent.append((now, request.key))
        if case in self._latest:
            self.lost.append((*self._latest[case], now))
        self._latest[case] = request.key, now
        score = crc32(case.encode()) % 11 / 10
        return f'{{"reason": "Case {case} earns {score}.", "score": {score}}}'
