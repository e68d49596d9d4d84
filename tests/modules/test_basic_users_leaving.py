"""Users who are absent, and users who have merely vanished from the list."""

import json
import subprocess

import pytest

from harness.accounts import ALICE, BOB, HASH
from harness.sandbox import WORK

ABSENT = {**ALICE, "state": "absent"}


def start_process(host, uid, job=None):
    """The pid of a process of that uid. For a job, /proc shows it in the cgroup that Slurm would use."""
    pid = host.sh(f"setpriv --reuid {uid} sh -c 'trap \"\" TERM HUP; exec sleep 600' &>/dev/null & echo $!")
    host.wait_until(f"grep -qx sleep /proc/{pid}/comm")
    if job:
        host.write("/run/cgroup", f"0::/system.slice/slurmstepd.scope/job_{job}/step_batch/user/task_0\n")
        host.sh(f"mount --bind /run/cgroup /proc/{pid}/cgroup")
    return pid


def runs(host, pid):
    return host.succeeds(f"grep -q '^State:.S' /proc/{pid}/status")


def test_an_absent_user_loses_account_logins_and_sudo_and_keeps_the_home(host):
    host.start_sshd()
    alice = {**ALICE, "public_key": host.new_key("key"), "groups": ["adm"], "sudo": "alice ALL=(ALL) ALL"}
    host.converge(alice, BOB)
    login = host.start(*host.ssh("alice", f"{WORK}/key"), "echo; sleep 600", stdout=subprocess.PIPE)
    assert login.stdout.readline() == b"\n"
    detached, bobs = start_process(host, 2001), start_process(host, 2002)
    homes = host.sh("find /home -printf '%p %i %U %C@ '")

    assert host.converge(ABSENT, check=True)["changed"] and runs(host, detached)
    host.settle(ABSENT)
    assert login.wait(timeout=20) != 0
    assert not runs(host, detached) and runs(host, bobs)
    assert not host.succeeds("grep -r alice /etc/{passwd,shadow,group,gshadow,sudoers.d}")
    memory = json.loads(host.read("/etc/muster/basic_users.json"))
    assert memory.pop("removed") == ["alice"] and "alice" not in json.dumps(memory)
    assert host.sh("find /home -printf '%p %i %U %C@ '") == homes


def test_the_processes_of_whoever_else_has_the_uid_are_spared(host):
    twin = {"name": "twin", "uid": 2001, "non_unique": True}
    host.converge(ALICE, twin)
    shared, unknown = start_process(host, 2001), start_process(host, 2002)
    host.settle({**twin, "state": "absent"}, {**BOB, "state": "absent"})
    assert host.entry("passwd", "twin") is None
    assert runs(host, shared) and runs(host, unknown)


def test_an_absent_users_job_is_named_and_ends_only_by_force(host):
    host.converge(ALICE)
    job, login = start_process(host, 2001, job=42), start_process(host, 2001)
    assert "Slurm job 42" in host.settle(ABSENT)["warnings"][0]
    assert runs(host, job) and not runs(host, login)
    assert host.entry("shadow", "alice")[7] == "1"
    host.settle({**ABSENT, "force": True})
    assert not runs(host, job) and host.entry("passwd", "alice") is None


@pytest.mark.parametrize("pam", ["yes", "no"])
def test_a_vanished_user_is_locked_and_reported_until_listed_again(host, pam):
    host.start_sshd(f"UsePAM {pam}")
    alice = {**ALICE, "public_key": host.new_key("key"), "sudo": "alice ALL=(ALL) ALL"}
    host.converge(alice, BOB, exclusive=True)
    host.sh(f"usermod -e 2090-01-01 -p '{HASH}' alice")
    shadow, job = host.entry("shadow", "alice"), start_process(host, 2001, job=42)
    assert host.admits("alice", f"{WORK}/key")

    assert host.settle(BOB, exclusive=True)["changed"]
    again = host.converge(BOB, exclusive=True)
    assert again["locked"] == ["alice"] and "alice" in again["warnings"][0]
    assert not host.admits("alice", f"{WORK}/key")
    assert host.entry("shadow", "alice")[1] == "!" + HASH
    assert host.sh("ls -A /etc/sudoers.d") == ""
    assert runs(host, job)

    assert host.settle(alice, BOB, exclusive=True)["locked"] == []
    assert host.entry("shadow", "alice") == shadow
    assert host.admits("alice", f"{WORK}/key")
    assert host.sh("ls -A /etc/sudoers.d") == "80-alice-user"


def test_an_empty_list_locks_nobody_that_it_never_held(host):
    host.sh("useradd -u 1500 old")
    host.converge(ALICE, BOB, exclusive=True)
    host.sh("userdel bob")
    others = host.sh("grep -v ^alice: /etc/shadow")
    assert host.settle(exclusive=True)["locked"] == ["alice"]
    assert host.sh("grep -v ^alice: /etc/shadow") == others
    assert "warnings" not in host.settle(ABSENT, exclusive=True)
