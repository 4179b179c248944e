"""A rented machine: its life cycle, and a real sshd with everything that runs under it."""

import getpass
import os
import secrets
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

from support.components import require
from support.sshd import QUICK_LOGIN, make_key

# Booting and deleting end by themselves after this long, if nobody polls.
UNWATCHED_SECONDS = 3


def program(name):
    return [sys.executable, "-IS", str(Path(__file__).with_name("programs") / f"{name}.py")]


def write_atomically(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.new")
    new.touch(0o600)
    new.write_text(content)
    new.replace(path)


def _exports(env):
    return "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in env.items())


class Machine:
    """Its state is booting, running, failed, crashed, stopped, deleting or gone."""

    def __init__(self, cloud, name, offer, slot, boot):
        self.cloud, self.name, self.offer, self.slot, self.boot = cloud, name, offer, slot, boot
        self.id, self.own_key = cloud.new_id(), secrets.token_hex(16)
        self.price = offer.price if offer.real_price is None else offer.real_price
        self.created, self.ended, self.deadline, self.order = time.time(), None, None, {}
        self.host, self.port = f"127.0.1.{slot}", cloud.ssh_port or 40000 + slot
        self.addresses, self.is_private = [(self.host, self.port)], False
        self.session_env, self.boot_env, self.boot_script = {}, {}, ""
        # It is also the HOME of every session.
        self.folder = cloud.folder / f"machine-{len(cloud.machines)}"
        self.folder.mkdir()
        for file in ("authorized_keys", "log"):
            (self.folder / file).touch()
        self._init = None
        self._enter("booting")

    def __repr__(self):
        return f"<{self.name} {self.state}>"

    @property
    def alive(self):
        return self.state != "gone"

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def authorize(self, public_key):
        with (self.folder / "authorized_keys").open("a") as keys:
            print(public_key, file=keys)

    def poll(self):
        if self.polls >= (self.cloud.boot_polls if self.state == "booting" else 1):
            self.finish_transition()
        self.polls += 1

    def tick(self):
        if time.monotonic() > self._since + UNWATCHED_SECONDS:
            self.finish_transition()

    def finish_transition(self):
        if self.state == "deleting":
            self._enter("gone")
        elif self.state == "booting" and self.boot == "fails":
            self._enter("failed")
        elif self.state == "booting" and self.boot != "never":
            self._power_on()
            self._enter("running")

    def end(self, state):
        if self.alive and self.state != state:
            self.power_off()
            self.ended = time.time()
            self._enter(state)

    def power_off(self):
        if self._init:
            for route in self._routes():
                route.unlink(missing_ok=True)
            self._init.stdin.close()
            self._init.wait()
            self._init = None

    def _enter(self, state):
        self.state, self.polls, self._since = state, 0, time.monotonic()

    def _routes(self):
        return [self.cloud.routes / f"{host}:{port}" for host, port in self.addresses]

    def _power_on(self):
        self._install()
        # The socket is ours before sshd starts, so there is no race for a port and no wait.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port, descriptor = listener.getsockname()[1], listener.fileno()
            with (self.folder / "console").open("w") as console:
                self._init = subprocess.Popen(
                    [*program("init"), str(descriptor), require("sshd"), self.folder],
                    stdin=subprocess.PIPE,
                    stdout=console,
                    stderr=console,
                    pass_fds=[descriptor],
                    start_new_session=True,
                )
        if self.boot != "no_sshd":
            for route in self._routes():
                write_atomically(route, f"{self.cloud.user} {getpass.getuser()} {port}")

    def _install(self):
        cloud, folder = self.cloud, self.folder
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        make_key(folder / "host_key")
        (folder / "tmp").mkdir()
        cloud.project.share_builds(folder / "cache")
        env = {name: each for name, each in cloud.project.env.items() if name != cloud.key_variable}
        env |= {
            "PATH": f"{env['PATH']}:{cloud.tools}",
            "HOME": folder,
            "TMPDIR": folder / "tmp",
            "GPUCI_CACHE_DIR": folder / "cache",
            "GPUCI_LOCK_DIR": folder / "tmp",
            "MACHINE": self.name,
        }
        (folder / "login").write_text(_exports(env | self.session_env) + "cd\n")
        (folder / "boot").write_text(_exports(env | self.boot_env) + f"cd\n{self.boot_script}\n")
        (folder / "config").write_text(f"""
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/authorized_keys
            {QUICK_LOGIN}
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            PermitOpen 127.0.0.1:*
            SetEnv HOME={folder}
            ForceCommand . {folder}/login; eval "$SSH_ORIGINAL_COMMAND"
        """)
