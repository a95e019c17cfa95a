"""A file's bytes and lines, with a clear error for each way that reading can fail."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fewbits.core.errors import InputError

BLOCK_SIZE = 1 << 20
LONGEST_LINE = 16_000_000
LARGEST_FILE = 50 * 10**9
# Real tables shrink about fivefold. Up to a size, any ratio is harmless.
MOST_EXPANSION, _HARMLESS_SIZE = 200, 100 * 10**6


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into an `InputError`."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is cut short or damaged ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


def signature(path: Path) -> bytes:
    """The first bytes of a file, which must exist and hold something."""
    with reading(path):
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "a pipe"
            raise InputError(
                f"{path}: {f'is {kind}, not a file' if path.exists() else 'no such file'}"
            )
        _check_size(path, path.stat().st_size)
        with path.open("rb", buffering=0) as file:
            start = file.read(8)
    if not start:
        raise InputError(f"{path}, line 1: the file is empty")
    return start


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{path}: over the limit of {LARGEST_FILE // 10**9} GB. Save a sample")


def _check_expansion(path: Path, text: int, packed: int) -> None:
    _check_size(path, text)
    if text > max(_HARMLESS_SIZE, MOST_EXPANSION * packed):
        raise InputError(
            f"{path}: expands past the limit of {MOST_EXPANSION} times its size. If that is as it"
            " should be, unpack it first"
        )


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[BinaryIO | gzip.GzipFile, BinaryIO]]:
    """A file's content and the file itself. They differ if it is gzipped, whatever its name."""
    zipped = signature(path).startswith(b"\x1f\x8b")
    with reading(path), path.open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if zipped else file, file


def count_lines(block: bytes) -> int:
    # Several times as fast as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def text_blocks(path: Path, size: int = BLOCK_SIZE) -> Iterator[tuple[int, bytes]]:
    """Whole lines of valid UTF-8, about `size` bytes at a time, after the first one's number.

    Every kind of line end arrives as a line feed. The file's last line may have none.
    """
    line, total = 1, 0
    # Bad bytes are carried as far as `encode`, which tells where they are.
    with (
        unpacked(path) as (content, packed),
        io.TextIOWrapper(content, "utf-8-sig", "surrogateescape") as file,
    ):
        while text := file.read(size):
            rest = "" if text.endswith("\n") else file.readline(LONGEST_LINE)
            text += rest
            try:
                block = text.encode()
            except UnicodeEncodeError as error:
                raise _not_utf8(path, line + text.count("\n", 0, error.start)) from None
            if b"\0" in block:
                raise _not_utf8(path, line + text.count("\n", 0, text.index("\0")))
            following, total = line + count_lines(block), total + len(block)
            _check_expansion(path, total, packed.tell())
            if len(rest) == LONGEST_LINE:
                raise InputError(
                    f"{path}, line {following}: over the limit of {LONGEST_LINE:,} characters"
                    " in a line"
                )
            yield line, block
            line = following


def after_lines(block: bytes, lines: int) -> int:
    """Where the text after so many lines starts, or the end if there are no more."""
    if lines <= 1:
        return (block.find(b"\n") + 1 or len(block)) if lines == 1 else 0
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return int(ends[lines - 1]) + 1 if lines <= len(ends) else len(block)


def lines_from(first: int, blocks: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The blocks without the lines before number `first`."""
    for line, block in blocks:
        if block := block[after_lines(block, first - line) :]:
            yield max(line, first), block


def _not_utf8(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8"
        " (in a spreadsheet, as 'CSV UTF-8')"
    )
