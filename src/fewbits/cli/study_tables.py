"""What `fewbits run` prints: a study's findings, or its forecast."""

from datetime import timedelta

import pyarrow as pa

from fewbits.cli.output import print_table, say
from fewbits.experiments.findings import Findings, Question
from fewbits.experiments.forecast import SUPPOSED_STEPS, Planned
from fewbits.experiments.recipe import Row
from fewbits.experiments.report.series import grouped
from fewbits.experiments.report.wording import quantity, setting
from fewbits.experiments.study import Study
from fewbits.experiments.summary import described_table, distinguishing

_MOST_ROWS = 200
_USUAL = {"batch": 1}
_TEXT = ("protocol", "most named", "note", "of", "against")
Line = dict[str, str]


def print_findings(findings: Findings) -> None:
    if question := findings.facts.search:
        _print_thresholds(findings.thresholds, question)
    else:
        _print_summary(findings.summary)
    if findings.exponents.num_rows:
        _print_exponents(findings.exponents)


def _print_summary(summary: pa.Table) -> None:
    keys = _keys(summary)
    for metric, rows in grouped(summary.to_pylist(), lambda row: row["metric"]).items():
        digits = ".3f" if metric == "success" else ".4g"
        counts = ["trials"] if len({row["trials"] for row in rows}) > 1 else []
        rounds = ["bits_per_machine"] if any(row["machines"] for row in rows) else []
        lines = []
        for row in rows[:_MOST_ROWS]:
            line = _cells(row, [*keys, "bits_used", *rounds, *counts])
            line[metric] = f"{row['mean']:{digits}}"
            line["95% interval"] = f"[{row['low']:{digits}}, {row['high']:{digits}}]"
            if row["answer"] is not None:
                line["most named"] = f"{row['answer']} ({row['answer_share']:.0%})"
            lines.append(line)
        _print(lines, len(rows), "summary.parquet")


def _print_thresholds(thresholds: pa.Table, question: Question) -> None:
    keys, lines = _keys(thresholds), []
    for row in _first(thresholds):
        line = _cells(row, keys)
        line[f"{question.vary} for {question.metric} {question.target:g}"] = setting(row["needed"])
        line["95% interval"] = f"[{setting(row['low'])}, {setting(row['high'])}]"
        lines.append(line | ({"note": row["note"]} if row["note"] else {}))
    _print(lines, thresholds.num_rows, "thresholds.parquet")


def _print_exponents(exponents: pa.Table) -> None:
    keys, lines = _keys(exponents), []
    for row in _first(exponents):
        line = _cells(row, keys) | {"of": row["quantity"], "against": row["against"]}
        line["exponent"] = f"{row['exponent']:z.2f}"
        line["95% interval"] = f"[{row['low']:z.2f}, {row['high']:z.2f}]"
        lines.append(line | ({} if row["power_law"] else {"note": "not a power law"}))
    print()
    _print(lines, exponents.num_rows, "exponents.parquet")


def print_forecast(study: Study, planned: list[Planned], workers: int) -> None:
    table = described_table([item.parameters for item in planned])
    keys = _keys(table)
    lines = [
        _cells(row, keys)
        | {"trials to run": setting(item.trials), "seconds": f"{item.seconds:,.2f}"}
        for row, item in zip(table.to_pylist(), planned)
    ]
    print_table(lines, text=_TEXT)
    seconds = sum(item.seconds for item in planned) / workers
    taken = (
        f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(min(seconds, 1e13))))
    )
    estimate = f"{'at most about' if study.widths else 'about'} {taken}"
    estimate += f" on {quantity('workers', workers)}"
    if not study.searches:
        print(f"Points: {len(planned):,}. Time: {estimate}.")
        return
    vary = study.searches[0].table.vary
    supposed = f"each needs {SUPPOSED_STEPS:,} {vary}"
    if vary not in ("steps", "samples"):
        supposed = f"a trial costs what it does at the least {vary}"
    print(f"Searches: {len(planned):,}. Time: {estimate} from the start, if {supposed}.")


def _keys(table: pa.Table) -> list[str]:
    """The columns that a reader needs to tell the rows apart."""
    sizes = ["bits", "batch", "samples" if "samples" in table.column_names else "steps"]
    shown = [key for key in sizes if set(table[key].to_pylist()) - {None, _USUAL.get(key)}]
    return ["protocol", *distinguishing(table), *shown]


def _first(table: pa.Table) -> list[Row]:
    return list(table.slice(0, _MOST_ROWS).to_pylist())


def _print(lines: list[Line], total: int, file: str) -> None:
    names = dict.fromkeys(name for line in lines for name in line)
    print_table([{name: line.get(name, "") for name in names} for line in lines], text=_TEXT)
    if total > len(lines):
        say(f"These are the first {len(lines)} of {total:,} rows; {file} has them all.")


def _cells(row: Row, keys: list[str]) -> Line:
    return {key.replace("_", " "): setting(row[key]) for key in keys}
