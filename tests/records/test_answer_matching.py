import pytest
from hypothesis import given
from hypothesis import strategies as st

from kobo.records.answer_matching import as_choice, option_for, spelling

SAME = [
    [
        "B",
        "b",
        "(B)",
        "B.",
        "B)",
        "[B]",
        "**B**",
        "$B$",
        "B,",
        "`B`",
        '"B"',
        "**(B).**",
        "\\boxed{\\text{B}}",
    ],
    ["B", "\uff22", "\u201cB\u201d", " B\u00a0"],
    ["yes", "Yes.", "Y", "TRUE", "yes!", "1", "1.0"],
    ["no", "N", "False", "0", "No."],
    ["42", "42.0", "42.00", "+42", "042", "4.2e1", "42.", "$42$", "\uff14\uff12"],
    ["1200", "1,200", "1200.0", "1,200.00"],
    ["0.5", ".5", "0.50"],
    ["-3", "\u22123", "-3.0", "(-3)"],
    ["Caf\u00e9", "cafe\u0301", "CAF\u00c9"],
    ["New York", "new  york", "New\u00a0York."],
    ["x + 1", "x+1", "$x+1$"],
]
DIFFERENT = [
    ["C", "C++", "C#"],
    ["A", "A-", "A+", "A*"],
    ["3", "-3", "3%", "$3", "3!", "0.3", "30"],
    ["1,2", "12", "1.2", "1 2", "1/2"],
    ["(0, 1)", "[0, 1]", "(0, 1]"],
    ["2\u00b2", "22"],
    ["a part", "apart"],
    [".NET", "NET"],
    ["(a)(b)", "a)(b"],
    ["12345678901234567890", "12345678901234567891"],
    ["buy", "up", "long", "bullish"],
    ["?", "!", "-", "*", "()"],
]


@pytest.mark.parametrize("answers", SAME, ids=ascii)
def test_answers_that_differ_only_in_spelling_are_the_same(answers):
    assert {as_choice(answer) for answer in answers} == {as_choice(answers[0])}


@pytest.mark.parametrize("answers", DIFFERENT, ids=ascii)
def test_a_mark_that_carries_meaning_stays(answers):
    assert len({as_choice(answer) for answer in answers}) == len(answers)


@given(
    st.from_regex(r"[A-Za-z][A-Za-z0-9+#]{0,6}", fullmatch=True),
    st.lists(st.sampled_from(["({})", "**{}**", "${}$", " {} ", '"{}"', "[{}]"]), max_size=3, unique=True),
)
def test_wrapping_an_answer_changes_nothing(answer, wrappers):
    wrapped = answer.swapcase()
    for wrapper in wrappers:
        wrapped = wrapper.format(wrapped)
    assert spelling(wrapped) == spelling(f"{wrapped.strip()}.") == spelling(answer)


def test_market_words_are_one_side_only_on_a_market():
    assert {as_choice(word, is_market=True) for word in ("Buy", "long", "Strong Buy", "**bullish**")} == {
        "up"
    }


@pytest.mark.parametrize(
    ("answer", "options", "named"),
    [("(b)", "A B", "B"), ("y", "Yes No", "Yes"), ("yes", "1 2 3", None), ("3.10", "3.1 3.10", "3.10")],
)
def test_an_answer_names_its_option(answer, options, named):
    assert option_for(answer, options.split()) == named
