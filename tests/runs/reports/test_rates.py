from runs.reports.rates import Rate, percent


def test_a_rate_shows_its_denominator_and_its_undecided_share():
    assert Rate(723, 226, 51).sentence == "72.3% pass (723 of 1,000); 51 undecided, so up to 77.4%"
    assert Rate(3, 1, 4).sentence == "37.5% pass (3 of 8); 4 undecided, so up to 87.5%"
    assert Rate(3, 1, 0).sentence == "75.0% pass (3 of 4)"
    assert Rate(0, 0, 0).interval == (0, 1)


def test_nearly_all_is_not_shown_as_all():
    assert [percent(share) for share in (0, 1e-5, 0.99999, 1)] == [
        "0.0%",
        "0.1%",
        "99.9%",
        "100.0%",
    ]
