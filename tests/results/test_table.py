import pandas as pd
import pytest

from kobo.results.expectations import Suite, check_frame
from kobo.results.table import Column, Table
from kobo.scoring.running_sums import MOMENT

COLUMNS = [Column("agent", "str", "Who."), Column("score", float, "How well."), Column("at", MOMENT, "When.")]
SCORES = Table("scores", "Scores.", COLUMNS, key=["agent"], checks=Suite(shares=["score"]))


@pytest.mark.parametrize("rows", [[], [{"score": 1, "agent": None, "stray": 2}]])
def test_a_frame_has_the_declared_columns_and_types_whatever_its_rows(rows):
    types = SCORES.frame(rows).dtypes.astype(str)
    assert list(types.items()) == [("agent", "str"), ("score", "float64"), ("at", MOMENT)]


def test_the_suite_holds_both_the_key_and_the_checks():
    failures = check_frame(SCORES.frame({"agent": ["a", "a"], "score": [0.5, 2]}), SCORES.suite).failures
    assert sorted(failures) == [
        '"no two rows have the same agent" fails for 2 rows',
        '"score is from 0 to 1" fails for 1 row',
    ]


def test_a_table_cannot_be_declared_without_checks_or_with_checks_on_other_columns():
    with pytest.raises(ValueError, match="Give scores a key or some checks"):
        Table("scores", "Scores.", COLUMNS)
    with pytest.raises(ValueError, match="no column of it: scor"):
        Table("scores", "Scores.", COLUMNS, checks=Suite(shares=["scor"]))


def test_a_frame_with_other_columns_is_refused():
    with pytest.raises(ValueError, match="built with the columns agent, but is declared with agent, score"):
        SCORES.require_columns(pd.DataFrame({"agent": ["a"]}))
