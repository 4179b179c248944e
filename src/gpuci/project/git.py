"""Asks git about the project. Without git, or outside a repository, the answers are empty."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from gpuci.errors import GpuciError

SLOW_SECONDS = 1800
# A git hook gets these. They would lead from a submodule, or from a copy, to the hook's repository.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# Where GitHub and GitLab put the job's checkout.
_WORKSPACES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")


def run(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    timeout: float = 30,
    env: Mapping[str, str] = {},
) -> subprocess.CompletedProcess[bytes]:
    """Every git command goes through here.

    git refuses another user's repository, since its config can run programs. gpuci overrides that
    only for a CI job's own checkout, which has another owner inside a container. It passes
    --git-dir to skip the check, since git before 2.38 ignores `-c safe.directory`.
    """
    misleading = REPOSITORY_VARIABLES if os.path.exists(folder / ".git") else ()
    inherited = {name: value for name, value in os.environ.items() if name not in misleading}
    env, advice = {**inherited, **env}, f"in {folder}. Try again."

    def attempt(*command: str) -> subprocess.CompletedProcess[bytes]:
        try:
            done = subprocess.run(
                command, cwd=folder, input=given, capture_output=True, timeout=timeout, env=env
            )
        except OSError as error:
            return subprocess.CompletedProcess(command, 1, b"", str(error).encode())
        except subprocess.TimeoutExpired:
            raise GpuciError(f"git did not answer in {timeout:g} s, {advice}") from None
        # A killed git prints nothing, which would read as an answer, such as "no file is ignored".
        if done.returncode < 0:
            raise GpuciError(f"git was killed by signal {-done.returncode}, {advice}")
        return done

    done = attempt("git", *arguments)
    if _is_refusal(done) and (top := _checkout_of_ci_job(folder)):
        return attempt("git", f"--git-dir={top / '.git'}", f"--work-tree={top}", *arguments)
    return done


def refusal(folder: Path) -> str | None:
    """What to tell the user, if git will not read the repository because of its owner."""
    if not _is_refusal(run(folder, "rev-parse", "--git-dir")):
        return None
    top = shlex.quote(str(_nearest_repository(folder) or folder))
    return (
        f"git will not read {top}, which another user owns. "
        f"If you trust it, run `git config --global --add safe.directory {top}`."
    )


def _is_refusal(done: subprocess.CompletedProcess[bytes]) -> bool:
    return done.returncode == 128 and b"safe.directory" in done.stderr  # in any language


def _nearest_repository(folder: Path) -> Path | None:
    real = folder.resolve()
    return next((each for each in (real, *real.parents) if os.path.exists(each / ".git")), None)


def _checkout_of_ci_job(folder: Path) -> Path | None:
    top = _nearest_repository(folder)
    workspaces = (Path(path).resolve() for name in _WORKSPACES if (path := os.environ.get(name)))
    return top if top and any(map(top.is_relative_to, workspaces)) else None


def ask(folder: Path, *arguments: str, given: bytes = b"") -> str:
    done = run(folder, *arguments, given=given)
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else ""


def ignored(folder: Path, paths: Iterable[str]) -> set[str]:
    given = b"".join(os.fsencode(path) + b"\0" for path in paths)
    return set(ask(folder, "check-ignore", "--stdin", "-z", given=given).split("\0"))


def unignored(folder: Path) -> list[str] | None:
    """The files that git does not ignore, and nested repositories' folders. None without git."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not (paths := ask(folder, *listing)):
        # Outside a repository, an empty one lets git read the .gitignore files all the same.
        with tempfile.TemporaryDirectory() as empty:
            ask(folder, "init", "--bare", empty)
            paths = ask(folder, "--git-dir", empty, "--work-tree", ".", *listing)
    return paths.split("\0")[:-1] or None


def ref(folder: Path) -> str | None:
    """Falls back on GITHUB_REF, since GitHub checks out a pull request or tag with no branch."""
    return ask(folder, "symbolic-ref", "HEAD") or os.environ.get("GITHUB_REF") or None


def branch(folder: Path) -> str | None:
    """The branch that the change is for: a pull request's base, or else the one checked out."""
    named = (os.environ.get(name) for name in ("GPUCI_BRANCH", "GITHUB_BASE_REF"))
    return next(filter(None, named), re.sub(r"^refs/(heads|tags)/", "", ref(folder) or "")) or None


def top_level(folder: Path) -> str | None:
    return ask(folder, "rev-parse", "--show-toplevel") or None


def path_in_repository(folder: Path) -> str | None:
    return ask(folder, "rev-parse", "--show-prefix").removesuffix("/") or None


def resolve(folder: Path, revision: str = "HEAD") -> str | None:
    asked = ("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return ask(folder, *asked) or None


def commit_time(folder: Path, commit: str = "HEAD") -> datetime | None:
    seconds = ask(folder, "show", "--no-patch", "--no-show-signature", "--format=%ct", commit)
    return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() else None


def file_at(commit: str, path: Path) -> bytes | None:
    done = run(path.parent, "cat-file", "blob", f"{commit}:./{path.name}")
    return None if done.returncode else done.stdout


def check_out_submodule(folder: Path, path: str) -> str | None:
    """Returns what went wrong."""
    update = ("submodule", "update", "--init", "--recursive", "--", path)
    done = run(folder, *update, timeout=SLOW_SECONDS)
    return failure_of(done) if done.returncode else None


def failure_of(done: subprocess.CompletedProcess[bytes]) -> str:
    return _without_tokens(os.fsdecode(done.stderr).strip())


def repository(folder: Path) -> str | None:
    """The address of `origin`, without any token."""
    return _without_tokens(ask(folder, "remote", "get-url", "origin")) or None


def _without_tokens(text: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", text)
