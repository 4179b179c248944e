"""This computer's record of each resource that was requested, kept until the resource is gone.

Each entry is a private folder, which its run keeps locked. If an entry can be locked, its run has
ended.
"""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ConfigDict, Field

from gpuci.config.targets import LeasedTarget, model_of
from gpuci.errors import TargetError
from gpuci.results.saving import save

STATE_FOLDER = "GPUCI_STATE_DIR"
_RECORD = "record.json"


@dataclass(frozen=True)
class Resource:
    """A machine, a cluster's job or an SSH key."""

    kind: str
    name: str
    id: str


class Record(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    settings: dict[str, object]
    resources: list[Resource] = Field(default_factory=list, alias="things")
    # When each kind of resource was requested, while it is unknown whether it was created.
    unanswered: dict[str, float] = Field(default_factory=dict)
    # The same, for a resource that was created but that the provider has not reported yet.
    unseen: dict[str, float] = Field(default_factory=dict)

    @property
    def target(self) -> LeasedTarget:
        """Ignores the keys of other versions of gpuci, since the machine must still be released."""
        model = model_of(str(self.settings["provider"]))
        known = {key: value for key, value in self.settings.items() if key in model.model_fields}
        target = model(**known)
        assert isinstance(target, LeasedTarget)
        return target

    async def look_up(self, name: str, listing: Callable[[], Awaitable[list[Resource]]]) -> None:
        """Adds the resources that unanswered requests turn out to have created."""
        for each in await listing() if self.unanswered else ():
            if each.name == name and each.kind in self.unanswered and each not in self.resources:
                self.resources.append(each)
        for each in self.resources:
            self.unanswered.pop(each.kind, None)


class Entry:
    def __init__(self, folder: Path, record: Record, lock: int) -> None:
        self.folder, self.name, self.record, self._lock = folder, folder.name, record, lock

    @classmethod
    def create(cls, name: str, target: LeasedTarget) -> "Entry":
        folder = ledger_folder() / name
        try:
            folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise TargetError(
                f"the record of its machines cannot go in {error.filename}: {error.strerror}. "
                f"Set {STATE_FOLDER} to a folder that you can write"
            ) from None
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        unneeded = {"container", "tuning"}
        settings = target.model_dump(mode="json", exclude_unset=True, exclude=unneeded)
        entry = cls(folder, Record(settings=settings), lock)
        entry.save()
        return entry

    @classmethod
    def take_over(cls, folder: Path) -> "Entry | None":
        """None if the entry is gone. Raises BlockingIOError while another process holds it."""
        with contextlib.suppress(FileNotFoundError, ValueError), contextlib.ExitStack() as undo:
            lock = os.open(folder, os.O_RDONLY)
            undo.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            record = Record.model_validate_json((folder / _RECORD).read_bytes())
            undo.pop_all()
            return cls(folder, record, lock)
        return None

    def save(self) -> None:
        save(self.record.model_dump_json(), self.folder / _RECORD)

    def close(self) -> None:
        """Removes the private files. Removes the record too, unless a resource may be left."""
        shutil.rmtree(self.folder / "private", ignore_errors=True)
        if not (self.record.resources or self.record.unanswered):
            shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)

    @property
    def private_folder(self) -> Path:
        (folder := self.folder / "private").mkdir(exist_ok=True)
        return folder


def ledger_folder() -> Path:
    state = os.environ.get(STATE_FOLDER) or platformdirs.user_state_dir("gpuci")
    return Path(state, "leases").absolute()


def entry_folders() -> list[Path]:
    return sorted(ledger_folder().glob("gpuci-*"))
