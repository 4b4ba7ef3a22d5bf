import pytest
from django.db import connection

from runs.execution import planner
from runs.results.create import store_answers
from runs.solvers.output import Output


@pytest.mark.django_db
def test_a_table_is_sampled_once_it_has_grown():
    store_answers([Output("An answer. " * 100)] * 2000)
    sampled = [planner.analyze_one() for _ in range(30)]
    assert (sampled[0], sampled[-1]) == (connection.vendor == "postgresql", False)
    if sampled[0]:
        with connection.cursor() as cursor:
            cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'results_answer'")
            assert cursor.fetchone()[0] == 2000
