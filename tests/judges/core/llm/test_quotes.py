import random

from judges.core.llm.quotes import Quotable


def test_a_quotation_is_found_however_it_was_tidied():
    text = "It’s **20%** off. 退货需要三十天。Call us, day or night, on weekdays. Yes. Yes."
    answer = Quotable(text)
    quotes = ["it's 20% off", "20%", "三十天", "Call us … on weekdays", "Yes", "Yes", "Free", ""]
    spans = [answer.find(quote) for quote in quotes]
    assert [span and text[slice(*span)] for span in spans] == [
        "It’s **20%** off", "20%", "三十天", "Call us, day or night, on weekdays", "Yes", "Yes",
        None, None,
    ]  # fmt: skip
    assert spans[4] != spans[5]


def test_any_run_of_words_is_found_as_it_stands():
    chance = random.Random(2)
    for _ in range(200):
        words = chance.choices(["a", "İb", "ß", "$5", "c.", "**d**", "語", "e\n"], k=12)
        start = chance.randrange(10)
        text, quote = " ".join(words), " ".join(words[start : start + 3]).strip()
        found = text[slice(*Quotable(text).find(quote))]
        assert found.strip("$*.").split() == quote.strip("$*.").split()
