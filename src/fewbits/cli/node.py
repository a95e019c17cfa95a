"""`fewbits node`."""

from typing import Annotated

import typer

from fewbits.core.errors import InputError


def node(
    head: Annotated[bool, typer.Option("--head", help="Start a cluster's head.")] = False,
    join: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Join this head.")] = None,
    ip: Annotated[
        str | None,
        typer.Option(help="This node's address. A head without one serves only this machine."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's port.")] = 6379,
    cpus: Annotated[
        int | None, typer.Option(min=0, help="CPUs to offer. By default, every core.")
    ] = None,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the head.")
    ] = 0,
) -> None:
    """Start a Ray cluster's head, or join one, until Ctrl-C."""
    from fewbits.cli.output import say
    from fewbits.core.machine import cores
    from fewbits.workers.head import Head
    from fewbits.workers.node import run_head, run_worker

    if head == (join is not None):
        raise InputError("give either --head or --join HOST:PORT")
    offered = cores() if cpus is None else cpus
    if join is None:
        run_head(ip or "127.0.0.1", port, offered, say)
    else:
        run_worker(Head.parse(join), ip, offered, wait, say)
