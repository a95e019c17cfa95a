"""The interface of a protocol: a few pure functions over declared fields."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from fewbits.core.batch import Batch
from fewbits.core.component import Component
from fewbits.core.errors import FieldError
from fewbits.core.fields import Fields
from fewbits.core.parameters import MAX_COUNT
from fewbits.core.signs import Signs
from fewbits.core.step import Step
from fewbits.core.views import View


def in_place(returned: object) -> None:
    if returned is not None:
        raise FieldError("a value was returned, and would be lost: write to the fields in place")


class Protocol(Component):
    """Subclass `Learner`, `OneShot` or `Serial`.

    From `setup` on, `self` has the problem's public parameters, and `bits`, `batch`, `steps`,
    `machines` and `state_bits`.
    """

    compiled: bool = False
    """The switch that has Numba compile every function but `setup`."""

    reads: ClassVar[type[Batch]] = Signs
    """The kind of batch that it is given."""
    needs: ClassVar[tuple[str, ...]] = ()
    """Parameters that a problem must make public for this protocol to serve it."""
    baseline: ClassVar[bool] = False
    """Whether it runs without a budget."""
    needs_perfect_channel = False
    """Whether to refuse `drop_rate` and `flip_rate`."""

    period = MAX_COUNT
    """Set it in `setup` to work in phases of this many steps: see `Step.phase`."""

    # An engine treats the kinds alike, as a message, what is kept, and a machine's own state.
    message = state = Fields()

    if TYPE_CHECKING:
        bits: int
        batch: int
        steps: int
        machines: int
        state_bits: int

        def __getattr__(self, public_parameter: str) -> Any: ...

    def start(self, kept: View, step: Step, /) -> Any:
        """Fill the memory or the board before step 0, if zeros will not do."""

    def act(self, kept: View, step: Step, /) -> int:
        """Choose this step's action from the memory or the board, before its batch is drawn."""
        return -1

    def decide(self, kept: View, step: Step, /) -> Any:
        """The answer, from the memory or the board alone. By default, the next action."""
        return self.act(kept, step)

    def _sends(self) -> bool:
        """A method, not a flag, so that a learner's compiled loop has no code for machines."""
        return True

    def joinable(self) -> int:
        """How many steps of a phase a learner's `update` may take at once, for speed.

        They come as one batch, with the first one's `step`, and must leave exactly the memory
        that they would one by one.
        """
        return 1

    def _speak(self, message: View, batch: Any, kept: View, seen: View, step: Step) -> None:
        raise NotImplementedError

    def _hear(self, kept: View, message: View, step: Step) -> None:
        raise NotImplementedError


# Not inherited, since a subclass that changes a protocol is not served by the old variants.
_variants: dict[type[Protocol], list[type[Protocol]]] = {}


def variants_of(protocol: type[Protocol]) -> list[type[Protocol]]:
    """A function, so that no protocol's fingerprint takes in a registry that grows as it runs."""
    return _variants.setdefault(protocol, [])


def variant_of[P: type[Protocol]](protocol: type[Protocol]) -> Callable[[P], P]:
    """Mark the class that stands in for `protocol` on another kind of batch.

    It takes the protocol's name, and is given its parameters.
    """

    def register(variant: P) -> P:
        variant.name = protocol.name
        variants_of(protocol).append(variant)
        return variant

    return register


class Learner(Protocol):
    """One learner that sees every batch, and keeps only `self.memory`, of at most `bits` bits."""

    memory = Fields()

    def update(self, memory: View, batch: Any, step: Step) -> Any:
        """Fold a batch into the memory, in place."""
        raise NotImplementedError

    def _sends(self) -> bool:
        return False

    def _speak(self, message: View, batch: Any, kept: View, seen: View, step: Step) -> None:
        in_place(self.update(kept, batch, step))

    def _hear(self, kept: View, message: View, step: Step) -> None:
        pass


class Messages(Protocol):
    """Machines that each send `self.message`, of at most `bits` bits, to a coordinator.

    The coordinator keeps `self.board`, which has no budget. With a fixed set of machines, each
    may keep `self.state` from one of its turns to the next, within `state_bits`.
    """

    board = Fields()

    def absorb(self, board: View, message: View, step: Step) -> Any:
        """Fold a message into the board, in place."""
        raise NotImplementedError

    def _hear(self, kept: View, message: View, step: Step) -> None:
        in_place(self.absorb(kept, message, step))


class OneShot(Messages):
    """Machines that do not hear each other."""

    def encode(self, message: View, batch: Any, step: Step) -> Any:
        """Fill in the message, which starts as zeros."""
        raise NotImplementedError

    def _speak(self, message: View, batch: Any, kept: View, seen: View, step: Step) -> None:
        in_place(self.encode(message, batch, step))


class Serial(Messages):
    """Machines that read the board before they speak."""

    def encode(self, message: View, batch: Any, board: View, step: Step) -> Any:
        """Fill in the message, which starts as zeros."""
        raise NotImplementedError

    def _speak(self, message: View, batch: Any, kept: View, seen: View, step: Step) -> None:
        in_place(self.encode(message, batch, seen, step))
