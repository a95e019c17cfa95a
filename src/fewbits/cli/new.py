"""`fewbits new`."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from fewbits.core.errors import InputError

_FILES = "protocol.py", "study.toml"


def new(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")]) -> None:
    """Write protocol.py and study.toml, which run as they are."""
    template = files("fewbits.cli") / "template"
    protocol, study = (folder / name for name in _FILES)
    try:
        for name in _FILES:
            if (folder / name).exists():
                raise InputError(f"{folder / name} exists already; give another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name in _FILES:
            (folder / name).write_bytes((template / name).read_bytes())
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    command = shlex.join(["fewbits", "run", str(study), "--out", str(folder / "results")])
    print(f"Wrote {protocol} and {study}. Run them with:\n\n  {command}")
