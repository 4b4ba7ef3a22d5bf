from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.db import connection, transaction

from judges.core.output import Output
from runs.execution import table_statistics
from runs.results.create import store_answers
from runs.solvers.answer import NewAnswer

pytestmark = pytest.mark.django_db(transaction=True)


def estimate(table):
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = %s", [table])
        return cursor.fetchone()[0]


def analyze_elsewhere():
    try:
        return table_statistics.refresh()
    finally:
        connection.close()


def test_a_table_is_sampled_only_by_those_who_can_see_that_it_has_grown():
    with transaction.atomic(), ThreadPoolExecutor(1) as other:
        store_answers([NewAnswer(Output("An answer. " * 100))] * 2000)
        if not settings.TEAM_TESTS:
            assert table_statistics.refresh() == []
            return
        assert "results_answer" not in other.submit(analyze_elsewhere).result()
        assert "results_answer" in table_statistics.refresh()
        assert estimate("results_answer") == 2000
