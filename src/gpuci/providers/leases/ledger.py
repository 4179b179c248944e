"""A record on this computer of each thing that was asked for, kept until it is known to be gone.

Each entry is a private folder, which its run keeps locked. So an entry that can be locked has
no run.
"""

import contextlib
import fcntl
import os
import shutil
from pathlib import Path

import platformdirs
from pydantic import BaseModel, Field

from gpuci.config.providers import MODELS
from gpuci.config.targets import LeasedTarget
from gpuci.errors import TargetError
from gpuci.providers.leases.provider import Thing
from gpuci.results.saving import save

STATE_FOLDER = "GPUCI_STATE_DIR"
_RECORD = "record.json"


class Record(BaseModel):
    settings: dict[str, object]
    things: list[Thing] = Field(default_factory=list)
    # When each kind of thing was asked for, while it is unknown whether it was made.
    unanswered: dict[str, float] = Field(default_factory=dict)
    # The same for what was made, while it is so new that the site may not know of it.
    unseen: dict[str, float] = Field(default_factory=dict)

    @classmethod
    def of(cls, target: LeasedTarget) -> "Record":
        unneeded = {"container", "tuning"}
        return cls(settings=target.model_dump(mode="json", exclude_unset=True, exclude=unneeded))

    @property
    def target(self) -> LeasedTarget:
        """Whatever keys another version of gpuci has, the machine must still be released."""
        model = MODELS[str(self.settings["provider"])]
        target = model(
            **{key: self.settings[key] for key in model.model_fields.keys() & self.settings}
        )
        assert isinstance(target, LeasedTarget)
        return target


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
        entry = cls(folder, Record.of(target), lock)
        entry.save()
        return entry

    @classmethod
    def take_over(cls, folder: Path) -> "Entry | None":
        """None if it is gone. Raises BlockingIOError while another process has it."""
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
        """The keys go in any case, and the record unless something may be left."""
        shutil.rmtree(self.folder / "private", ignore_errors=True)
        if not (self.record.things or self.record.unanswered):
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
