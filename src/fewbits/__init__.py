"""A simulator for learning under a bit budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewbits import compressors, problems, protocols, theory
    from fewbits.core.batch import Batch
    from fewbits.core.errors import BudgetError, FewbitsError, InputError, LeakError, StepError
    from fewbits.core.examples import Examples
    from fewbits.core.fields import Code, Fields, Float, Index, Int, UInt, width_for
    from fewbits.core.instances import Instances
    from fewbits.core.kernel import uncompiled
    from fewbits.core.losses import Losses, LossProblem, Pulls
    from fewbits.core.points import MeanProblem, Points
    from fewbits.core.problem import Problem
    from fewbits.core.protocol import Learner, OneShot, Serial
    from fewbits.core.signs import SignProblem, Signs
    from fewbits.experiments.findings import Findings, open_findings
    from fewbits.experiments.result import Result
    from fewbits.experiments.run import run_study
    from fewbits.experiments.simulate import simulate
    from fewbits.inspection.audit import audit
    from fewbits.inspection.check import check
    from fewbits.inspection.replay import replay
    from fewbits.protocols.online.feedback import Bandit, FeedbackGame
    from fewbits.protocols.online.weights import ExponentialWeights
    from fewbits.workers.standing import keep_ray

__all__ = [
    "Bandit",
    "Batch",
    "BudgetError",
    "Code",
    "Examples",
    "ExponentialWeights",
    "FeedbackGame",
    "FewbitsError",
    "Fields",
    "Findings",
    "Float",
    "Index",
    "InputError",
    "Instances",
    "Int",
    "LeakError",
    "Learner",
    "LossProblem",
    "Losses",
    "MeanProblem",
    "OneShot",
    "Points",
    "Problem",
    "Pulls",
    "Result",
    "Serial",
    "SignProblem",
    "Signs",
    "StepError",
    "UInt",
    "audit",
    "check",
    "compressors",
    "keep_ray",
    "open_findings",
    "problems",
    "protocols",
    "replay",
    "run_study",
    "simulate",
    "theory",
    "uncompiled",
    "width_for",
]

# Names load on first use, so that `fewbits --help` imports neither NumPy nor Arrow.
_PACKAGES = ("compressors", "problems", "protocols", "theory")
_MODULES = (
    "core.errors",
    "core.examples",
    "core.fields",
    "core.instances",
    "core.kernel",
    "core.losses",
    "core.points",
    "core.problem",
    "core.protocol",
    "core.signs",
    "protocols.online.feedback",
    "protocols.online.weights",
    "inspection.audit",
    "inspection.check",
    "inspection.replay",
    "experiments.result",
    "experiments.simulate",
    "experiments.findings",
    "experiments.run",
    "workers.standing",
)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"fewbits.{name}")
    for module in _MODULES if name in __all__ else ():
        if name in (found := vars(import_module(f"fewbits.{module}"))):
            globals()[name] = found[name]
            return found[name]
    raise AttributeError(f"module 'fewbits' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
