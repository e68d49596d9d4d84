"""Keeps the containers like a stand-in's list of servers."""

from __future__ import annotations

import dataclasses
import ipaddress
import os
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.machines.doors import Door
from harness.machines.hypervisor import Hypervisor

MEMORY_MIB = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20


@dataclasses.dataclass(frozen=True)
class Machine:
    # The cloud's id of the server.
    id: str
    # Machines reach each other within a /16, whose first address is the gateway's.
    address: str
    # It is read at each start.
    user_data: str
    # The root disk's id: a new one means a new system, and a first boot.
    disk: str
    # Any name is stock Debian, unless `save_image` has had it.
    image: str
    cpus: int = 2
    ram_mib: int = 2048
    public_address: str | None = None
    # The path under /dev/disk as that cloud's guest has it, the volume's id, and its size in GB.
    volumes: tuple[tuple[str, str, int], ...] = ()
    running: bool = True

    def check(self):
        # A container shows all that this machine has, and Slurm drains a node that has less than it should.
        assert self.cpus <= os.cpu_count() and self.ram_mib <= MEMORY_MIB, f"{self.id} is larger than this machine"
        is_loopback = self.public_address and ipaddress.ip_address(self.public_address).is_loopback
        assert not is_loopback, f"the public address of {self.id} is {self.public_address}, which cannot be routed"

    def is_on_the_hardware_of(self, other):
        return other is not None and (self.address, self.disk) == (other.address, other.disk)


class Machines:
    """Changes are carried out in order, by one thread. Its failures are printed at once, and raised at the end.

    A machine that leaves the list has its power cut, and one that stops running is shut down.
    """

    def __init__(self, folder):
        self._folder = Path(folder)
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._is_closed = False
        self._failures = []
        self._machines = {}
        self._apps = {}
        self._doors = {None: []}

    def __enter__(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        self._hypervisor = Hypervisor(self._folder / "machines.log")
        self._call = self._hypervisor.call
        # Runs a command in the deploy host's network, which has loopback and the public addresses.
        self.prefix = self._hypervisor.prefix
        # For ssh's shared connections: other machines have the same addresses, and a socket's path must be short.
        self._sockets = tempfile.TemporaryDirectory(prefix="ssh-")
        self.sockets = self._sockets.name
        return self

    def __exit__(self, *_):
        with self._lock:
            self._is_closed = True
        self._worker.shutdown(cancel_futures=True)
        for machine_id in list(self._doors):
            self._close_doors(machine_id)
        self._hypervisor.close()
        self._sockets.cleanup()
        assert not self._failures, "\n".join(self._failures)

    def sync(self, machines):
        """Takes all the servers that there are now, and returns at once."""
        self._submit(self._sync, {it.id: it for it in machines})

    def save_image(self, machine_id, image):
        """Returns at once. Later changes wait for it."""
        self._submit(self._call, "save", machine_id, image)

    def serve(self, port, app, tls=None):
        """On 127.0.0.1 of the deploy host and of every node. `muster.machine` is the id of the node that asks."""
        self._worker.submit(self._serve, port, app, tls).result()

    def settle(self):
        """Waits until all changes so far have been carried out. The nodes may still be booting then."""
        self._worker.submit(lambda: None).result()
        assert not self._failures, "\n".join(self._failures)

    def _submit(self, change, *arguments):
        def attempt():
            try:
                change(*arguments)
            except Exception:
                self._failures.append(traceback.format_exc())
                print(self._failures[-1], file=sys.stderr)

        with self._lock:
            if not self._is_closed:
                self._worker.submit(attempt)

    def _serve(self, port, app, tls):
        self._apps[port] = app, tls
        for machine_id in self._doors:
            self._open_door(machine_id, port)

    def _open_door(self, machine_id, port):
        self._doors[machine_id].append(Door(self._call("listen", machine_id, port), *self._apps[port], machine_id))

    def _close_doors(self, machine_id):
        for door in self._doors.pop(machine_id):
            door.close()

    def _sync(self, wanted):
        addresses = [it.address for it in wanted.values()]
        assert len(set(addresses)) == len(addresses), f"an address is used twice: {addresses}"
        # What one machine gives up, another may get.
        for old in list(self._machines.values()):
            self._release(old, wanted.get(old.id))
        for new in wanted.values():
            if new != self._machines.get(new.id):
                new.check()
                self._acquire(self._machines.get(new.id) or self._create(new), new)

    def _release(self, old, new):
        stays = old.is_on_the_hardware_of(new)
        if old.public_address and not (stays and new.public_address == old.public_address):
            self._call("withdraw", old.public_address)
        if not stays:
            del self._machines[old.id]
            self._close_doors(old.id)
            self._call("remove", old.id)
            return
        if old.running and not new.running:
            self._call("stop", old.id)
        kept = {(path, volume) for path, volume, _ in new.volumes}
        for path, volume, _ in old.volumes:
            if (path, volume) not in kept:
                self._call("detach", old.id, volume)

    def _create(self, machine):
        self._call("create", dataclasses.asdict(machine))
        self._doors[machine.id] = []
        for port in self._apps:
            self._open_door(machine.id, port)
        return dataclasses.replace(machine, public_address=None, volumes=(), running=False)

    def _acquire(self, old, new):
        self._machines[new.id] = new
        if new.public_address and new.public_address != old.public_address:
            self._call("publish", new.public_address, new.address)
        sizes = {(path, volume): size for path, volume, size in old.volumes}
        for path, volume, size in new.volumes:
            if (path, volume) not in sizes:
                self._call("attach", new.id, path, volume, size)
            elif size != sizes[path, volume]:
                self._call("grow", new.id, volume, size)
        if new.running and not old.running:
            self._call("start", dataclasses.asdict(new))
