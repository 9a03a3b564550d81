import unicodedata

import pytest

from kobo import KoboError
from kobo.recording.pseudonyms import Pseudonym
from kobo.records.person_names import Name, glance_for, loosely, unescaped


def verdict(person, text, field="text"):
    matches = Pseudonym(Name.of(person)).matches(text, field)[1]
    # The quick search that chooses which rows to look at must miss none.
    assert not matches or glance_for(person).search(loosely(unescaped(text)))
    return "none" if not matches else "doubtful" if matches[0].doubt else "sure"


@pytest.mark.parametrize(
    ("person", "text"),
    [
        ("Иван", "Иван написал отчёт"),
        ("Ann", "Ann approved it."),
        ("Ann", "This is Ann\u2019s, and ANN knows"),
        ("Will", "Lunch with Will on Monday"),
        ("Seán O'Brien", "Ask SEÁN O\u2019BRIEN."),
        ("Seán O\u2019Brien", unicodedata.normalize("NFD", "by Seán\u00a0O'Brien")),
        (unicodedata.normalize("NFD", "Émile Zola"), "Émile\nZola"),
        ("Émile Zola", '{"note": "Hello\\n\\u00c9mile Zola"}'),
        ("Ann Lee", "ann.lee@example.org"),
        ("Ann Lee", "notes/ann_lee.md"),
        ("Jürgen Groß", "JÜRGEN GROSS"),
        ("Νίκος", "Ο ΝΊΚΟΣ"),
        ("राम", "आज राम आया"),
        ("田中", "田中さんと会う"),
        ("田中 太郎", "昨日田中太郎が来た"),
        ("김민수", "김민수는 왔다"),
        ("ann@example.org", "Write to <Ann@Example.org>."),
        ("zquill", "ask zquill first"),
        ("\u0130pek I\u015f\u0131k", "\u0130PEK I\u015eIK"),
        ("Ann Lee", "Ask Dr Ann **Lee**"),
        ("Ann Lee", "# Ann Lee Performance Review"),
    ],
)
def test_a_name_is_found_however_it_is_written(person, text):
    assert verdict(person, text) == "sure"


@pytest.mark.parametrize(
    ("person", "text"),
    [
        ("Иван", "Иванова написала"),
        ("Ann", "Bilan de l'année fiscale"),
        ("Ann", unicodedata.normalize("NFD", "l'année, Annette, Ann2")),
        ("Zoe", "Zoetrope"),
        ("राम", "रामायण"),
        ("علي", "عليه"),
        ("Ann Lee", "Ann. Lee came later"),
        ("ann@example.org", "joann@example.org"),
    ],
)
def test_part_of_a_word_is_no_match(person, text):
    assert verdict(person, text) == "none"


@pytest.mark.parametrize(
    ("person", "text"),
    [
        ("Will", "We will deploy on Tuesdays"),
        ("Will", "Will it ship?"),
        ("Will", "Will"),
        ("May", "It ships in May"),
        ("Mark", "Done. Mark it as read"),
        ("Вера", "Нужна вера в себя"),
        ("Ann", "An office in Ann Arbor"),
        ("Ann", "Ask Mary-Ann"),
        ("Smith", "Ask John Smith"),
        ("Brien", "O'Brien said"),
        ("Ann Lee", "Ann Lee-Smith"),
        ("José", "Jose came"),
        ("Søren Łuk", "Soren Luk came"),
        ("Ann Lee", "Met Mary Ann Lee today"),
        ("José García", "José García López"),
        ("Bill", "The Bill of Rights"),
        ("田中", "山田中学校"),
        ("ann@example.org", "jo.ann@example.org"),
        ("ann@example.org", "ann@example.org.uk"),
    ],
)
def test_what_may_be_someone_or_something_else_is_doubtful(person, text):
    assert verdict(person, text) == "doubtful"


def test_a_field_says_whether_a_word_is_a_name():
    found = [verdict("Will", "will", field) for field in ("agent", "reviewer", "answer", "status")]
    assert found == ["sure", "sure", "doubtful", "none"]
    assert verdict("Zelda Quill", "/home/zelda.quill/notes.md", "path") == "doubtful"


@pytest.mark.parametrize("person", ["", "Al", "1234", " - "])
def test_a_name_too_short_to_tell_is_refused(person):
    with pytest.raises(KoboError, match="too short"):
        Name.of(person)
