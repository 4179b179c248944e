"""An ssh that reaches only a cloud's machines, by the user, address and port that it advertised."""

import os
import signal
import subprocess
import sys


def fail(message):
    print(message, file=sys.stderr)
    sys.exit(255)


def route(routes, user, host, port):
    try:
        with open(f"{routes}/{host}:{port}") as file:
            advertised_user, real_user, real_port = file.read().split()
    except FileNotFoundError:
        if not host.startswith("127."):
            fail(f"ssh: Could not resolve hostname {host}: Name or service not known")
        fail(f"ssh: connect to host {host} port {port}: Connection refused")
    if user != advertised_user:
        fail(f"{user}@{host}: Permission denied (publickey).")
    return {"HostName": "127.0.0.1", "User": real_user, "Port": real_port}


def main(ssh, routes, known_hosts, *arguments):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = ["-F", os.devnull, *arguments]  # a later -F wins
    if "-G" in arguments or "-V" in arguments:
        os.execv(ssh, [ssh, *arguments])
    asked = subprocess.run([ssh, "-G", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if asked.returncode:
        fail(asked.stderr.decode().strip())
    settings = dict(line.partition(" ")[::2] for line in asked.stdout.decode().splitlines())
    host, port = settings["hostname"], settings["port"]
    options = route(routes, settings["user"], host, port)
    # Keys are remembered by the advertised address, so that its reuse shows.
    if "hostkeyalias" not in settings:
        options["HostKeyAlias"] = host if port == "22" else f"[{host}]:{port}"
    # ssh finds ~/.ssh through the user database, whatever HOME says.
    options |= {"ControlPath": "none", "GlobalKnownHostsFile": os.devnull}
    if settings["identityfile"].startswith("~/.ssh/"):
        options["IdentityFile"] = "none"
    if settings["userknownhostsfile"].endswith("/.ssh/known_hosts2"):
        options["UserKnownHostsFile"] = known_hosts
    os.execv(ssh, [ssh, *(f"-o{name}={value}" for name, value in options.items()), *arguments])


main(*sys.argv[1:])
