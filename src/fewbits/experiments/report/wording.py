"""Numbers and settings as a reader sees them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

NOTHING = "–"
_UNSAID = ("keep_batch", False), ("state_bits", 0)


def setting(value: Any) -> str:
    """A value from the study, in full."""
    if value is None:
        return NOTHING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return f"{value:,}" if isinstance(value, int) else str(value)


def amount(value: float | None) -> str:
    """A measured value, to three figures or to the unit."""
    if value is None or math.isnan(value):
        return NOTHING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:,.0f}" if 999 <= abs(value) < 1e15 else f"{value:z.3g}"
    # Rounding must not turn nearly sure into sure.
    for figures in range(4, 18):
        text = f"{value:.{figures}g}" if text == "1" and value < 1 else text
    return text.replace("-", "−")


def interval(row: Mapping[str, Any]) -> str:
    low, high = row["low"], row["high"]
    if high is None:
        return NOTHING if low is None else f"above {amount(low)}"
    return f"up to {amount(high)}" if low is None else f"{amount(low)} to {amount(high)}"


def quantity(name: str, value: Any) -> str:
    """As in "64 bits" or "dim 1,024"."""
    if name in ("bits", "steps", "samples", "machines", "workers"):
        return f"{setting(value)} {name.removesuffix('s') if value == 1 else name}"
    return f"{name} {setting(value)}"


def described(settings: Mapping[str, Any], protocol: str = "") -> str:
    given = (item for item in settings.items() if item[1] is not None and item not in _UNSAID)
    parts = [quantity(*item) for item in given]
    return ", ".join([protocol, *parts] if protocol else parts)


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
