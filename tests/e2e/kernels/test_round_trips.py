"""A distant target is asked two rounds of questions, however many files there are."""

import pytest

from gpuci.config.load import load_project
from gpuci.engine import api
from gpuci.engine.request import RunRequest
from gpuci.jobs.selection import Selection
from gpuci.machine.connection import Connection
from support.link import SlowLink
from support.marks import extended
from support.project import PASSING


def run_here(project):
    loaded = load_project(None)
    selection = Selection(targets=loaded.config.targets)
    plan = api.plan(loaded, "test", selection)
    return api.run(RunRequest(loaded, selection, plan, log_folder=project.base))


@pytest.mark.parametrize("count", [1, extended(8)])
def test_rounds(project, sshd, monkeypatch, count):
    project.write(
        {f"{n}.cu": PASSING for n in range(count)} | {"gpuci.yml": {"targets": [sshd.target()]}}
    )
    assert project.test().code == 0
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.chdir(project.path)
    awaited, send = [], Connection.send

    def record(connection, op, *arguments, **fields):
        request = send(connection, op, *arguments, **fields)
        if op not in ("place", "remove"):  # nothing waits for these
            answered = [depth for earlier, depth in awaited if earlier.reply.done()]
            awaited.append((request, 1 + max(answered, default=0)))
        return request

    monkeypatch.setattr(Connection, "send", record)
    with SlowLink(sshd.port, round_trip=0.5) as link:
        project.write({"gpuci.yml": {"targets": [sshd.target(port=link.port)]}})
        result = run_here(project)
    assert result.passed
    assert max(depth for _, depth in awaited) == 2
