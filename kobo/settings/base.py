"""The base class and the value types that all sections of the settings share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Method = Literal["simple", "multi_factor", "adaptive"]
Tier = Literal["t1", "t2", "t3", "t4"]
Dollars = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    """A section of kobo.toml. It is immutable, and refuses unknown names, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
