"""`fewbits list`."""

from typing import Annotated

import typer


def list_catalogue(
    name: Annotated[
        str | None, typer.Argument(help="A problem, protocol or compressor to describe.")
    ] = None,
) -> None:
    """Show the problems, protocols and compressors, and which fit together."""
    from fewbits.cli.catalogue_tables import print_catalogue, print_entry

    if name is None:
        print_catalogue()
    else:
        print_entry(name)
