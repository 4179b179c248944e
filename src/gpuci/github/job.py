"""One use of the Action: what its first step hands to the other two."""

import json
import os
from pathlib import Path

from pydantic import BaseModel

from gpuci.github import forks
from gpuci.github.context import Context
from gpuci.github.inputs import Inputs


class Job(BaseModel):
    folder: Path
    inputs: Inputs
    context: Context
    # The values of the workflow's matrix, and how many jobs the matrix has.
    matrix: dict[str, object]
    matrix_jobs: int

    @classmethod
    def handed_over(cls) -> "Job":
        return cls.model_validate_json(Path(os.environ["GPUCI_JOB"]).read_bytes())

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def title(self) -> str:
        inputs = self.inputs
        given = (inputs.kernel, inputs.suites, inputs.target, inputs.arch, inputs.shard)
        chosen = self.matrix.values() or filter(None, given)
        values = self.matrix.get("name") or ", ".join(map(str, chosen))
        job = f"{self.context.job} ({values})" if values else self.context.job
        return f"{job}: gpuci {inputs.command}"

    @property
    def step_id(self) -> str:
        """What tells this step from every other in the workflow."""
        chooses = {"command", "kernel", "suites", "reports", "config", "target", "arch"}
        chooses |= {"runs", "warmup", "level", "shard", "args"}
        return json.dumps([self.matrix, self.inputs.model_dump(include=chooses | {"name"})])

    @property
    def cache_name(self) -> str:
        """Leaves out the inputs that change from run to run."""
        inputs = self.inputs.model_dump(include={"command", "kernel", "target", "arch", "shard"})
        return json.dumps([self.context.workflow, self.context.job, self.matrix, inputs])

    @property
    def uses_github_cache(self) -> bool:
        choices = ("github", "auto") if self.context.is_hosted else ("github",)
        return self.inputs.cache in choices and self.inputs.runs_code

    @property
    def cache(self) -> Path | None:
        """None means the runner's own cache. GitHub restores a cache only to its original path."""
        keeps_own = self.inputs.cache == "auto" and not self.context.is_hosted
        is_own = keeps_own and forks.may_write_caches(self.context)
        return None if is_own else self.folder.parent / "gpuci-cache"
