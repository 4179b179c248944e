"""A real sshd on loopback, and a client configuration of the test's own."""

import getpass
import os
import socket
import subprocess
from pathlib import Path

from support.components import require
from support.project import wait_until

# OpenSSH's first choice, a post-quantum one, costs more than all the rest of a login.
QUICK_LOGIN = "KexAlgorithms curve25519-sha256"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_key(path):
    for old in (path, Path(f"{path}.pub")):
        old.unlink(missing_ok=True)
    subprocess.run([require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


class Sshd:
    def __init__(self, folder, project, settings=QUICK_LOGIN):
        self.folder, self.project, self._settings = folder, project, settings
        self._program, ssh = require("sshd"), require("ssh")
        folder.mkdir()
        project.share_builds(folder / "cache")
        self.port = free_port()
        self.key, self.known_hosts = folder / "key", project.base / "known_hosts"
        (folder / "authorized_keys").write_text(make_key(self.key) + "\n")
        self.host_key = make_key(folder / "host_key")
        # Runs before each command, as a login script would.
        self.login_script = folder / "login"
        self.login_script.write_text("")
        # ssh finds ~/.ssh through the user database, so only -F keeps it away from the real one.
        self.client_config = project.base / "ssh_config"
        self.configure_client("")
        project.script("ssh", f'exec {ssh} -F {self.client_config} "$@"')

    def configure_client(self, text):
        self.client_config.write_text(
            f"{text}\nHost *\n UserKnownHostsFile {self.known_hosts}\n"
            " GlobalKnownHostsFile /dev/null\n"
            f" IdentityAgent none\n IdentityFile {self.folder / 'no_default_key'}\n"
        )

    def target(self, **settings):
        login = {
            "host": "127.0.0.1",
            "port": self.port,
            "user": getpass.getuser(),
            "key": str(self.key),
        }
        return {"name": "remote", **login, "device": "cpu", **settings}

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def replace_host_key(self):
        self.__exit__()
        self.host_key = make_key(self.folder / "host_key")
        self.__enter__()

    def __enter__(self):
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        env = self.project.env | {"GPUCI_CACHE_DIR": str(self.folder / "cache")}
        python = self.project.bin / "python3"
        if not python.exists():
            python.symlink_to(os.path.realpath(self.project.command[0]))
        exports = " ".join(f"{name}={value}" for name, value in env.items())
        (self.folder / "config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {self.folder}/host_key
            AuthorizedKeysFile {self.folder}/authorized_keys
            PidFile {self.folder}/pid
            {self._settings}
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            Subsystem sftp /usr/lib/openssh/sftp-server
            PermitOpen 127.0.0.1:*
            SetEnv HOME={self.folder}
            ForceCommand export {exports}; . {self.login_script}; eval "$SSH_ORIGINAL_COMMAND"
        """)
        (self.folder / "pid").unlink(missing_ok=True)
        command = [self._program, "-D", "-f", self.folder / "config", "-E", self.folder / "log"]
        self.process = subprocess.Popen(command)
        wait_until(lambda: (self.folder / "pid").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
