"""Kinds of damage that an admin meets, each with what the doctor must say of it."""

from __future__ import annotations

import contextlib
import subprocess
from dataclasses import dataclass

from harness.cluster import SUDO, as_root, wait_for

SCRATCH = {"node_volumes": [{"label": "scratch", "size": 1}]}
CHECKS = [{"name": "licence server", "command": "! cat /run/fault 2>/dev/null"}]
FILL = "fallocate --length $(($(df --output=avail -B1 {0} | tail -1) - 1000000)) {0}/filler"
# Nothing reads the device, so whatever touches the mount waits, as on a file server that has gone.
HANG = """exec 3<>/dev/fuse
nsenter --target "$1" --mount --pid mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung "$2"
echo mounted; read -r _"""


@dataclass
class Damage:
    host: str
    harm: str
    # How the doctor's line starts, after the host.
    cause: str
    # Without one, the doctor must say that site.yml mends it.
    undo: str | None = None
    # The host that the doctor names, if it is another.
    blamed: str | None = None


def stopped(host, unit):
    return Damage(host, f"systemctl stop {unit}", f"{unit} does not run")


def frozen(host, unit):
    send = f"systemctl kill --kill-whom=main {unit} --signal"
    return Damage(host, f"{send}=STOP", f"{unit} runs, but does not answer", f"{send}=CONT")


def changed(host, path, harm="echo '# by hand' >>{}"):
    return Damage(host, harm.format(path), f"{path} is changed or missing")


def full(host, path, cause):
    return Damage(host, FILL.format(path), cause, f"rm {path}/filler")


def in_slurm(change, cause, undo, blamed=None):
    return Damage("control-0", f"scontrol update {change}", cause, f"scontrol update {undo}", blamed)


# A node's own check can mend these.
DRIFT = {
    "munge is stopped": stopped("cpu-0", "munge"),
    "slurmd is stopped": stopped("cpu-1", "slurmd"),
    "sackd is stopped": stopped("login-0", "sackd"),
    "slurmctld is stopped": stopped("control-0", "slurmctld"),
    "slurmdbd is stopped": stopped("control-0", "slurmdbd"),
    "the database is stopped": stopped("control-0", "mariadb"),
    "slurmd is disabled": Damage("cpu-0", "systemctl disable slurmd", "slurmd does not start at boot"),
    "another munge key": changed("cpu-1", "/etc/munge/munge.key", "head -c 128 /dev/urandom >{}"),
    "an edited slurm.conf": changed("control-0", "/etc/slurm/slurm.conf"),
    "slurmdbd.conf is readable": changed("control-0", "/etc/slurm/slurmdbd.conf", "chmod 644 {}"),
    "a wrong host table": changed("cpu-0", "/etc/hosts", "sed s/login-0/other/g {0} >/run/hosts; cat /run/hosts >{0}"),
    "a deleted script": changed("cpu-1", "/usr/local/libexec/muster-health", "rm {}"),
    "a user's shell": Damage("cpu-0", "usermod --shell /bin/false alice", "the user alice is changed"),
    "a mount that is not saved": Damage(
        "cpu-0", "sed --in-place /scratch/d /etc/fstab", "something has changed /etc/fstab"
    ),
    "a volume is unmounted": Damage("cpu-0", "umount /mnt/scratch", "/mnt/scratch is not mounted"),
}
OTHERS = {
    "the homes are unmounted": Damage("cpu-1", "umount --lazy /home", "/home is not mounted"),
    "a deleted user": Damage("cpu-1", "userdel alice", "the user alice is missing"),
    "the command is gone": Damage("cpu-1", "rm /usr/local/bin/muster", "/usr/local/bin/muster is missing"),
    "munge hangs": frozen("cpu-0", "munge"),
    "slurmd hangs": frozen("cpu-1", "slurmd"),
    "slurmctld hangs": frozen("control-0", "slurmctld"),
    "slurmdbd hangs": frozen("control-0", "slurmdbd"),
    "the database hangs": frozen("control-0", "mariadb"),
    "a full disk": full("cpu-0", "/mnt/scratch", "/mnt/scratch is full"),
    "the homes are full": full("control-0", "/home", "/home is full"),
    "a read-only disk": Damage(
        "cpu-0", "mount -o remount,ro /mnt/scratch", "/mnt/scratch is read-only", "mount -o remount,rw /mnt/scratch"
    ),
    "missing memory": Damage(
        "cpu-1",
        "sed 's/^MemTotal.*/MemTotal: 204800 kB/' /proc/meminfo >/run/meminfo; mount --bind /run/meminfo /proc/meminfo",
        "it has only 200 of",
        "umount /proc/meminfo",
    ),
    "a fabric link has gone": Damage(
        "cpu-1",
        "mkdir -p /var/lib/muster-links; touch /var/lib/muster-links/mlx5_0:1",
        "the fabric link mlx5_0:1 is down",
        "rm -r /var/lib/muster-links",
    ),
    "a site's check fails": Damage("login-0", "echo away >/run/fault", "licence server: away", "rm /run/fault"),
    "a firewall": Damage(
        "cpu-0",
        "ip rule add dport 6817 prohibit",
        "it gets no answer from slurmctld",
        "ip rule del dport 6817 prohibit",
    ),
    "a partition is down": in_slurm(
        "PartitionName=cpu State=DOWN", "the partition cpu is not up", "PartitionName=cpu State=UP"
    ),
    "a job could not be killed": in_slurm(
        "NodeName=cpu-1 State=DRAIN Reason='Kill task failed'",
        "Slurm has drained it: Kill task failed",
        "NodeName=cpu-1 State=RESUME",
        "cpu-1",
    ),
    "the state volume is full": full("control-0", "/var/lib/state", "The state volume"),
}


def inside(init, script):
    """It needs no ssh."""
    return as_root("nsenter", "--target", init, "--all", "sh", "-ec", script)


@contextlib.contextmanager
def hung_mount(cluster, host, path):
    init = cluster.init_of(host)
    command = [*SUDO, "bash", "-ec", HANG, "hang", init, path]
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
            assert holder.stdout.readline() == "mounted\n"
            yield
    finally:
        cluster.on(host, f"umount --lazy --no-canonicalize {path}")


def await_service(cluster):
    """Until Slurm can use every node."""
    states = "sudo sinfo --noheader --format=%T"
    wait_for(lambda: cluster.ssh("control-0", states).stdout == "idle\n")
