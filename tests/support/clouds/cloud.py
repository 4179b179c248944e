"""What all the clouds share: offers, machines, faults and a record of what was asked."""

import itertools
import os
import secrets
import shlex
import threading
import traceback
from dataclasses import dataclass, field

from support.clouds.machine import Machine, program
from support.clouds.server import Server
from support.components import require

FAULTS = ("401", "429", "500", "500-after", "hang", "hang-after", "empty")
MACHINE_TOOLS = ("nohup", "setsid", "sleep", "touch")


@dataclass
class Offer:
    gpu: str
    count: int = 1
    price: float = 2.0
    in_stock: bool = True
    has_capacity: bool = True
    real_price: float | None = None
    memory: int = 80
    cuda: str = "13.2"
    region: str = "us-east-1"
    # Brev and SkyPilot resell the instance types of other clouds.
    vendor: str = "AWS"
    instance_type: str = ""
    id: int = field(default_factory=lambda: 10**7 + secrets.randbelow(10**7))

    def __post_init__(self):
        self.instance_type = self.instance_type or f"type-{self.id}"

    @property
    def can_be_rented(self):
        return self.in_stock and self.has_capacity


@dataclass
class Fault:
    step: str
    kind: object
    times: float
    skip: int
    was_used: bool = False


class EarlyReply(Exception):
    """An answer that cuts a request short. With a violation, the request was malformed."""

    def __init__(self, reply, violation=None):
        self.reply, self.violation = reply, violation


class Cloud:
    key_variable = ssh_port = None
    user, boot_polls = "ubuntu", 1
    # Requests outside the usual steps. They are recorded, and can be given faults, by these names.
    other_steps = ()
    # Then one's request can already be under way when another is told to wait.
    has_many_clients = False

    def __init__(self, project):
        self.project, self.folder = project, project.base / self.provider
        self.routes, self.tools = self.folder / "routes", self.folder / "tools"
        self.key, self.offers = secrets.token_hex(20), self.default_offers()
        self.machines, self.requests, self.violations = [], [], []
        self.boot, self.page_size = "normal", 2
        self.keys, self.faults, self.others = {}, [], []
        self.lock, self.closed = threading.RLock(), threading.Event()

    def __enter__(self):
        project = self.project
        for folder in (self.routes, self.tools):
            folder.mkdir(parents=True)
        require("sshd")
        for tool in MACHINE_TOOLS:
            (self.tools / tool).symlink_to(require(tool))
        python = os.path.realpath(project.command[0])
        for name, path in (("python3", python), ("ssh-keygen", require("ssh-keygen"))):
            if not (project.bin / name).exists():
                (project.bin / name).symlink_to(path)
        self.install("ssh", "ssh", require("ssh"), self.routes, project.base / "known_hosts")
        if self.key_variable:
            project.env[self.key_variable] = self.key
        self._server = Server(self._serve, self._tick)
        self.connect(self._server.port)
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.stop()
        with self.lock:
            for machine in self.machines:
                machine.power_off()

    def target(self, **settings):
        return {"name": "cloud", "provider": self.provider, "gpu": self.gpu, **settings}

    @property
    def creates(self):
        return sum(step == "create" for step, _ in self.requests)

    @property
    def ssh_keys(self):
        return list(self.keys)

    def add_ssh_key(self, name, public_key):
        self.keys[name] = {"id": secrets.token_hex(16), "name": name, "public_key": public_key}
        return self.keys[name]

    @property
    def rented(self):
        return [machine for machine in self.machines if machine.name not in self.others]

    def alive(self):
        return [machine for machine in self.machines if machine.alive]

    def left(self):
        return [machine for machine in self.rented if machine.alive]

    def add_machine(self, name, boot="never"):
        with self.lock:
            machine = self._add(name, self.default_offers()[0], boot)
            machine.finish_transition()
        return machine

    def add_other(self, name, boot="never"):
        """One that is not gpuci's."""
        self.others.append(name)
        return self.add_machine(name, boot)

    def crash(self, machine):
        with self.lock:
            machine.end("crashed")

    def inject(self, step, fault, times=1, skip=0):
        assert step in (*self.steps, *self.other_steps), f"{self.provider} has no step {step}"
        assert callable(fault) or fault in FAULTS, f"there is no fault {fault}"
        with self.lock:
            self.faults.append(Fault(step, fault, times, skip))

    def clear_faults(self):
        with self.lock:
            self.faults.clear()

    # The rest is for the providers.

    def install(self, command, name, *arguments):
        words = shlex.join([*program(name), *map(str, arguments)])
        self.project.script(command, f'exec {words} "$@"')

    def new_id(self):
        return secrets.token_hex(16)

    def account_secrets(self):
        return [self.key]

    def rent(self, name, offer, order):
        machine = self._add(name, offer, self.boot)
        machine.order = order
        if self.boot == "fails":
            self.boot = "normal"
        return machine

    def find(self, identifier):
        return next((each for each in self.alive() if str(each.id) == identifier), None)

    def listed(self, request):
        if request.fault == "empty":
            return []
        for machine in self.alive():
            machine.poll()
        return self.alive()

    def perform(self, step, request, act):
        """Returns the reply, or None for one that never comes."""
        with self.lock:
            if self.closed.is_set():
                return None
            self.requests.append((step, request.text))
            if any(secret in request.text for secret in self.account_secrets()):
                self.violations.append(f"{step}: the account's key is in the request")
            reply = self._attempt(step, request, act)
        if callable(request.fault):
            request.fault()
        if callable(reply):  # one that has to wait, without the lock
            reply = reply()
        if request.fault in ("hang", "hang-after") or reply is None:
            self.closed.wait()
            return None
        return self.error_reply(step, 500, request) if request.fault == "500-after" else reply

    def _attempt(self, step, request, act):
        try:
            self.admit(step, request)
            request.fault = self._next_fault(step)
            if request.fault in ("401", "429", "500"):
                return self.error_reply(step, int(request.fault), request)
            return None if request.fault == "hang" else act()
        except EarlyReply as early:
            if early.violation:
                self.violations.append(f"{step}: {early.violation}")
            return early.reply

    def _next_fault(self, step):
        for fault in self.faults:
            if fault.step == step and fault.skip:
                fault.skip -= 1
            elif fault.step == step and fault.times > 0:
                fault.times, fault.was_used = fault.times - 1, True
                return fault.kind
        return None

    def _add(self, name, offer, boot):
        # Addresses are reused, as they are in a real cloud.
        taken = {machine.slot for machine in self.alive()}
        slot = next(slot for slot in itertools.count(1) if slot not in taken)
        self.machines.append(Machine(self, name, offer, slot, boot))
        return self.machines[-1]

    def _serve(self, *request):
        try:
            return self.answer(*request)
        except Exception:
            self.violations.append(f"the stand-in failed: {traceback.format_exc()}")
            return None

    def _tick(self):
        with self.lock:
            for machine in self.machines:
                machine.tick()
