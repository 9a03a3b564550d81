"""Numbers and dates, and what is decided for a whole column."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kobo.importers.cells.dates import read_moment
from kobo.records.written_numbers import read_number


def calls_with(field, *values):
    fixed = {name: v for name, v in {"made_at": "2024-01-01", "answer": "up"}.items() if name != field}
    rows = [f"q{number};a;{';'.join(fixed.values())};{value}" for number, value in enumerate(values)]
    return "\n".join([f"question;agent;{';'.join(fixed)};{field}", *rows])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31", "2024-01-31T00:00"),
        ("20240131", "2024-01-31T00:00"),
        ("2024/1/31 9:05", "2024-01-31T09:05"),
        ("31.01.24", "2024-01-31T00:00"),
        ("1/31/2024 12:05 AM", "2024-01-31T00:05"),
        ("January 31st, 2024 at 2:05 pm", "2024-01-31T14:05"),
        ("31-Jan-24", "2024-01-31T00:00"),
        ("Wed, 31 Jan 2024 09:05:00 GMT", "2024-01-31T09:05"),
        ("2024-01-31 09:05 EST", "2024-01-31T14:05"),
        ("2024-07-31 09:05 ET", "2024-07-31T13:05"),
        ("2024-01-31 09:05 GMT+3", "2024-01-31T06:05"),
        ("2024-01-31T09:05:00+0530", "2024-01-31T03:35"),
        ("45322.5", "2024-01-31T12:00"),
        ("1706691900", "2024-01-31T09:05"),
        ("1706691900000", "2024-01-31T09:05"),
    ],
)
def test_usual_spellings_of_a_moment(importer, text, expected):
    importer.load("calls", calls_with("made_at", text))
    assert importer.column("call", "made_at") == [f"{expected}:00.000000Z"]


@pytest.mark.parametrize(
    "text", ["2024-02-30", "2024", "March", "2024-03", "09:30", "0001-01-01", "1/1/24 9:00 IST"]
)
def test_part_of_a_date_is_not_completed_by_guesswork(importer, text):
    assert f"line 2, column 'made_at': '{text}'" in importer.refusal("calls", calls_with("made_at", text))


def test_one_telling_date_settles_the_order_of_its_column(importer):
    importer.load("calls", calls_with("made_at", "03/04/2024", "13/04/2024"))
    assert [moment[:10] for moment in importer.column("call", "made_at")] == ["2024-04-03", "2024-04-13"]


def test_an_ambiguous_order_names_its_flag(importer):
    text = calls_with("made_at", "03/04/2024", "05/04/2024")
    assert "--date-order" in importer.refusal("calls", text, skip_bad_rows=True)
    importer.load("calls", text, date_order="mdy")
    assert importer.column("call", "made_at")[0].startswith("2024-03-04")


def test_mixed_orders_are_refused(importer):
    assert "line 2 has the day first" in importer.refusal(
        "calls", calls_with("made_at", "13/04/2024", "04/13/2024")
    )


def test_a_time_zone_applies_only_to_times_without_one(importer):
    text = calls_with("made_at", "2024-07-01 09:00", "2024-07-01T09:00Z", "2024-07-01")
    importer.load("calls", text, time_zone="America/New_York")
    assert [moment[11:16] for moment in importer.column("call", "made_at")] == ["13:00", "09:00", "00:00"]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (("80", "1", "55"), {}, [0.8, 0.01, 0.55]),
        (("0.8", "1", "70%"), {}, [0.8, 1, 0.7]),
        (("0,8", "n/a", ""), {}, [0.8, None, None]),
        (("3", "0.5"), {"scale": "percent"}, [0.03, 0.005]),
    ],
)
def test_scale_is_decided_for_the_column(importer, values, options, expected):
    importer.load("calls", calls_with("confidence", *values), **options)
    assert importer.column("call", "confidence") == expected


@pytest.mark.parametrize("values", [("3", "4", "1"), ("80", "70", "0.9")])
def test_a_doubtful_scale_refuses_even_the_rows_that_look_good(importer, values):
    assert "--scale" in importer.refusal("calls", calls_with("confidence", *values), skip_bad_rows=True)


def test_a_stray_value_does_not_rescale_the_others(importer):
    importer.load("calls", calls_with("confidence", "0.8", "0.9", "85"), skip_bad_rows=True)
    assert importer.column("call", "confidence") == [0.8, 0.9]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (("1.234,5", "1.000"), {}, [1234.5, 1000]),
        (("$1,234.50", "1,000", "(20)", "−3", "1 000"), {}, [1234.5, 1000, -20, -3, 1000]),
        (("1,234",), {"decimal": "comma"}, [1.234]),
    ],
)
def test_the_decimal_mark_is_decided_for_the_column(importer, values, options, expected):
    importer.load("calls", calls_with("pnl", *values), **options)
    assert importer.column("outcome", "pnl") == expected


def test_an_ambiguous_decimal_mark_names_its_flag(importer):
    assert "--decimal" in importer.refusal("calls", calls_with("pnl", "1,234", "20"))


@given(
    st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y%m%d"]),
)
def test_any_day_reads_back(day, layout):
    assert read_moment(day.strftime(layout), "dmy") == day


@given(st.integers(-(10**11), 10**11))
def test_any_amount_reads_back_with_either_mark(cents):
    text = f"{cents / 100:,.2f}"
    assert read_number(text).value == cents / 100
    assert read_number(text.translate(str.maketrans(",.", ".,")), "comma").value == cents / 100


def test_the_options_that_a_file_showed_are_given_as_data(importer):
    shown = importer.load("calls", "question;agent;made_at;confidence\nq;a;25/01/2026;72,5").shown_options
    assert shown == {"date_order": "dmy", "decimal": "comma", "scale": "percent"}
    assert importer.load("calls", "question,agent,made_at,confidence\nr,a,2026-01-25,0.7").shown_options == {}
