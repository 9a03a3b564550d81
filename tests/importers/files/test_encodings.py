"""Valid UTF-8 is never misread, and any other encoding is either certain or shown as a guess."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kobo.importers.files.text_encoding import encoding_of

HEADER = "question,agent,made_at,answer\n"


def calls(agent, plain_rows=0):
    return HEADER + "q,Ann,2024-01-01,up\n" * plain_rows + f"r,{agent},2024-01-01,up\n"


def read(data):
    encoding, notice = encoding_of(Path("log.csv"), data)
    return data.decode(encoding), notice


@pytest.mark.parametrize("plain_rows", [0, 60_000])
@pytest.mark.parametrize(
    "agent",
    [
        "Ann",
        "é",
        "😀",
        "語",
        "a+AGE-b",
        "~{abcd~}",
        "\x1b[31mred\x1b[0m",
        "\x1b$Bab\x1b(B",
        "\x1a",
        '<meta charset="shift_jis">\\~',
        '<meta charset="latin-1">é',
    ],
)
def test_utf8_is_read_with_no_notice_whatever_else_it_resembles(agent, plain_rows):
    text = calls(agent, plain_rows)
    assert read(text.encode()) == (text, None)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_short_utf8_is_read_as_written(text):
    assert read(text.encode()) == (text, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_needs_no_notice(encoding):
    assert read(calls("Zoë😀").encode(encoding)) == (calls("Zoë😀"), None)


@pytest.mark.parametrize("plain_rows", [0, 60_000])
@pytest.mark.parametrize(
    ("agent", "encoding"),
    [("Peña", "cp1252"), ("João", "cp1252"), ("€5", "cp1252"), ("Zoë", "utf-16-le"), ("Zoë", "utf-16-be")],
)
def test_a_guess_is_shown_with_a_word_to_check(agent, encoding, plain_rows):
    text = calls(agent, plain_rows)
    notice = f"Not UTF-8, so read as {encoding}, which gives {agent!r}. If that is wrong, pass --encoding."
    assert read(text.encode(encoding)) == (text, notice)


@pytest.mark.parametrize("data", [calls("Zoë").encode() + "s,é".encode()[:-1], bytes(range(256)) * 4])
def test_utf8_cut_inside_a_character_and_binary_data_are_refused(importer, data):
    assert "Name another with --encoding" in importer.refusal("calls", data)
