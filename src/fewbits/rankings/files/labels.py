"""The text in a table's cells: item names, places, and names kept safe from spreadsheets."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from fewbits.core.spelling import folded
from fewbits.core.tables import Cells
from fewbits.core.tables.notation import is_missing, is_number
from fewbits.rankings.orders import Ints

_NO_CHOICE = ("-", "skipped", "undervote")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_PLACE_WORD = r"(?:rank|ranking|choice|place|position|pos|pref|preference|pick)"
_PLACE = re.compile(
    rf"(?:.*[\W_])?{_PLACE_WORD}[\W_]*(\d{{1,7}})\W*"
    rf"|(?:.*[\[(])?(?:(\d{{1,7}})(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))[\W_]*{_PLACE_WORD}?\W*"
)
# Text that starts with a letter and that a spreadsheet still converts: truth values and dates, in
# English, French, German or Spanish. Excel takes a file that starts with ID for another format.
_MONTHS = (
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    "|fév|avr|mai|aoû|déc|mär|okt|dez|ene|abr|ago|dic"
)
_CONVERTED = re.compile(
    rf"true|false|vrai|faux|wahr|falsch|verdadero|falso|({_MONTHS})[^\W\d]*[\W_]*\d.*|(?-i:ID).*",
    re.IGNORECASE,
)
# Codes such as 007 and 1E3, which no program writes for a number.
_CODE = re.compile(r"0\d+|\d+[eE]\d+")


def is_gap(label: str) -> bool:
    return is_missing(label) or label.lower() in _NO_CHOICE


def value_of(label: str) -> float:
    """A label as a number, or NaN."""
    try:
        return float(label.replace(",", ".")) if is_number(label) else math.nan
    except ValueError:
        return math.nan


def place_named(label: str) -> int | None:
    """The 2 in "Rank 2", "choice_2", "2nd" or "Second choice"."""
    if not (found := _PLACE.fullmatch(folded(label))):
        return None
    return _ORDINALS.index(found[3]) + 1 if found[3] else int(found[1] or found[2])


def _is_at_risk(name: str) -> bool:
    return (
        not name[:1].isalpha()
        or is_gap(name)
        or is_number(name)
        or bool(_CONVERTED.fullmatch(name))
    )


def protected(name: str) -> str:
    """A name, after an apostrophe if it would be taken for a formula, number, date or gap."""
    return f"'{name}" if _is_at_risk(name) else name


def unprotected(label: str) -> str:
    return label[1:] if label.startswith("'") and label[1:] and _is_at_risk(label[1:]) else label


def encode(cells: Cells, columns: Sequence[int]) -> tuple[Ints, list[str]]:
    """The distinct labels, and each cell's index among them as rows × columns.

    An empty cell is "", and a whole number has one spelling, whether it was 2, 2.0 or 2e+00.
    """
    arrays = [cells.columns[column] for column in columns]
    if len({array.type for array in arrays}) > 1 or pa.types.is_float16(arrays[0].type):
        arrays = [array.cast(pa.string()) for array in arrays]
    encoded = pa.concat_arrays(arrays).dictionary_encode(null_encoding="encode")
    labels: dict[str, int] = {}
    merged = [labels.setdefault(_spelled(v), len(labels)) for v in encoded.dictionary.to_pylist()]
    return np.take(merged, encoded.indices.to_numpy().reshape(len(arrays), -1).T), list(labels)


def _spelled(cell: object) -> str:
    if cell is None or cell != cell:
        return ""
    label = normalize("NFC", str(cell))
    value = math.nan if _CODE.fullmatch(label) else value_of(label)
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else label
