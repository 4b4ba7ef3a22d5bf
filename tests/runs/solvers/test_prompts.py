from runs.solvers import prompts
from runs.solvers.prompts import NamedPrompt


def test_a_file_takes_another_name_once_the_site_has_moved_on_from_it(db):
    first, second = (prompts.checked({"template": f"{n}: {{input}}"}) for n in ("One", "Two"))
    file = NamedPrompt(name="terse", spec=first)
    assert [prompts.resolve(file).name for _ in range(2)] == ["terse", "terse"]
    prompts.save("terse", second)
    assert [prompts.resolve(file).name for _ in range(2)] == ["terse (file)"] * 2
    assert prompts.resolve("terse").spec.template == second.template
