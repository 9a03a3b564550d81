"""Experiments: YAML files that say which settings to search, and the trials drawn from them."""

from collections.abc import Collection, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError, field_validator

from kobo.base.errors import KoboError, unknown_name
from kobo.settings import Count, Section, Settings, describe_problems
from kobo.settings.tunable import TUNABLE

_PACKAGE = Path(__file__).parents[1]
# A checkout keeps the built-in experiments in mlflow/, and a wheel inside the package.
BUILT_IN = next((path for path in [_PACKAGE / "experiments"] if path.is_dir()), _PACKAGE.parent / "mlflow")
# These decide which calls count or which days have a regime, so two trials would not see the same record.
_FIXED = (
    "credibility.count_replays",
    "credibility.interval_level",
    "regimes.carry_days",
    "regimes.monthly_carry_days",
)
Space = dict[str, Annotated[list[Any], Field(min_length=1)]]


class Experiment(Section):
    model: Literal["credibility", "calibration", "pooling"]
    trials: Annotated[Count, Field(le=1000)] = 20
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    search: Annotated[list[Space], Field(min_length=1)]

    @field_validator("search", mode="before")
    @classmethod
    def _one_or_many(cls, search: object) -> object:
        return [search] if isinstance(search, dict) else search

    def draw(self, pinned: Collection[str], settings: Settings) -> list[dict[str, Any]]:
        """Draw distinct trials from each search space in turn. Settings that kobo.toml pins are left out."""
        from sklearn.model_selection import ParameterGrid, ParameterSampler

        now, drawn = settings.flattened(), []
        for space in self.search:
            # A space that is built around another value of a pinned setting does not apply.
            if not any(
                name in pinned and len(values) == 1 and values != [now[name]]
                for name, values in space.items()
            ):
                free = {name: values for name, values in space.items() if name not in pinned}
                count = min(self.trials, len(ParameterGrid(free)))
                drawn.append(list(ParameterSampler(free, count, random_state=self.seed)) if free else [])
        in_turn = [dict(sorted(trial.items())) for row in zip_longest(*drawn) for trial in row if trial]
        return [trial for place, trial in enumerate(in_turn) if trial not in in_turn[:place]][: self.trials]


def find_experiments(name: str = "all") -> list[Experiment]:
    """The built-in experiment of this name, every built-in one for `all`, or the one in this YAML file."""
    built_in = {model: path for model in TUNABLE if (path := BUILT_IN / f"{model}.yaml").is_file()}
    if name == "all":
        return [read_experiment(path) for path in built_in.values()]
    if name not in built_in and not Path(name).is_file():
        raise unknown_name("experiment or file", name, [*built_in, "all"])
    return [read_experiment(built_in.get(name, Path(name)))]


def read_experiment(path: Path) -> Experiment:
    try:
        experiment = Experiment.model_validate(yaml.safe_load(path.read_text(encoding="utf-8-sig")) or {})
        for name, values in (pair for space in experiment.search for pair in space.items()):
            for value in values:
                Settings().changed({name: value})
            if not name.startswith(TUNABLE[experiment.model]) or name in _FIXED:
                raise KoboError(f"{name} cannot be tuned for the model {experiment.model}.")
    except ValidationError as error:
        raise KoboError(f"{path}: {describe_problems(error)}") from None
    except (OSError, UnicodeDecodeError, yaml.YAMLError, KoboError) as error:
        raise KoboError(f"{path}: {error}") from None
    return experiment


def in_words(values: Mapping[str, Any]) -> str:
    """Settings on one line, without their sections."""
    return " ".join(f"{name.partition('.')[2]}={value}" for name, value in values.items())
