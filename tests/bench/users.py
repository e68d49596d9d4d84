"""The `basic_users` role beside loops over Ansible's own modules. Exits with 1 if a target is missed.

Each figure is the wall time of a whole ansible-playbook run against a fresh sandbox, through a loopback sshd with
pipelining and sudo, with /etc and /home on disk. Both sides make the same accounts, homes, key pairs and
authorized keys, and each result is checked.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.accounts import Host, public_key
from harness.sandbox import OVER_SSH, ROOT, SUDO

PEERS = ROOT / ".cache" / "peers"
# Muster's runs are short enough for one hiccup to matter, so they give a median. The loops run once.
REPEATS = 3

ROLE = {"roles": ["muster.hpc.basic_users"]}
LOOPS = {
    "tasks": [
        {
            "ansible.builtin.user": {
                "name": "{{ item.name }}",
                "uid": "{{ item.uid }}",
                "shell": "{{ item.shell }}",
                "groups": "{{ item.groups }}",
                "generate_ssh_key": True,
                "ssh_key_type": "ed25519",
            },
            "loop": "{{ basic_users_users }}",
            "register": "made",
        },
        {
            "ansible.posix.authorized_key": {
                "user": "{{ item.name }}",
                "key": "{{ item.item.public_key }}\n{{ item.ssh_public_key }}",
            },
            "loop": "{{ made.results }}",
            "loop_control": {"label": "{{ item.name }}"},
        },
    ]
}

CHECK = """
import grp, json, os, pwd, sys
members = set(grp.getgrnam("users").gr_mem)
for user in json.load(sys.stdin):
    entry = pwd.getpwnam(user["name"])
    assert (entry.pw_uid, entry.pw_gid, entry.pw_shell) == (user["uid"], user["uid"], user["shell"])
    assert user["name"] in members
    os.chdir(entry.pw_dir)
    assert all(os.stat(path).st_uid == user["uid"] for path in [".", ".profile", ".ssh/id_ed25519"])
    keys = open(".ssh/authorized_keys").read()
    assert user["public_key"] in keys and open(".ssh/id_ed25519.pub").read().split()[1] in keys
"""


def users_of(count):
    common = {"shell": "/bin/bash", "groups": ["users"]}
    return [{"name": f"u{n}", "uid": 10_000 + n, "public_key": public_key(f"u{n}"), **common} for n in range(count)]


@contextmanager
def fresh_host(users):
    """Yields a host, and checks afterwards that it has these users."""
    disk = tempfile.mkdtemp(prefix="bench-", dir=ROOT / ".cache")
    try:
        with Host(disk) as host:
            yield host
            host.run("python3", "-c", CHECK, stdin=json.dumps(users).encode())
            host.check_account_files()
    finally:
        subprocess.run([*SUDO, "rm", "-rf", "--one-file-system", disk], check=True)


def time_play(play, count):
    """Seconds for the first run and for the no-op."""
    users = users_of(count)
    plays = [{"hosts": "all", "gather_facts": False, "become": True, **play}]
    inventory = {"control": {"hosts": {"node": {**OVER_SSH, "basic_users_users": users}}}}
    collections = [f"ANSIBLE_COLLECTIONS_PATH={ROOT / '.collections'}:{PEERS}"]
    seconds = []
    with fresh_host(users) as host:
        host.start_sshd()
        for changes in (True, False):
            start = time.monotonic()
            status, output = host.playbook(plays, inventory, environment=collections)
            seconds.append(time.monotonic() - start)
            assert status == 0 and ("changed=0" not in output) == changes, output[-3000:]
    return seconds


def time_module(count):
    """The same for the binary alone, where Ansible's start-up hides no growth."""
    users = users_of(count)
    seconds = []
    with fresh_host(users) as host:
        for changes in (True, False):
            start = time.monotonic()
            assert host.converge(*users)["changed"] == changes
            seconds.append(time.monotonic() - start)
    return seconds


def medians(measure, *args):
    return [statistics.median(runs) for runs in zip(*(measure(*args) for _ in range(REPEATS)))]


def compare(title, slower, faster, least=(0, 0), most=float("inf")):
    """Prints the first run and the no-op, and says whether both meet their targets."""
    verdicts = []
    for run, top, bottom, floor in zip(["first run", "no-op"], slower, faster, least):
        verdicts.append(floor <= top / bottom <= most)
        target = f"at least {floor}" if floor else f"at most {most}"
        figures = f"{top:7.2f} s / {bottom:5.2f} s = {top / bottom:6.1f}"
        print(f"{title + ', ' + run:<42}{figures}  ({target}: {'met' if verdicts[-1] else 'MISSED'})", flush=True)
    return all(verdicts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=200, help="the targets are set for the default, 200")
    count = parser.parse_args().users
    if not (PEERS / "ansible_collections" / "ansible" / "posix").is_dir():
        sys.exit(f"Run: pip install --no-deps --target {PEERS} --requirement {ROOT / 'requirements-bench.txt'}")

    many = 10 * count
    role = medians(time_play, ROLE, count)
    module = medians(time_module, count)
    verdicts = [
        compare(f"role, {many} / {count} users", medians(time_play, ROLE, many), role, most=15),
        compare(f"module alone, {many} / {count} users", medians(time_module, many), module, most=15),
        compare(f"loops / role, {count} users", time_play(LOOPS, count), role, least=(30, 100)),
    ]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
