"""Whether the numbers that one text states also stand in another.

English numbers are read, so "$1.2m" equals "1,200,000". What cannot be read must match as it is written:
any other way of writing digits, another language's scale word, and in another language the word after the
digits too, since that may be a scale word which is not listed here.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from kobo.agents.verification.plain_text import plain
from kobo.memory.keywords import COMMON_WORDS, words_of

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = dict(
    zip(f"a {_ONES} {_TEENS} {_TENS}".split(), [1, *range(1, 20), *range(20, 100, 10)], strict=True)
)
# Powers of ten.
_SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_SHORT_SCALES = {"k": 3, "m": 6, "mn": 6, "mln": 6, "b": 9, "bn": 9, "bln": 9, "tn": 12, "trn": 12}

# Combining marks are part of a word, but \w does not match them.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0e4e])"
_UNSPACED_SCALE = "[十百千万萬亿億兆십백천만억조]"
# Words for large numbers. Most languages of Europe build theirs on the same stems as English.
_SCALE_WORD = (
    r"(?:(?:m|b|tr)il+[iyjh]?(?:on|ón|õe|ão|oen|oon|ó|ar|árd|un|wn|oi)|tausend|duizend|tusen|tusind|tysi|juta|triệu"
    r"|(?:thousand|lakh|crore)|миллион|миллиард|триллион|мільйон|мільярд|тысяч|εκατομμ|δισεκατομμ|مليون|مليار"
    rf"|מיליון|מיליארד|लाख|करोड){_LETTER}*|(?:tỷ|tỉ|mio|mrd|mld|tsd|млн|млрд|тыс)\b"
)
# These mean something else unless they follow digits.
_ABBREVIATION = r"(?:mi[la]?|mill?[ea]|mds?|mdr|mm|bi[ol]?|tri|tys|t|cr|ribu)\b"
_DIGITS = r"\d{1,3}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+"
_IN_WORDS = (
    rf"\b(?:(?:{_TENS.replace(' ', '|')})[ -](?:{_ONES.replace(' ', '|')})"
    rf"|{'|'.join(list(_SPELLED)[2:])}|(?<!half )(?:a|one)(?= (?:{'|'.join(_SCALES)})\b))\b"
)
_STARTS = re.compile(
    rf"(?P<sign>(?<![\w)%])-)?[$£€]?(?P<value>{_DIGITS}|{_IN_WORDS})"
    rf"|(?P<scale_alone>(?:\b{_LETTER}+ )?\b(?:{_SCALE_WORD})"
    r"|[〇零一二两兩三四五六七八九十百千]+[万萬亿億兆]+)"
)
_ENGLISH_DIGITS = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?|\d*\.?\d+")
_PERCENT = re.compile(r" ?(%|per ?cent)")
_ENGLISH_SCALE = re.compile(rf"(?:[ -]?(?:{'|'.join(_SCALES)})\b)+| ?(?:{'|'.join(_SHORT_SCALES)})\b")
_MORE_SCALES = rf"(?: (?:de )?(?:{_SCALE_WORD}))*"
_UNREAD_SCALE = re.compile(rf"[ -]?(?:{_UNSPACED_SCALE}+|{_SCALE_WORD}|{_ABBREVIATION}){_MORE_SCALES}")
_NEXT_WORD = re.compile(rf"[ -]?(?:[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|{_LETTER}+){_MORE_SCALES}")
_YEAR = re.compile(r"(19|20)\d\d")
_LABEL = re.compile(r"\[[A-Z]\d[\w.]*\]")
_OTHER_LANGUAGES = """
der das und von mit ist bei auf im le la les des du et est une el los las del que una il di che da em um
het een van og och att na ve bir dan yang
"""
# So many words with no common English one among them are taken for another language.
_SHORTEST_PROSE = 5
_COMMON_ELSEWHERE = frozenset(_OTHER_LANGUAGES.split())


class _Number(NamedTuple):
    # A text where it could not be read.
    value: Decimal | str
    # "%", or the words after it that could not be read.
    unit: str = ""


def numbers_stand_in(text: str, source: str, quote: str | None = None) -> bool:
    """Whether every number of a text is in the source, and also in a quote from it if one is given."""
    return not _unsupported(text, source, source) and not (quote and _unsupported(text, source, quote))


def numbers_stand_in_any(text: str, sources: Sequence[str]) -> bool:
    """Whether each number of a text is in one of these sources, whose languages may differ."""
    return not set.intersection(*(_unsupported(text, source, source) for source in sources))


def language_hint(text: str, sources: Sequence[str]) -> str:
    """What to add to a complaint about a number, whose digits may plainly be there."""
    is_english = all(all(_are_english(text, source)) for source in sources)
    return "" if is_english else " (outside English it must stand as written, with the word after it)"


def _unsupported(text: str, source: str, part: str) -> set[int]:
    """The places of the text's numbers that this part of the source does not hold."""
    is_text_english, is_source_english = _are_english(text, source)
    held = set(_numbers(part, is_source_english).values())
    return {place for place, number in _numbers(text, is_text_english).items() if number not in held}


