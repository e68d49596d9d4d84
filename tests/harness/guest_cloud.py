"""The test cloud whose guests are virtual machines, and a cluster on it."""

import contextlib
import subprocess
import time
from pathlib import Path

from harness.cloud_cluster import CloudCluster
from harness.openstack import FOLDER, TESTCLOUD, Cloud

STORE = f"{FOLDER}-qemu"
# On the public network. It has the mirror, and a resolver that knows only the mirror's name.
HOST = "203.0.113.1"
# Only so that a fault ends the run; nothing should come near it.
PATIENCE = 1200


def part(name):
    """The folder of `disk`, `selinux`, `mirror`, `wheels` or `emulator`, which is built if need be."""
    done = subprocess.run([TESTCLOUD, "--qemu", STORE, "part", name], stdout=subprocess.PIPE, text=True, check=True)
    return Path(done.stdout.strip())


def await_success(cluster, host, script, emulator=None):
    """Asks seldom, since each question takes the processor from the guest."""
    deadline = time.monotonic() + PATIENCE
    while (done := cluster.ssh(host, script)).returncode != 0:
        assert not emulator or emulator.poll() is None, f"The QEMU of {host} has ended."
        assert time.monotonic() < deadline, f"never true on {host}: {script}\n{done.stdout}{done.stderr}"
        time.sleep(5)


class GuestCloud(Cloud):
    def __init__(self):
        super().__init__(STORE, ["--qemu"])

    def on_host(self, script):
        """What a script prints as root on the hypervisor."""
        done = subprocess.run([*self._testcloud, "inside", "bash", "-ec", script], capture_output=True, text=True)
        assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    @contextlib.contextmanager
    def serving(self, command):
        """Runs a server of this machine in the clients' network. It ends when its input does."""
        wrapped = [*self.prefix, "bash", "-c", '"$@" & cat; kill $!', "serving", *command]
        with subprocess.Popen(wrapped, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
            yield

    def admits(self, address, port):
        """Whether a connection from outside gets through. A port that is open and has no listener is a fault."""
        try:
            self.connect(address, port, timeout=10).close()
        except TimeoutError:
            return False
        return True


class GuestCluster(CloudCluster):
    """As few guests as show NFS and MPI: control and login, which both compute."""

    slowness = 4

    def __init__(self, parent, project, **variables):
        defaults = {"node_image_name": "debian-13-genericcloud", "node_flavor_name": "guest"}
        defaults["cluster_dns_nameservers"] = [HOST]
        # An emulated sshd can take longer than usual to answer.
        defaults["ansible_ssh_timeout"] = 120
        super().__init__(parent, project, compute=("control-0", "login-0"), **defaults | variables)
        self.control_vars = self.inventory["control"]["vars"] = {}

    def public_address(self):
        (floating,) = self.project.list("floatingips")
        return floating["floating_ip_address"]

    def await_boot(self, *hosts):
        for host in hosts:
            await_success(self, host, "test -e /run/cloud-init/result.json")

    def cut_power(self, *hosts):
        servers = [self.server(host)["id"] for host in hosts]
        self.project.cloud.on_host("\n".join(f"virsh destroy {server}" for server in servers))

    def power_on(self, host):
        """A hard reboot, which works whether or not Nova has noticed that the server is off."""
        self.project.call("compute", "POST", f"/servers/{self.server(host)['id']}/action", {"reboot": {"type": "HARD"}})

    def mounted(self, host, path, column):
        """Of the topmost mount."""
        return self.on(host, f"ls {path} >/dev/null; findmnt -n --output={column} --mountpoint {path} | tail -n 1")
