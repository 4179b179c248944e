"""What a provider creates, and what it reports about it."""

from dataclasses import dataclass

from gpuci.errors import TargetError


@dataclass(frozen=True)
class Resource:
    """A machine, a cluster's job or an SSH key."""

    kind: str
    name: str
    id: str


@dataclass(frozen=True)
class State:
    # For a person to read.
    text: str
    is_ready: bool = False
    # The resource has been removed, and is still shutting down.
    is_leaving: bool = False
    # Why the resource will never be ready. MachineLost if a replacement might be.
    problem: TargetError | None = None
    price: float | None = None
    # Its address, in the provider's own terms.
    host: str = ""
    port: int | None = None
    user: str | None = None