def _are_english(text: str, source: str) -> tuple[bool, bool]:
    """Whether each is English, by its common words. One that gives no sign is taken to be like the other."""
    both = [[word for word in words_of(each) if not word[0].isdigit()] for each in (text, source)]
    english = [sum(word in COMMON_WORDS for word in words) for words in both]
    other = [sum(word in _COMMON_ELSEWHERE or not word.isascii() for word in words) for words in both]
    leads = [english[0] - other[0], english[1] - other[1]]
    if min(leads) >= 0 and (any(english) or len(both[1]) < _SHORTEST_PROSE):
        return True, True
    return leads[0] > 0, leads[1] > 0


def _numbers(text: str, is_english: bool) -> dict[int, _Number]:
    """Each number, by the place where it starts."""
    text, found, end = plain(_LABEL.sub("", text)), {}, 0
    while start := _STARTS.search(text, end):
        found[start.start()], end = _read(start, is_english)
    return found


def _read(start: re.Match[str], is_english: bool) -> tuple[_Number, int]:
    """The number that starts here, and where it ends."""
    text, end, written = start.string, start.end(), start["value"]
    if not written:
        # "Millions of users" is the same whatever word comes before it, but "drei Millionen" is not.
        is_vague = is_english and re.search(r"(illion|thousand)s$", start[0])
        return _Number(start[0].split()[-1] if is_vague else start[0]), end
    value = _value(written, start["sign"] or "", is_english)
    if percent := _PERCENT.match(text, end):
        return _Number(value, "%"), percent.end()
    if scale := _ENGLISH_SCALE.match(text, end):
        words = re.findall(r"\w+", scale[0])
        # In much of Europe a billion is a million millions.
        if not is_english:
            return _Number(value, " ".join(words)), scale.end()
        power = sum((_SCALES | _SHORT_SCALES)[each] for each in words)
        return _Number(value.scaleb(power) if isinstance(value, Decimal) else f"{value}e{power}"), scale.end()
    unit = _UNREAD_SCALE.match(text, end)
    if not (unit or is_english or _YEAR.fullmatch(written)):
        unit = _NEXT_WORD.match(text, end)
    return (_Number(value, unit[0].strip(" -")), unit.end()) if unit else (_Number(value), end)


def _value(written: str, sign: str, is_english: bool) -> Decimal | str:
    if written[0].isalpha():
        return Decimal(sign + str(sum(_SPELLED[word] for word in re.split("[ -]", written))))
    # Elsewhere 1,500 may be one and a half, and 1.500 fifteen hundred.
    is_certain = is_english or not re.search(r"[.,]\d{3}", written)
    if is_certain and _ENGLISH_DIGITS.fullmatch(written):
        return Decimal(sign + written.replace(",", ""))
    return sign + written
