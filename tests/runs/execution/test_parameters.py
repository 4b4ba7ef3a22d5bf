"""Parameters: what reaches the provider, what a run records, and who may set which."""

import pytest
from django.core.exceptions import PermissionDenied

from judges.core.errors import BadInput
from judges.library import catalog
from judges.library.models import Endpoint
from runs.results.models import Run
from tests.support.launching import JUDGE, start


def test_a_graders_parameters_are_layered_recorded_and_part_of_the_cache_key(worker, provider):
    own = {"seed": 1, "top_p": 0.5, "extra_headers": {"X-Team": "data"}}
    Endpoint.objects.create(name="ours", model="openai/m", base_url=provider.url, parameters=own)
    judge = JUDGE | {"parameters": {"seed": 2, "max_tokens": 50}}

    def graded(**parameters):
        return worker.work(start(1, judges=[judge], grader="ours", grader_parameters=parameters))

    run = graded(max_tokens=60, temperature=None)
    [request] = provider.requests
    assert request.body.items() >= {"seed": 2, "top_p": 0.5, "max_tokens": 60}.items()
    assert ("temperature" in request.body, request.headers["x-team"]) == (False, "data")
    assert run.grader_parameters == {"max_tokens": 60, "temperature": None}
    assert run.endpoint_parameters == {"ours": own}

    graded(temperature=None, max_tokens=60, timeout=30)
    assert provider.count == 1
    graded(max_tokens=61, temperature=None)
    assert provider.count == 2
    Endpoint.objects.update(parameters=own | {"extra_headers": {"X-Team": "search"}})
    graded(max_tokens=60, temperature=None)
    assert provider.count == 3


def test_an_editor_cannot_steer_a_judges_calls(editor, provider):
    steered = JUDGE | {"parameters": {"api_base": provider.url}}
    with pytest.raises(BadInput, match="must name its own model"):
        catalog.save(steered)
    with pytest.raises(PermissionDenied, match="Only an admin"):
        start(1, judges=[steered | {"model": "openai/m"}], author=editor)
    with pytest.raises(PermissionDenied, match="Only an admin"):
        start(1, judges=["exact"], grader_parameters={"headers": {"X-A": "b"}}, author=editor)
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"azure_endpoint": "http://127.0.0.1"}, "There is no parameter azure_endpoint"),
        ({"mock_response": "Paris"}, "make up replies"),
        ({"extra_headers": {"Authorization": "Bearer abcdefgh"}}, "seems to hold a secret"),
        ({"extra_body": {"model": "another"}}, "cannot hold model"),
    ],
)
def test_not_even_an_admin_sets_what_is_unlisted_or_secret(admin, parameters, cause):
    with pytest.raises(BadInput, match=cause):
        start(1, "openai/m", parameters=parameters, author=admin)
