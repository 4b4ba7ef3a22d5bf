import json

from benchmarks.proofs import answered, differs_on_real_rows, is_proven, listed
from benchmarks.public_data import spider
from judges.core.sql.prove import prove
from tests.support.schemas import schema_from_ddl


def test_spider_answers_are_proven_and_the_real_rows_agree(shared_data):
    proven = list(filter(is_proven, answered(spider(shared_data))))
    assert len(proven) >= 2030
    assert not list(filter(differs_on_real_rows, set(proven)))


def test_just_the_equivalent_sql_pairs_are_proven(shared_data):
    lines = (shared_data / "sql-pairs/pairs.jsonl").read_text().splitlines()
    proven = list(map(is_proven, listed(shared_data / "sql-pairs", "sqlite")))
    assert proven == [json.loads(line)["equivalent"] for line in lines]


def test_over_half_of_calcite_is_proven(shared_data):
    assert sum(map(is_proven, listed(shared_data / "calcite", "mysql"))) > 116


def test_no_pair_listed_as_a_false_proof_is_proven(shared_data):
    for line in (shared_data / "sql-pairs/wrong-verdicts.jsonl").read_text().splitlines():
        case = json.loads(line)
        if case["fault"] == "false proof":
            schema = schema_from_ddl(case["ddl"], case["dialect"])
            assert not prove(case["gold"], case["output"], schema, case["dialect"]).proven, line
