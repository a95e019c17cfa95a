"""The sentence that leads a report."""

import math

from fewbits.experiments.findings import Question
from fewbits.experiments.report.rows import Row, Rows
from fewbits.experiments.report.series import grouped, telling
from fewbits.experiments.report.tables import RELIABLE
from fewbits.experiments.report.wording import amount, described, interval, listed, quantity


def answer(study: Rows) -> str:
    return _of_searches(study, study.question) if study.question else _of_grid(study)


def _who(row: Row, names: list[str]) -> str:
    settings = described({name: row[name] for name in dict.fromkeys(["bits", *names])})
    return f"{row['protocol']} ({settings})" if settings else str(row["protocol"])


def _of_searches(study: Rows, asked: Question) -> str:
    goal, names = f"{asked.metric} {asked.target:g}", telling(study, study.searches)
    reached = [row for row in study.searches if row["reached"]]
    costs = all(map(study.is_cost, reached or study.searches))
    if not reached:
        first, sought = study.searches[0], goal if costs else f"a crossing of {goal}"
        return f"No search found {sought}. For {_who(first, names)}: {first['note']}."
    missed, failure = len(study.searches) - len(reached), "it" if costs else "a crossing"
    rest = f" {missed:,} of {len(study.searches):,} searches did not find {failure}." * (missed > 0)

    def need(row: Row) -> str:
        found = quantity(asked.vary, row["needed"])
        return f"at most {found}" if row["low"] is None else found

    if len(reached) == 1:
        (row,) = reached
        how = f" (95% interval: {interval(row)})"
        how = how if row["outcome"] == "crossed" else ", the least that was tried"
        where = quantity(asked.vary, row["needed"])
        return f"{_who(row, names)} reaches {goal} at {where}{how}.{rest}"
    if not costs:
        ends = (pick(reached, key=lambda row: row["needed"]) for pick in (min, max))
        span = " to ".join(f"{need(row)} for {_who(row, names)}" for row in ends)
        return f"The crossing of {goal} runs from {span}.{rest}"

    # Protocols compare only on one problem, so take the one on which the best needs the most.
    posed = "steps", "samples", *study.facts.problem_parameters
    swept = [name for name in names if name in posed]
    problems = grouped(reached, lambda row: described({name: row[name] for name in swept}))
    hardest = max(problems, key=lambda key: min(row["needed"] for row in problems[key]))
    names = [name for name in names if name not in (*swept, "bits")]

    def least(rows: list[Row]) -> str:
        best = min(rows, key=lambda row: row["needed"])
        rivals = (row for row in rows if row["protocol"] != best["protocol"])
        close = [row for row in rivals if (row["low"] or 0) <= best["high"]]
        who = described({name: best[name] for name in names}, best["protocol"])
        who += f", with {close[0]['protocol']} too close to call" if close else ""
        if asked.vary == "bits":
            return f"{need(best)} ({who})"
        budget = quantity("bits", best["bits"]) if best["bits"] else "no budget"
        return f"{need(best)} with {budget} ({who})"

    budgets = grouped(problems[hardest], lambda row: row["bits"])
    limited = sorted(bits for bits in budgets if bits is not None)
    shown = dict.fromkeys([*limited[:1], *limited[-1:], *[None] * (None in budgets)])
    parts = listed(least(budgets[bits]) for bits in shown)
    return f"For {goal}{hardest and f' at {hardest}'}, the best protocol needs {parts}.{rest}"


def _of_grid(study: Rows) -> str:
    metric = study.metrics[0]
    rows = [row for row in study.results if not math.isnan(row["mean"])]
    if not rows:
        return f"No point has a value of {metric}."
    names = telling(study, study.results)

    def value(row: Row, names: list[str]) -> str:
        return f"{amount(row['mean'])} ({interval(row)}) for {_who(row, names)}"

    if len(rows) == 1:
        (row,) = rows
        return f"Over {row['trials']:,} trials, {metric} is {value(row, [*names, 'steps'])}."
    solved = [row for row in rows if row["mean"] >= RELIABLE and not row["baseline"]]
    one_problem = not set(names) & set(study.facts.problem_parameters)
    if metric == "success" and solved and one_problem and len({r["samples"] for r in rows}) > 1:
        best = min(solved, key=lambda row: (row["samples"], row["bits"], -row["mean"]))
        others = [name for name in names if name not in ("steps", "samples")]
        return (
            f"Within a budget, the fewest samples at which success reaches {RELIABLE} on this grid "
            f"are {best['samples']:,}: it is {value(best, others)}."
        )
    low, high = (pick(rows, key=lambda row: row["mean"]) for pick in (min, max))
    points = f"{len(rows):,} points" + " that have a value" * (len(rows) < len(study.results))
    if low["mean"] == high["mean"]:
        return f"At all {points}, {metric} is {amount(low['mean'])}."
    span = f"from {value(low, names)} to {value(high, names)}"
    return f"Over {points}, {metric} runs {span}."
