"""Checks on a table's values, run as a Great Expectations suite before the table is used or published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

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


@dataclass(frozen=True)
class SuiteResult:
    """How many expectations were run, and a sentence for each that failed."""

    expectations: int
    failures: list[str]


def check_frame(frame: pd.DataFrame, suite: Suite) -> SuiteResult:
    import great_expectations as gx

    expectations = _expectations(suite)
    batch = _batch_definition().get_batch({"dataframe": frame})
    outcome = batch.validate(gx.ExpectationSuite("table", expectations), result_format="BASIC")
    return SuiteResult(
        len(expectations), [_failure(result) for result in outcome.results if not result.success]
    )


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


def _expectations(suite: Suite) -> list[Any]:
    from great_expectations import expectations as gxe

    def between(names: Sequence[str], low: float, high: float, rule: str) -> list[Any]:
        return [
            gxe.ExpectColumnValuesToBeBetween(
                column=name, min_value=low, max_value=high, description=f"{name} {rule}"
            )
            for name in names
        ]

    found = [
        *(
            gxe.ExpectColumnValuesToNotBeNull(column=name, description=f"{name} is set")
            for name in suite.required
        ),
        *between(suite.shares, -_ROUNDING, 1 + _ROUNDING, "is from 0 to 1"),
        *between(suite.counts, 0, _LARGEST_FLOAT, "is not negative"),
        *between(suite.finite, -_LARGEST_FLOAT, _LARGEST_FLOAT, "is finite"),
        *(
            gxe.ExpectColumnValuesToBeInSet(
                column=name, value_set=list(values), description=f"{name} is one of {', '.join(values)}"
            )
            for name, values in suite.one_of.items()
        ),
        *(
            gxe.ExpectColumnPairValuesAToBeGreaterThanB(
                column_A=larger,
                column_B=smaller,
                or_equal=True,
                ignore_row_if="either_value_is_missing",
                description=f"{smaller} is at most {larger}",
            )
            for smaller, larger in suite.ordered
        ),
    ]
    rule = f"no two rows have the same {', '.join(suite.unique)}"
    if len(suite.unique) == 1:
        found.append(gxe.ExpectColumnValuesToBeUnique(column=suite.unique[0], description=rule))
    elif suite.unique:
        found.append(gxe.ExpectCompoundColumnsToBeUnique(column_list=list(suite.unique), description=rule))
    return found


def _failure(result: Any) -> str:
    count = result.result.get("unexpected_count")
    found = "could not be checked" if count is None else f"fails for {count:,} row{'s' * (count != 1)}"
    return f'"{result.expectation_config.description}" {found}'
