"""A suite of sums, and loopback models whose answers depend on the model and on the prompt."""

import re

from judges.library.models import Endpoint
from runs.solvers import prompts
from runs.solvers.template import PromptSpec
from runs.suites.store import store_cases

SIZE = 12
CASES = [
    {"id": f"s{n}", "input": f"What is {n} + {n}?", "expected": str(2 * n), "size": "big" * (n > 9)}
    for n in range(SIZE)
]
DIGITS = "Answer in digits.\n\n{question}"
# It mends what DIGITS mends, but spoils the answer to s1.
HASTY = "Answer in digits, at once.\n\n{question}"
# Passes by model, with the default prompt and with DIGITS.
PASSES = {"small": (5, 8), "medium": (6, 10), "large": (8, 12)}
_WRONG_EVERY = {"small": 3, "medium": 6}


def answer(request):
    """A weaker model gets more sums wrong. Unless asked for digits, each writes prose from 8 up."""
    n, step = int(re.search(r"\d+", request.prompt)[0]), _WRONG_EVERY.get(request.body["model"])
    if (step and n % step == 0) or (n == 1 and "at once" in request.prompt):
        return "-1"
    return str(2 * n) if n < 8 or "digits" in request.prompt else f"It comes to {2 * n}, I think."


def set_up(provider):
    """Store the suite, the prompt `digits` and an endpoint for each model. `small` has no price."""
    provider.script = answer
    for name, price in (("small", None), ("medium", 1), ("large", 10)):
        Endpoint.objects.create(
            name=name,
            model=f"openai/{name}",
            base_url=provider.url,
            input_price=price,
            output_price=price and 2 * price,
        )
    prompts.save("digits", PromptSpec(template=DIGITS))
    return store_cases("sums", CASES)
