"""What the recorder sends back after a build. recorder/products.py writes it."""

from dataclasses import dataclass, field

from gpuci.toolchains.resources import Listing


@dataclass(frozen=True, eq=False)
class Source:
    """One source, as one call compiled it. Paths are whole, and the target's."""

    source: str
    output: str
    # If not, the same call linked it.
    is_object: bool
    # The flags that would also apply to a link of its device code.
    flags: list[str]
    printed: str
    listing: Listing


@dataclass(frozen=True)
class Link:
    inputs: list[str]
    printed: str


@dataclass(frozen=True)
class Record:
    """One call of a compiler."""

    compiles: bool
    cached: bool
    units: list[Source] = field(default_factory=list)
    link: Link | None = None


@dataclass(frozen=True)
class BuiltFile:
    archs: list[str]
    # The digests of each kernel's machine code for the job's GPU, by symbol.
    kernels: dict[str, list[str]]
    # Whether it is a program or a library.
    is_linked: bool


@dataclass(frozen=True)
class BuildReport:
    records: list[Record]
    # By their paths from the project's folder.
    files: dict[str, BuiltFile]
    # The files of each pattern of `device_code`.
    matches: dict[str, list[str]]
    crash: str
