"""What runs of site.yml leave on a cluster, and how a test holds one up or answers it."""

from __future__ import annotations

import contextlib
import json
import shutil
import termios
import tty
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pexpect
import yaml

from harness.cluster import Cluster, Run, wait_for

RECORD = "/var/lib/state/muster/applied.json"
# The time of a file's last change shows also a write of the same text.
FINGERPRINT = r"""
find /etc /usr/local /var/lib/muster/.ssh -xdev ! -type d ! -name .pwd.lock -printf '%p %C@\n'
find /var/lib/state/muster -maxdepth 1 -type f -printf '%p %C@\n' 2>/dev/null || true
findmnt --raw --noheadings --output=TARGET,ID | grep -v '^/run/' | sed 's/^/mount:/'
for unit in munge slurmd slurmctld slurmdbd mariadb fail2ban; do
  echo "unit:$unit $(systemctl show --value --property=InvocationID $unit)"
done
"""

# By host and by file, mount or unit, something that differs once it has been touched.
Fingerprint = dict[tuple[str, str], str]


def history(cluster: Cluster) -> list[dict[str, Any]]:
    """The runs that control has recorded, the newest first."""
    return json.loads(cluster.on("control-0", f"cat {RECORD}"))["runs"]


def fingerprint(cluster: Cluster) -> Fingerprint:
    def of(host: str) -> Fingerprint:
        lines = (line.rpartition(" ") for line in cluster.on(host, FINGERPRINT).splitlines())
        return {(host, name): mark for name, _, mark in lines}

    with ThreadPoolExecutor() as threads:
        parts = threads.map(of, [server["host"] for server in cluster.records("servers")])
        return {key: mark for part in parts for key, mark in part.items()}


def touched(before: Fingerprint, after: Fingerprint) -> set[tuple[str, str]]:
    return {key for key, _ in before.items() ^ after.items()}


@contextlib.contextmanager
def changing_nothing(cluster: Cluster) -> Iterator[None]:
    before = fingerprint(cluster)
    yield
    changed = touched(before, fingerprint(cluster))
    assert not changed, changed


@contextlib.contextmanager
def edits_undone(cluster: Cluster) -> Iterator[None]:
    """Puts the inventory back as it was, and removes the hooks. The nodes are left as they are."""
    saved = yaml.safe_dump(cluster.inventory)
    try:
        yield
    finally:
        cluster.inventory = yaml.safe_load(saved)
        cluster.vars = cluster.inventory["all"]["vars"]
        cluster.compute = cluster.inventory["compute"]["children"]["cpu"]["hosts"]
        shutil.rmtree(cluster.folder / "hooks", ignore_errors=True)


def site_in_terminal(cluster: Cluster, **variables: Any) -> pexpect.spawn:
    program, *arguments = cluster.command("site.yml", **variables)
    environment = cluster.environment | {"ANSIBLE_NOCOLOR": "1"}
    return pexpect.spawn(program, arguments, env=environment, timeout=400, encoding="utf-8")


def answer(terminal: pexpect.spawn, text: str) -> None:
    # Ansible discards what is typed before it has set the terminal up.
    wait_for(lambda: not termios.tcgetattr(terminal.child_fd)[tty.LFLAG] & termios.ICANON)
    terminal.delaybeforesend = 0.5
    terminal.send(text)


def provision_confirmed(cluster: Cluster) -> Run:
    """For a plan that is never auto-approved."""
    program, *arguments = [*cluster.prefix, *cluster.command("provision.yml")]
    environment = cluster.environment | {"ANSIBLE_NOCOLOR": "1"}
    terminal = pexpect.spawn(str(program), list(map(str, arguments)), env=environment, timeout=900, encoding="utf-8")
    terminal.expect_exact("Only 'yes' is accepted:")
    plan = terminal.before
    answer(terminal, "yes\r")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.exitstatus == 0, plan + terminal.before
    return Run(0, (plan + terminal.before).replace("\r", ""))


def play(hosts: str, *tasks: dict[str, Any]) -> list[dict[str, Any]]:
    """A playbook that runs the tasks as root."""
    return [{"hosts": hosts, "gather_facts": False, "become": True, "tasks": list(tasks)}]
