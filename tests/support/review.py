"""Reading runs back, and working a review queue as its page does."""

import json
from itertools import count
from secrets import token_hex

from runs.review import history
from runs.review.labels import import_labels
from runs.suites.readers import table_of

WORDS = {"p": "pass", "f": "fail", "i": "inconclusive"}


def history_of(result):
    """Everything said about its verdicts, newest first."""
    return history.of_subjects(result.judgements.values_list("subject", flat=True))


def result_of(run, position=0):
    return run.results.model.objects.get(run=run, position=position)


def ids(run):
    return list(run.results.order_by("position").values_list("pk", flat=True))


def verdicts(run):
    """After review, as in "ppfi"."""
    return "".join(
        v[:1] for v in run.results.order_by("position").values_list("verdict", flat=True)
    )


def label(run, said):
    """Import labels: a string such as "pf-p" in the run's order, or a dict by id."""
    said = said if isinstance(said, dict) else dict(enumerate(said, 1))
    rows = [{"id": key, "verdict": WORDS[word]} for key, word in said.items() if word != "-"]
    return import_labels(run, table_of(rows, "labels"))


class Desk:
    """One open Review page."""

    def __init__(self, client, query=""):
        self.client, self.address = client, f"/review/sync/?{query}"
        self.sitting, self.tokens = token_hex(16), count()
        self.seen, self.holding, self.left = {}, [], None

    def exchange(self, **asked):
        body = {"sitting": self.sitting, "given": list(self.seen), "holding": self.holding}
        response = self.client.post(self.address, body | asked, "application/json")
        assert response.status_code == 200, response.content
        reply = response.json()
        self.seen |= {card["id"]: reply["seen"] for card in reply["cards"]}
        self.holding += [card["id"] for card in reply["cards"]]
        self.left = reply["left"]
        return reply

    def take(self, want=20):
        return self.exchange(want=want, count=True)["cards"]

    def keys(self, want=20):
        return [card["key"] for card in self.take(want)]

    def act(self, result, act, **fields):
        """The refusal, which is empty if it was stored."""
        sent = {"result": result, "act": act, "token": str(next(self.tokens)), **fields}
        self.holding = [each for each in self.holding if each != result]
        return self.exchange(acts=[{"seen": self.seen[result], **sent}])["answers"][0]["refusal"]


def drafting_grader(request):
    """Its first draft passes everything. Once improved, it fails what is rude."""
    if "current_criteria" in request.prompt:
        return json.dumps({"criteria": "It is not impolite.", "steps": ["Read\nit."]})
    if "person_said" in request.prompt:
        return json.dumps({"criteria": "It <b>answers</b>.", "steps": []})
    failed = "not impolite" in request.prompt and "rude" in request.prompt
    return json.dumps({"reason": "So.", "score": int(not failed)})
