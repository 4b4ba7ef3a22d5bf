from runs.suites.databases.layout import Layout


def test_a_folder_may_hold_migrations_or_a_schema_for_each_database():
    numbered = Layout(["1_a.sql", "2_b.sql"], schemas=True)
    assert [numbered.find(name) for name in ("", "shop", "2_b")] == [".", ".", "2_b.sql"]
    several = Layout(["crm.sql", "shop/1_a.sql", "shop/2_b.sql"], schemas=True)
    assert [several.find(name) for name in ("", "crm", "shop")] == [None, "crm.sql", "shop"]
    assert several.files_of("shop") == ["shop/1_a.sql", "shop/2_b.sql"]
