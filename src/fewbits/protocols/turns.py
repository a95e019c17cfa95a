"""The order in which machines take their shares of a rotation."""

from fewbits.core.step import Step


def turn(step: Step, steps: int, machines: int) -> int:
    """A step's place among the first `steps`, with each machine's turns in a row.

    Otherwise a machine that keeps its batch could come back to the same share every round.
    """
    if machines >= steps:
        return step.number
    rounds, longer = divmod(steps, machines)
    return step.machine * rounds + min(step.machine, longer) + step.round
