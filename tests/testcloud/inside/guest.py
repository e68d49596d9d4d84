"""One guest: a systemd-nspawn container on an overlay of its image."""

import contextlib
import itertools
import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import networks
import volumes
from commands import run

GUESTS = Path("/srv/state/guests")
LAYERS = Path("/srv/state/layers")
# Not with the guest's other files, whose file system may be mounted nodev.
DEVICES = Path("/run/disks")
CGROUPS = Path("/sys/fs/cgroup", os.environ["CGROUP"])
POWER_OFF = signal.SIGRTMIN + 4
SERIAL_LENGTH = 20
# The network namespace outlives a boot, and would answer for a guest that is off.
SILENCE = "blackhole priority 1"


class Guest:
    """Its ports and volumes stay plugged in while it is off."""

    def __init__(self, name, image, root_volume, config_drive, device_folders=("by-id",)):
        self._name = name
        self._image = image
        self._folder = GUESTS / name
        self._disk = volumes.root_disk(root_volume) if root_volume else self._folder / "disk"
        self._cgroup = CGROUPS / name
        self._supervisor = None
        self._ports = {}
        self._loops = {}
        self._devices = {}
        self.write_config_drive(config_drive)
        for folder in device_folders:
            (DEVICES / name / folder).mkdir(parents=True)
        run(f"ip netns add {name}")
        run(f"ip -n {name} link set lo up")

    def write_config_drive(self, files):
        for file, data in files:
            path = self._folder / "config-drive" / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.encode() if isinstance(data, str) else data)

    def is_running(self):
        return self._supervisor is not None and self._supervisor.poll() is None

    def console(self):
        return (self._folder / "console.log").read_text(errors="replace")

    def start(self):
        if self.is_running():
            return
        (self._folder / "stopping").unlink(missing_ok=True)
        run(f"ip -n {self._name} rule delete {SILENCE}", check=False)
        boot = ["bash", Path(__file__).with_name("boot"), self._name, self._image, self._disk, self._folder]
        with (self._folder / "console.log").open("a") as log:
            self._supervisor = subprocess.Popen(
                ["unshare", "--mount", *boot], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        while not self._init():
            if not self.is_running():
                raise RuntimeError(f"the guest did not start: {self.console()[-1000:]}")
            time.sleep(0.05)

    def stop(self, patience):
        """Asks the guest to power off, and cuts its power after that many seconds."""
        (self._folder / "stopping").touch()
        deadline = time.monotonic() + patience
        while self.is_running():
            with contextlib.suppress(OSError):
                if time.monotonic() >= deadline:
                    (self._cgroup / "cgroup.kill").write_text("1")
                elif init := self._init():
                    os.kill(init, POWER_OFF)
            time.sleep(0.1)
        run(f"ip -n {self._name} rule add {SILENCE}", check=False)

    def save(self, name):
        """Returns the layers of an image of its disk."""
        LAYERS.mkdir(exist_ok=True)
        run(f"cp --archive {self._disk}/upper {LAYERS}/{name}")
        return f"{LAYERS}/{name}:{self._image}"

    def remove(self):
        self.stop(patience=0)
        for port in list(self._ports):
            self.unplug(port)
        for volume in list(self._loops):
            self.detach(volume)
        run(f"ip netns delete {self._name}")
        shutil.rmtree(DEVICES / self._name)
        shutil.rmtree(self._folder)

    def _init(self):
        try:
            processes = (self._cgroup / "payload/init.scope/cgroup.procs").read_text()
        except OSError:
            return None
        return min(map(int, processes.split()), default=None)

    def plug(self, vif):
        device = next(f"eth{index}" for index in itertools.count() if f"eth{index}" not in self._ports.values())
        self._ports[vif["id"]] = device
        networks.plug(vif, self._name, device)

    def unplug(self, port_id):
        run(f"ip -n {self._name} link delete {self._ports.pop(port_id)}", check=False)

    def attach(self, volume_id, path=None):
        """`path` is what follows /dev/disk."""
        path = path or f"by-id/virtio-{volume_id[:SERIAL_LENGTH]}"
        device = self._devices[volume_id] = DEVICES / self._name / path
        device.parent.mkdir(parents=True, exist_ok=True)
        loop = self._loops[volume_id] = volumes.Loop(volume_id)
        os.mknod(device, stat.S_IFBLK | 0o600, loop.number)

    def detach(self, volume_id):
        if loop := self._loops.pop(volume_id, None):
            self._devices.pop(volume_id).unlink()
            loop.close()

    def grow(self, volume_id):
        self._loops[volume_id].grow()
