"""The file that holds a sketch: NumPy's .npz, with a JSON header and no pickles."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fewbits.core.drafts import draft_of
from fewbits.core.errors import InputError

FORMAT = "fewbits pair counts"
VERSION = 1
# Unpacked: the counts of the most items that a sketch may have, and room for their names.
LARGEST_ARRAYS, LARGEST_HEADER = 3_210_000_000, 100_000_000
_DAMAGE = (ValueError, MemoryError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


def write(path: str | os.PathLike[str], header: Mapping[str, Any], **arrays: Any) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header})
    with draft_of(Path(path), InputError) as draft, draft.open("wb") as file:
        np.savez(file, header=text, allow_pickle=False, **arrays)


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
    """The header and the arrays. Whatever is wrong with them is reported against the file."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            _check_size(arrays.zip)
            header = json.loads(str(arrays["header"]))
            if header["format"] != FORMAT:
                raise InputError("not a saved sketch")
            if header["version"] > VERSION:
                raise InputError(
                    f"the sketch has format version {header['version']}, and this fewbits reads "
                    f"up to version {VERSION}; upgrade fewbits"
                )
            yield header, {name: arrays[name] for name in arrays if name != "header"}
    except OSError as error:
        raise InputError(f"{path}: can't be read: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: not a saved sketch, or a damaged one") from error


def _check_size(archive: zipfile.ZipFile | None) -> None:
    assert archive is not None
    header = archive.getinfo("header.npy").file_size
    arrays = sum(member.file_size for member in archive.infolist()) - header
    for what, size, most in ("header", header, LARGEST_HEADER), ("data", arrays, LARGEST_ARRAYS):
        if size > most:
            raise InputError(f"its {what} unpacks to {size:,} bytes, over the limit of {most:,}")
