import pytest

from kobo.agents.verification.stated_numbers import language_hint, numbers_stand_in, numbers_stand_in_any


@pytest.mark.parametrize(
    ("sentence", "one", "other"),
    [
        ("Der Umsatz lag bei {} Euro.", "3 Millionen", "3 Milliarden"),
        ("Der Umsatz lag bei {} Euro.", "3 Mio.", "3 Mrd."),
        ("Der Umsatz lag bei {} Euro.", "einer Million", "einer Milliarde"),
        ("Der Umsatz lag bei {} Euro.", "drei Millionen", "vier Millionen"),
        ("Der Umsatz lag bei {} Euro.", "1,500", "1500"),
        ("Der Umsatz lag bei {} Euro.", "1,5 Millionen", "5,1 Millionen"),
        ("Umsatz der Firma (in {} Euro): 450", "Mio.", "Mrd."),
        ("Umsatz {}", "3", "3 Mrd"),
        ("Le chiffre est de {} euros.", "3 000", "3 000 000"),
        ("Le chiffre est de {} euros.", "3 millions d'", "3 milliards d'"),
        ("Las ventas son de {} de euros.", "3 mil", "3 mil millones"),
        ("Las ventas son de {} de euros.", "3 millones", "3 billones"),
        ("Выручка составила {} рублей.", "3 млн", "3 млрд"),
        ("收入为{}元。", "3万", "3亿"),
        ("收入为{}元。", "三万", "三亿"),
        ("売上は{}円でした。", "3百万", "3百億"),
        ("매출은 {} 원입니다.", "3억", "3조"),
        ("राजस्व {} रुपये था।", "3 लाख", "3 अरब"),
        ("รายได้ {}บาท", "3 พัน", "3 พันล้าน"),
        ("Doanh thu là {} đồng.", "3 triệu", "3 tỷ"),
        ("Mapato yalikuwa shilingi {} mwaka jana.", "milioni 3", "bilioni 3"),
        ("Käive oli eelmisel aastal {} eurot.", "3 tuhat", "3 sada"),
        ("The revenue was {}.", "a million", "a billion"),
        ("The revenue was {}.", "a million", "half a million"),
        ("The revenue was {}.", "3 lakh", "3 crore"),
        ("The revenue was {}.", "$3mn", "$3tn"),
        ("The revenue was {}.", "five million", "twenty-five million"),
        ("The revenue was {}.", "5 million", "1,5 million"),
        ("It has {} of users.", "millions", "billions"),
    ],
)
def test_a_number_of_another_size_never_passes_and_the_same_one_does(sentence, one, other):
    one, other = sentence.format(one), sentence.format(other)
    assert not numbers_stand_in(one, other) and not numbers_stand_in(other, one)
    assert numbers_stand_in(one, one) and numbers_stand_in(other, other)


@pytest.mark.parametrize(
    ("english", "german"),
    [
        ("1,000 million", "1 Billion"),
        ("1 billion", "1 Billion"),
        ("1,5 billion", "1,5 Billion"),
        ("1,500", "1,500"),
    ],
)
def test_the_same_letters_may_be_another_number_in_german(english, german):
    text, source = f"The debt is {english}.", f"Die Schuld der Firma ist {german}."
    assert not numbers_stand_in(text, source) and not numbers_stand_in(source, text)
    assert not numbers_stand_in_any(text, ["What is it that they have to pay to all of the banks?", source])
    assert "outside English" in language_hint(text, [source]) and not language_hint(text, [text])


def test_each_number_may_come_from_another_source():
    assert numbers_stand_in_any("It rose from 3 to 5.", ["It was 3.", "It is 5."])
    assert not numbers_stand_in_any("It rose from 3 to 6.", ["It was 3.", "It is 5."])


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("It made $1.2m.", "Sales were 1,200,000 in all."),
        ("It has a million users.", "There are 1,000,000 of them."),
        ("It has two hundred users.", "There are 200 people on it."),
        ("It serves millions.", "It has millions of users."),
        ("It ran 3 miles in 20 minutes.", "The 3 laps took 20 of them."),
        ("Revenue was 120.", "| year | revenue | cost |\n| 2024 | 120 | 80 |"),
        ("The café in Zürich has 12 tables.", "There are 12 of them in the café."),
        ("Im Jahr 2024 stieg er um 4,5 %.", "Der Umsatz ist 2024 um 4,5% auf 3 Millionen gestiegen."),
    ],
)
def test_the_same_number_in_other_words_passes(text, source):
    assert numbers_stand_in(text, source)
