"""The Action's Python, run step by step as action.yml does."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

from support.github import REPOSITORY, TOKEN


class Steps:
    def __init__(self, project, github):
        self.project, self.temp = project, project.base / "runner temp"
        self.temp.mkdir()
        self.log = ""
        self._files = {
            name: project.base / name for name in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")
        }
        project.env |= {f"GITHUB_{name}": str(path) for name, path in self._files.items()}
        project.env |= {"RUNNER_TEMP": str(self.temp), "RUNNER_ENVIRONMENT": "github-hosted"}
        project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": "pull_request"}
        project.env |= {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPOSITORY}

    def start(self, event=None, ssh_key="", warm=False, **inputs):
        for name, path in self._files.items():
            path.write_text(json.dumps(event or {}) if name == "EVENT_PATH" else "")
        given = {f"GPUCI_{name.upper()}": value for name, value in inputs.items()}
        assert self.project.finish(self._step("prepare", **given)).code == 0
        return self._step("run", warm, GPUCI_JOB=self.outputs["job"], GPUCI_SSH_KEY=ssh_key)

    def finish(self, running):
        self.log = self.project.finish(running).stdout
        return self.last_step()

    def last_step(self):
        """In a container, a cancel leads here while the run is still alive."""
        last = self._step("finish", GPUCI_JOB=self.outputs["job"], GITHUB_TOKEN=TOKEN)
        outcome = self.project.finish(last)
        self.log += outcome.stdout
        return outcome.code

    def run(self, *arguments, **inputs):
        return self.finish(self.start(*arguments, warm=True, **inputs))

    @property
    def outputs(self):
        found = re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", self._files["OUTPUT"].read_text())
        return {name: value for name, _, value in found}

    @property
    def summary(self):
        return self._files["STEP_SUMMARY"].read_text()

    @property
    def statuses(self):
        jobs = json.loads(Path(self.outputs["json"]).read_text())["jobs"]
        return {job["id"]: job["status"] for job in jobs}

    def commands(self, *names):
        """Those that the runner would obey: each one's name, properties and text."""
        found, resume = [], None
        for line in self.log.splitlines():
            match = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(
                r"##\[(\w+)(.*?)\](.*)", line
            )
            if match and resume:
                resume = None if match[1] == resume else resume
            elif match and match[1] == "stop-commands":
                resume = match[3]
            elif match and (not names or match[1] in names):
                pairs = (each.split("=", 1) for each in match[2].split(",") if each)
                found.append((match[1], {k: unquote(v) for k, v in pairs}, unquote(match[3])))
        return found

    def _step(self, name, warm=True, **variables):
        usual = self.project.env
        self.project.env = usual | variables
        try:
            return self.project.start("action", name, warm=warm)
        finally:
            self.project.env = usual
