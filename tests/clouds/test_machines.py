"""The harness's machines do what the stand-ins rely on. The tests go in order."""

import json
import subprocess
from dataclasses import replace

import pytest

from harness.cluster import wait_for
from harness.machines import Machine, Machines

pytestmark = pytest.mark.slow

PUBLIC = "192.0.2.7"
ASK = "python3 -c 'import urllib.request as it; print(it.urlopen(\"http://127.0.0.1:8100\").read().decode())'"


def who_asks(environ, start_response):
    start_response("200 OK", [])
    return [str(environ["muster.machine"]).encode()]


class Lab:
    def __init__(self, folder, machines):
        self.machines, self._key = machines, folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key], check=True)
        keys = [self._key.with_suffix(".pub").read_text().strip()]
        config = {"disable_root": False, "ssh_authorized_keys": keys, "runcmd": ["echo boot >>/first-boots"]}
        self.first = Machine("/a/first", "10.20.224.4", f"#cloud-config\n{json.dumps(config)}", "disk-1", "debian")
        self.first = replace(self.first, public_address=PUBLIC)

    def ssh(self, script, address=PUBLIC):
        options = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oConnectTimeout=3"]
        command = [*self.machines.prefix, "ssh", "-F", "none", "-i", self._key, *options, f"root@{address}", script]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout.strip()

    def boot(self, *machines):
        self.machines.sync(machines)
        self.machines.settle()
        wait_for(lambda: self.ssh("cloud-init status --wait").endswith("done"))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    with Machines(folder) as machines:
        machines.serve(8100, who_asks)
        yield Lab(folder, machines)


def test_nodes_reach_each_other_and_the_apps_and_nothing_else(lab):
    lab.boot(lab.first, replace(lab.first, id="second", address="10.20.0.4", disk="disk-2", public_address=None))
    assert lab.ssh(ASK) == "/a/first"
    assert (
        subprocess.check_output([*lab.machines.prefix, "sh", "-c", ASK], text=True, env={"PATH": "/usr/bin"})
        == "None\n"
    )
    assert wait_for(lambda: lab.ssh("ssh-keyscan -t ed25519 10.20.0.4"))
    assert lab.ssh("ip route | cut -d' ' -f1") == "10.20.0.0/16"
    assert not lab.ssh("echo in", "10.20.224.4")


def test_a_volume_outlasts_a_root_disk_and_an_image_keeps_one(lab):
    first = replace(lab.first, volumes=(("by-id/google-data", "data", 1),))
    lab.boot(first)
    lab.ssh("echo kept >/dev/disk/by-id/google-data; echo old >/old; nft add table inet old")
    lab.machines.sync([replace(first, running=False)])
    lab.machines.save_image(first.id, "saved")
    lab.boot(first)
    assert lab.ssh("cat /old /first-boots; nft list tables") == "old\nboot"

    lab.boot(replace(first, disk="disk-3", volumes=(("azure/scsi1/lun0", "data", 2),)))
    disk = "/dev/disk/azure/scsi1/lun0"
    assert lab.ssh(f"cat /old; head -1 {disk}; blockdev --getsize64 {disk}") == f"kept\n{2 << 30}"
    lab.boot(replace(lab.first, id="third", disk="disk-4", image="saved"))
    assert lab.ssh("cat /old /first-boots") == "old\nboot\nboot"


def test_other_machines_have_the_same_addresses_at_the_same_time(lab, tmp_path):
    with Machines(tmp_path) as machines:
        other = Lab(tmp_path, machines)
        other.boot(other.first)
        assert (other.ssh("cat /old /first-boots"), lab.ssh("cat /old")) == ("boot", "old")
    assert lab.ssh("cat /old") == "old"
