import pytest
from hypothesis import given
from hypothesis import strategies as st

from judges.core.errors import BadInput
from runs.review.labels import import_labels
from runs.suites.identity import NOWHERE, pair_cases, same_case
from runs.suites.outputs import read_outputs
from runs.suites.readers import table_of
from runs.suites.store import store_cases
from tests.support.review import Desk, result_of, verdicts
from tests.support.runs import make_run

pytestmark = pytest.mark.django_db

SPAIN, FRANCE, JAPAN = (
    {"input": f"Capital of {country}?", "expected": city}
    for country, city in (("Spain", "Madrid"), ("France", "Paris"), ("Japan", "Tokyo"))
)


def versions(*lists):
    return [store_cases("capitals", cases) for cases in lists]


def test_a_case_that_moved_and_had_its_gold_changed_pairs_by_its_question():
    old, new = versions([SPAIN, FRANCE], [JAPAN, SPAIN | {"expected": "Madrid."}, FRANCE])
    pairs = pair_cases(old, new)
    assert (list(pairs.places), pairs.edited, pairs.reworded) == ([1, 2], {0}, set())
    assert same_case(old.cases.get(key="1"), new).expected == "Madrid."


def test_a_row_number_does_not_pair_wholly_different_cases_but_a_given_id_does():
    assert list(pair_cases(*versions([SPAIN, FRANCE], [SPAIN, JAPAN])).places) == [0, NOWHERE]
    assert pair_cases(*versions([FRANCE | {"id": "x"}], [JAPAN | {"id": "x"}])).reworded == {0}


def test_a_reworded_case_pairs_but_takes_no_output():
    old, new = versions([SPAIN], [SPAIN | {"input": "What is the capital of Spain?"}])
    assert (list(pair_cases(old, new).places), pair_cases(old, new).edited) == ([0], {0})
    assert same_case(old.cases.get(), new) is None


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ("Is 0?", "New 0?", NOWHERE),
        ("Is 100017 prime?", "Is 100019 prime?", NOWHERE),
        ("Is 3 > 5?", "Is 5 > 3?", NOWHERE),
        ("Is 2 + 2 four?", "Is 2 * 2 four?", NOWHERE),
        ("Is Paris in France?", "Is Lyon in France?", NOWHERE),
        ("Is Paris the captial?", "Is Paris the capital?", 0),
        ("is paris big", "Briefly: is Paris big?", 0),
    ],
)
def test_a_row_with_the_same_gold_pairs_only_if_it_is_plainly_reworded(before, after, place):
    old, new = versions(*([{"input": text, "expected": "yes"}] for text in (before, after)))
    assert [*pair_cases(old, new).places] == [*pair_cases(new, old).places] == [place]


def test_repeated_cases_all_pair_in_order():
    old, new = versions([SPAIN, SPAIN], [JAPAN, FRANCE, SPAIN, SPAIN])
    assert list(pair_cases(old, new).places) == [2, 3]


ROWS = st.lists(st.tuples(st.sampled_from("ABCD"), st.sampled_from("xy")), min_size=1, max_size=6)


@given(ROWS, ROWS)
def test_an_output_never_reaches_another_question(before, after):
    old, new = versions(*([{"input": q, "expected": a} for q, a in r] for r in (before, after)))
    pairs = pair_cases(old, new)
    paired = [place for place in pairs.places if place != NOWHERE]
    assert len(paired) == len(set(paired))
    for question in "ABCD":
        here, there = ([n for n, r in enumerate(rs) if r[0] == question] for rs in (before, after))
        reached = {pairs.place_of_output(position) for position in here} - {NOWHERE}
        assert reached <= set(there)
        assert len(reached) == min(len(here), len(there))


def test_the_queue_and_a_results_page_follow_a_case_whose_row_moved(client_of, reviewer):
    old, new = versions([SPAIN, FRANCE], [JAPAN, SPAIN, FRANCE])
    base, other = make_run("pf", suite=old, name="base"), make_run("fff", suite=new)
    client = client_of(reviewer)
    for query, keys in (("was=pass", ["2"]), ("was=opposite", ["2"]), ("was=", ["2", "3"])):
        assert Desk(client, f"run={other.pk}&base={base.pk}&{query}").keys() == keys
    pages = [client.get(result_of(other, n).get_absolute_url()).text for n in (0, 1)]
    link = f'href="{result_of(base).get_absolute_url()}"'
    assert [link in page for page in pages] == [False, True]


def test_outputs_and_labels_of_an_older_version_follow_their_questions(reviewer):
    _, new = versions([SPAIN, FRANCE], [JAPAN, SPAIN])
    spain = {"id": "1", "input": SPAIN["input"]}
    cases = dict(new.cases.values_list("input", "pk"))
    assert list(read_outputs([spain | {"output": "Madrid"}], new)) == [cases[SPAIN["input"]]]
    prompted = {"id": "1", "input": "Answer briefly: Capital of Japan?", "output": "Tokyo"}
    assert list(read_outputs([prompted], new)) == [cases[JAPAN["input"]]]
    with pytest.raises(BadInput, match="not that of the suite's case '2'"):
        read_outputs([{"id": "2", "input": FRANCE["input"], "output": "Paris"}], new)

    run = make_run("ff", suite=new)
    import_labels(run, table_of([spain | {"label": "pass"}], "labels"), reviewer)
    assert verdicts(run) == "fp"
