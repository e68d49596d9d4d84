"""The local provider where most people will run it: on systemd with pure cgroup v2, as a user who has sudo.

The tests follow one cluster from its making to its removal, so they need each other, in this order.
"""

import contextlib
import json
import shlex

import pytest

from harness.sandbox import ROOT
from harness.vm import ADMIN, Lab, Machine
from harness.vm_image import LOCAL_DIR, one_node

CHECKOUT = ["ansible.cfg", "galaxy.yml", ".collections", "bin", "meta", "playbooks", "plugins", "roles"]
NODE_IS_IDLE = 'test "$(sinfo --noheader --format=%T)" = idle'
MEMORY_LIMIT = "cat /sys/fs/cgroup/system.slice/muster-*.service/node/memory.max"
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
# Each lists one kind of thing that the provider makes.
LISTINGS = {
    "mounts": f"cat /proc/[0-9]*/mountinfo 2>/dev/null | grep -E '{LOCAL_DIR}|/dev/loop'",
    "links": "ls /sys/class/net | grep -vxE 'lo|eth0'",
    "loop devices": "losetup --list --noheadings",
    "cgroups": "find /sys/fs/cgroup -name 'muster*'",
    "units": "systemctl list-units --all --no-legend 'muster*'",
    "processes": "ps -e -o comm,cgroup:200 | grep -E 'muster|nspawn'",
    "files": f"find {LOCAL_DIR}/{{servers,volumes,networks}} -mindepth 1 -maxdepth 1",
}


class Host(Machine):
    def as_admin(self, script):
        return self.sh(f"cd ~/muster; export LC_ALL=C.UTF-8; {script}", user=ADMIN)

    def install(self):
        archive = self.lab.run("tar", "--create", "--exclude=__pycache__", "--directory", ROOT, *CHECKOUT).stdout
        self.run("mkdir ~/muster; tar --extract --directory ~/muster", user=ADMIN, stdin=archive)
        key = self.as_admin("mkdir -p site/inventory; ssh-keygen -q -t ed25519 -N '' -f site/key; cat site/key.pub")
        users = [{"name": "alice", "uid": 2001, "public_key": key}]
        inventory = one_node("nested", LOCAL_DIR, "key", key, node_flavor_name="medium", basic_users_users=users)
        self.as_admin(f"echo {shlex.quote(json.dumps(inventory))} >site/inventory/cluster.yml")

    def playbook(self, arguments):
        output = self.as_admin(f"ansible-playbook -i site/inventory playbooks/{arguments} 2>&1")
        assert "WARNING" not in output, output
        return output

    def on_node(self, script, user="alice"):
        return self.as_admin(to_node(script, user))

    def wait_on_node(self, script):
        self.wait_until(f"sudo -u {ADMIN} {to_node(script, ADMIN)}")

    @contextlib.contextmanager
    def node_stops_in_order(self):
        """The node is stopped and started inside. Had it been killed, its units would not have been stopped."""
        witness = "--property=RemainAfterExit=yes --property='ExecStop=touch /var/tmp/stopped'"
        self.on_node(f"sudo rm -f /var/tmp/stopped; sudo systemd-run {witness} true", user=ADMIN)
        before = self.on_node(BOOT_ID)
        yield
        self.wait_on_node(f'test "$({BOOT_ID})" != {before}')
        assert "stopped" in self.on_node("ls /var/tmp").split()

    def traces(self):
        found = {kind: self.sh(f"{listing} || true") for kind, listing in LISTINGS.items()}
        return {kind: text for kind, text in found.items() if text}


def to_node(script, user):
    config = f"/var/lib/{ADMIN}/muster/site/.muster/ssh_config"
    return shlex.join(["ssh", "-F", config, "-o", "BatchMode=yes", f"{user}@node-0", f"set -e; {script}"])


@pytest.fixture(scope="module")
def host():
    with Lab() as lab:
        host = Host(lab, "host", 2, ram_mib=3072, vcpus=2)
        host.start()
        host.wait_for_boot()
        host.install()
        host.playbook("provision.yml")
        host.playbook("site.yml")
        yield host


def test_the_node_is_a_unit_of_the_host_and_has_no_way_out(host):
    assert host.as_admin("id -u") != "0"
    assert host.sh("findmnt --noheadings --types=cgroup,cgroup2 --output=FSTYPE") == "cgroup2"
    assert host.sh("systemctl show --value --property=ActiveState 'muster-*'") == "active"
    assert host.sh(MEMORY_LIMIT) == str(2048 << 20)
    assert host.on_node("ip -4 route show default; ip -6 route show default; systemctl --failed --no-legend") == ""
    assert host.as_admin(f"find . ! -user {ADMIN}") == ""


def test_a_job_runs_and_one_over_its_memory_is_killed(host):
    assert host.on_node("srun sh -c 'echo $SLURMD_NODENAME $PWD'") == "node-0 /home/alice"
    fill = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    assert "1+0 records out" in host.on_node(f"srun --mem=400 {fill} 2>&1")
    assert "oom_kill" in host.on_node(f"! srun --mem=100 {fill} 2>&1")


def test_the_node_outlives_the_login_that_made_it(host):
    before = host.on_node(BOOT_ID)
    logins = host.sh(f"loginctl show-user {ADMIN} --value --property=Sessions").split()
    assert logins

    # Harsher than logging out: it ends every process of the user's logins, as KillUserProcesses=yes would.
    host.run(f"loginctl terminate-user {ADMIN}", check=False)
    host.wait_until(" && ".join(f"! systemctl is-active session-{login}.scope" for login in logins))

    assert host.on_node(BOOT_ID) == before
    assert host.on_node("srun echo ran") == "ran"


def test_provision_starts_the_node_with_its_data_after_the_host_reboots(host):
    job = host.on_node("echo home >~/kept; echo disk >/var/tmp/kept; srun printenv SLURM_JOB_ID")
    with host.node_stops_in_order():
        host.power_off()
        host.start()
        host.wait_for_boot()
        assert host.traces().keys() == {"files"}
        host.playbook("provision.yml")
    host.wait_on_node(NODE_IS_IDLE)

    assert host.on_node("srun cat kept /var/tmp/kept").split() == ["home", "disk"]
    assert host.on_node(f"sacct --allocations --noheader --format=State --jobs={job}") == "COMPLETED"


def test_the_node_returns_from_a_reboot_of_its_own(host):
    with host.node_stops_in_order():
        host.on_node("sudo systemd-run --on-active=1 --timer-property=AccuracySec=1 systemctl reboot", user=ADMIN)
    host.wait_on_node(NODE_IS_IDLE)
    assert host.on_node("srun echo ran") == "ran"


def test_a_resize_stops_the_node_in_order_and_changes_its_limit(host):
    with host.node_stops_in_order():
        host.playbook("provision.yml -e node_flavor_name=large")
    assert host.sh(MEMORY_LIMIT) == str(8192 << 20)


def test_removal_leaves_nothing(host):
    assert host.traces().keys() == LISTINGS.keys()
    host.playbook("provision.yml -e 'cluster_state=absent cluster_delete_volumes=all'")
    assert host.traces() == {}
    assert host.sh("systemctl --failed --no-legend") == ""
