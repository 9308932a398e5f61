"""The `[events.NAME]` tables."""

from typing import Self

from pydantic import Field, model_validator

from mien.configs.section import Section

MAX_CONDITIONS = 32


class EventConfig(Section):
    """The keys of `above` and `below` are CSV columns, which a run checks once it knows its own."""

    above: dict[str, float] = Field(default={}, max_length=MAX_CONDITIONS)
    below: dict[str, float] = Field(default={}, max_length=MAX_CONDITIONS)
    for_s: float = Field(default=0.0, ge=0, le=86_400)
    enabled: bool = True

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if not (self.above or self.below):
            raise ValueError("it needs a condition, such as above = { target_amplitude = 10 }")
        for column, least in self.above.items():
            if column in self.below and self.below[column] <= least:
                raise ValueError(
                    f"{column} is never both above {least:g} and below {self.below[column]:g}; "
                    "for either side, declare two events"
                )
        return self
