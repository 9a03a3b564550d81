"""Checks on a table's values, run as a Great Expectations suite before the table is used or published."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

_LARGEST_FLOAT = 1.79e308
# A weighted mean of ones can miss 1 in its last digit.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Suite:
    """The columns to which each kind of check applies. Only `required` fails on a missing value."""

    unique: Sequence[str] = ()
    required: Sequence[str] = ()
    # From 0 to 1.
    shares: Sequence[str] = ()
    # Finite and not negative.
    counts: Sequence[str] = ()
    finite: Sequence[str] = ()
    one_of: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Pairs of columns of which the first never exceeds the second.
    ordered: Sequence[tuple[str, str]] = ()

    @property
    def columns(self) -> list[str]:
        paired = [name for pair in self.ordered for name in pair]
        return sorted(
            {*self.unique, *self.required, *self.shares, *self.counts, *self.finite, *self.one_of, *paired}
        )

    @property
    def rules(self) -> list[str]:
        """Each rule in words, such as "score is from 0 to 1"."""
        return [rule.words for rule in _rules(self)]


@dataclass(frozen=True)
class SuiteResult:
    # How many rows break each rule, or None where it could not be checked.
    failing_rows: Mapping[str, int | None]

    @property
    def failures(self) -> list[str]:
        """A sentence for each rule that does not hold."""
        return [
            f'"{rule}" could not be checked'
            if rows is None
            else f'"{rule}" fails for {rows:,} row{"s" * (rows != 1)}'
            for rule, rows in self.failing_rows.items()
            if rows != 0
        ]


class _Rule(NamedTuple):
    words: str
    # The name of a class in `great_expectations.expectations`, which takes seconds to import.
    expectation: str
    arguments: dict[str, Any]


def check_frame(frame: pd.DataFrame, suite: Suite) -> SuiteResult:
    import great_expectations as gx

    expectations = [
        getattr(gx.expectations, rule.expectation)(description=rule.words, **rule.arguments)
        for rule in _rules(suite)
    ]
    batch = _batch_definition().get_batch({"dataframe": frame})
    outcome = batch.validate(gx.ExpectationSuite("table", expectations), result_format="BASIC")
    results: list[Any] = outcome.results
    found = {
        each.expectation_config.description: 0
        if each.success
        else each.result.get("unexpected_count") or None
        for each in results
    }
    return SuiteResult({rule: found.get(rule) for rule in suite.rules})


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(config, mode="ephemeral").data_sources.add_pandas("warehouse")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("rows")


def _rules(suite: Suite) -> Iterator[_Rule]:
    words = f"no two rows have the same {', '.join(suite.unique)}"
    if len(suite.unique) == 1:
        yield _Rule(words, "ExpectColumnValuesToBeUnique", {"column": suite.unique[0]})
    elif suite.unique:
        yield _Rule(words, "ExpectCompoundColumnsToBeUnique", {"column_list": list(suite.unique)})
    for name in suite.required:
        yield _Rule(f"{name} is set", "ExpectColumnValuesToNotBeNull", {"column": name})
    for names, low, high, words in (
        (suite.shares, -_ROUNDING, 1 + _ROUNDING, "is from 0 to 1"),
        (suite.counts, 0, _LARGEST_FLOAT, "is not negative"),
        (suite.finite, -_LARGEST_FLOAT, _LARGEST_FLOAT, "is finite"),
    ):
        for name in names:
            bounds = {"column": name, "min_value": low, "max_value": high}
            yield _Rule(f"{name} {words}", "ExpectColumnValuesToBeBetween", bounds)
    for name, values in suite.one_of.items():
        allowed = {"column": name, "value_set": list(values)}
        yield _Rule(f"{name} is one of {', '.join(values)}", "ExpectColumnValuesToBeInSet", allowed)
    for smaller, larger in suite.ordered:
        yield _Rule(
            f"{smaller} is at most {larger}",
            "ExpectColumnPairValuesAToBeGreaterThanB",
            {
                "column_A": larger,
                "column_B": smaller,
                "or_equal": True,
                "ignore_row_if": "either_value_is_missing",
            },
        )
