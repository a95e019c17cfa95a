"""`fewbits replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from fewbits.cli.options import whole
from fewbits.core.errors import InputError

_STEPS_SHOWN, _VALUES_SHOWN = 20, 16


def _count(option: str, least: int, meaning: str) -> Any:
    return typer.Option(
        parser=lambda text: whole(option, str(text), least), metavar="N", help=meaning
    )


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")],
    point: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Which point, as in protocol=vote bits=64."),
    ] = None,
    trial: Annotated[int, _count("--trial", 0, "Which trial.")] = 0,
    start: Annotated[int, _count("--start", 0, "The first step to show.")] = 0,
    count: Annotated[
        int | None, _count("--count", 1, "How many steps. By default 20, or all to a file.")
    ] = None,
    parquet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the steps here, not on the screen.")
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="STUDY.toml", help="Where the study is, if it has moved.")
    ] = None,
) -> None:
    """Run one trial again, and show its messages or memory step by step."""
    from fewbits.cli.output import print_table
    from fewbits.experiments.findings import open_findings
    from fewbits.experiments.stored_point import stored_point
    from fewbits.inspection.replay import Replay

    for text in point or ():
        if "=" not in text:
            raise InputError(f"a point is chosen by KEY=VALUE, as in bits=64, not by {text!r}")
    wanted = dict(text.split("=", 1) for text in point or ())
    job = stored_point(open_findings(folder), wanted, study).job
    steps = range(job.settings.steps)[start:][: count or (None if parquet else _STEPS_SHOWN)]
    if not steps:
        raise InputError(f"--start must be below this point's {job.settings.steps:,} steps")
    again = Replay(job, trial)
    if parquet:
        _write(parquet, again.tables(steps))
        print(f"Wrote {len(steps):,} steps to {parquet}.")
    else:
        rows = [row for table in again.tables(steps) for row in table.to_pylist()]
        print_table([{key: _cell(value) for key, value in row.items()} for row in rows], text=())
    outcome, names = again.finish(), job.problem.choice_names()
    results = [f"{metric} {value:.6g}" for metric, value in zip(job.metrics, outcome.scores[0])]
    if (choice := int(outcome.choices[0])) >= 0:
        results.insert(0, f"answer {names[choice] if names else choice}")
    print(f"Trial {trial}, after {job.settings.steps:,} steps: {', '.join(results)}")


def _write(path: Path, tables: Iterator[Any]) -> None:
    import pyarrow.parquet as pq

    from fewbits.experiments.store import write_atomically

    def write(file: Path) -> None:
        first = next(tables)
        with pq.ParquetWriter(file, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)

    if path.exists():
        raise InputError(f"{path} exists already; give another file")
    write_atomically(path, write)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        shown = [*map(_cell, value[:_VALUES_SHOWN]), *["…"] * (len(value) > _VALUES_SHOWN)]
        return f"[{' '.join(shown)}]"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
