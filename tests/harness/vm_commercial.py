"""A virtual machine with the disks and firmware strings of a commercial cloud's server, on Debian's cloud image.

Its user data comes on a config drive, as no guest may ask a metadata service. Its network is QEMU's own, which
gives it an address by DHCP, lets ssh in, and lets nothing out.
"""

import base64
import contextlib
import json
import subprocess
from pathlib import Path

from harness import mocked_clouds
from harness.cluster import ENVIRONMENT
from harness.commercial import ISOLATED
from harness.guest_cloud import await_success, part

MOUNT_POINTS = {"state": "/var/lib/state", "home": "/exports/home"}
# These guests have no mirror, and the image has nothing for XFS.
VOLUMES = [{"label": label, "filesystem": "ext4"} for label in MOUNT_POINTS]
FIRMWARE = {
    "aws": ["type=0,vendor=Amazon EC2", "type=1,manufacturer=Amazon EC2,product=m7i.large"],
    "gcp": ["type=0,vendor=Google", "type=1,manufacturer=Google,product=Google Compute Engine"],
    "azure": [
        "type=1,manufacturer=Microsoft Corporation,product=Virtual Machine",
        "type=3,asset=7783-7084-3265-9085-8269-3286-77",
    ],
}


def _aws(disks):
    """A controller for each volume, whose serial is the volume's id without its hyphen."""
    devices = ["nvme,drive=root,serial=vol00000000000000000,model=Amazon Elastic Block Store,bootindex=0"]
    return devices + [
        f"nvme,drive={drive},serial={name.replace('-', '')},model=Amazon Elastic Block Store"
        for drive, name in disks.items()
    ]


def _gcp(disks):
    """A SCSI target for each disk, which carries the attachment's device name."""
    return ["virtio-scsi-pci"] + [
        f"scsi-hd,drive={drive},scsi-id={target},vendor=Google,product=PersistentDisk,device_id={name}"
        + (",bootindex=0" if drive == "root" else "")
        for target, (drive, name) in enumerate({"root": "persistent-disk-0", **disks}.items(), 1)
    ]


def _azure(disks):
    """On NVMe a LUN is its namespace less two. Azure's SCSI needs Hyper-V's bus."""
    controller = "nvme,model=MSFT NVMe Accelerator v1.0"
    # SeaBIOS boots only from a controller's own drive, so the root disk has one to itself.
    devices = [f"{controller},serial=SN_00000,drive=root,bootindex=0", f"{controller},serial=SN_00001"]
    return devices + [f"nvme-ns,drive={drive},nsid={lun + 2}" for drive, lun in disks.items()]


DEVICES = {"aws": _aws, "gcp": _gcp, "azure": _azure}


@contextlib.contextmanager
def private_network():
    """What commands run under to be in a network that has only loopback."""
    holder = [*ISOLATED, "sh", "-c", "ip link set lo up; echo; exec cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        assert process.stdout.readline()
        yield ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]


class Server:
    """Control of a `Commercial` cluster. `disks` has, for each volume's label, what the cloud tells it by."""

    def __init__(self, cluster, user_data, disks, image="disk"):
        self.cluster, self.disks = cluster, disks
        self._cloud = cluster.vars["cluster_provider"]
        self._folder = cluster.folder / "server"
        self._others = {}
        self._emulator = part("emulator")
        (self._address,) = cluster.nodes()["control-0"]["node_addresses"]
        # The real ssh, from here on.
        (cluster.tools / "ssh").unlink()
        cluster.slowness = 4
        # Under the cluster's own home, the path would be too long for a socket.
        cluster.environment["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(Path.home() / ".ansible/cp")
        cluster.execute(["ip", "route", "add", "local", self._address, "dev", "lo", "src", "127.0.0.1"])

        drive = self._folder / "drive/openstack/latest"
        drive.mkdir(parents=True)
        (drive / "user_data").write_text(user_data)
        (drive / "meta_data.json").write_text(json.dumps({"uuid": cluster.name}))
        self._make_drive("root", "10G", "-F", "raw", "-b", part(image) / "disk.raw")
        for label in disks:
            self._make_drive(label, "1G")

    def _make_drive(self, name, size, *options):
        self.cluster.execute([*self._program("qemu-img"), "create", "-f", "qcow2", *options, self._folder / name, size])

    def add_blank_disk(self, name, device):
        """One that is no volume, such as `virtio-blk-pci`. It replaces any other of that name."""
        self._make_drive(name, "1G")
        self._others[name] = f"{device},drive={name}"

    def _program(self, name):
        return [self._emulator / "ld-linux-x86-64.so.2", "--library-path", self._emulator, self._emulator / name]

    @contextlib.contextmanager
    def running(self):
        """Its power is cut at the end. The disks are plugged in in the order of `disks`."""
        folder, address = self._folder, self._address
        network = f"net=10.0.0.0/8,host=10.255.0.2,dns=10.255.0.3,dhcpstart={address},ipv6=off,restrict=on"
        command = [
            *self._program("qemu-system-x86_64"),
            *("-L", self._emulator, "-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none"),
            *("-serial", f"file:{folder}/console", "-device", "virtio-rng-pci"),
            *("-netdev", f"user,id=net,{network},hostfwd=tcp:{address}:22-{address}:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *("-drive", f"if=virtio,driver=vvfat,dir={folder}/drive,label=config-2,read-only=on"),
        ]
        for name in ["root", *self.disks, *self._others]:
            command += ["-drive", f"if=none,id={name},file={folder}/{name},format=qcow2,cache=unsafe"]
        devices = [*DEVICES[self._cloud](self.disks), *self._others.values()]
        for option, values in ("-smbios", FIRMWARE[self._cloud]), ("-device", devices):
            command += [word for value in values for word in (option, value)]
        with subprocess.Popen([*self.cluster.prefix, *command], stdin=subprocess.DEVNULL) as qemu:
            try:
                await_success(self.cluster, "control-0", "test -e /run/cloud-init/result.json", qemu)
                yield
            finally:
                qemu.terminate()

    def reboot(self):
        self.cluster.on("control-0", "touch /run/old-boot; systemd-run --quiet --on-active=1 systemctl reboot")
        await_success(self.cluster, "control-0", "test ! -e /run/old-boot")

    def add_package(self, name):
        """One that Debian's image for this cloud has beyond the generic one."""
        deb = base64.b64encode((part("mirror") / f"{name}.deb").read_bytes()).decode()
        install = "base64 --decode >/run/it.deb; dpkg --install /run/it.deb; udevadm control --reload"
        self.cluster.on("control-0", f"{install}; udevadm trigger --settle --subsystem-match=block", deb)


def mocked(folder, network, cloud):
    """Makes a cluster on a mock, and returns it with a way to look up its resources' attributes, by key."""
    options = {"compute": (), "node_public": True, "node_volumes": VOLUMES}
    cluster = mocked_clouds.without_a_cloud(folder, cloud, "existing", **options)
    cluster.prefix = network
    _, made = mocked_clouds.plan_and_apply(cluster, cloud)
    mocked_clouds.store(cluster, made)
    return cluster, lambda kind: {it["index"]: it["values"] for it in made if it["type"] == kind}


def by_label(attachments, attribute):
    return {
        label: next(it[attribute] for key, it in attachments.items() if key.endswith(label)) for label in MOUNT_POINTS
    }


def on_google_cloud(folder, network, image="disk"):
    cluster, resources = mocked(folder, network, "gcp")
    names = by_label(resources("google_compute_attached_disk"), "device_name")
    return Server(cluster, resources("google_compute_instance")["control-0"]["metadata"]["user-data"], names, image)
