"""What a figure shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Look(Enum):
    MEASURED = auto()
    BASELINE = auto()
    BEYOND = auto()
    """Searches that found only that more is needed."""
    LIMIT = auto()
    GUARANTEE = auto()
    RATE = auto()


@dataclass(frozen=True)
class Line:
    """Without `x`, its one value holds right across the panel. NaN leaves a gap."""

    label: str
    x: Sequence[float] | None
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    look: Look = Look.MEASURED
    like: str | None = None
    """The label whose colour it borrows."""

    @property
    def is_theory(self) -> bool:
        return self.look in (Look.LIMIT, Look.GUARANTEE, Look.RATE)


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    x_label: str | None
    """None if the places along the axis only keep the lines apart."""
    y_label: str
    panels: dict[str, list[Line]]
    caption: str = ""
    y_range: tuple[float, float] | None = None
    """A fixed linear range. Otherwise the data decide the range and the scale."""
    log_x: bool | None = None
    log_y: bool | None = None
    target: float | None = None
