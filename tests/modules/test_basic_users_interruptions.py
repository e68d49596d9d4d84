"""Kills at every step, and other programs that edit the account files meanwhile."""

import json
import subprocess
import time
from collections import Counter

import pytest

from harness.accounts import ALICE, BOB, HASH, public_key
from harness.sandbox import NODE, request

CAROL = {"name": "carol", "uid": 2003}
DAVE = {"name": "dave", "uid": 2004}
EARLIER = [{**ALICE, "groups": ["adm"], "public_key": public_key("old")}, BOB, CAROL]
# One user changes, one is removed, one vanishes and one is new.
LATER = [
    {**ALICE, "groups": ["tty"], "public_key": public_key("new"), "password": HASH},
    {**BOB, "state": "absent"},
    {**DAVE, "groups": ["adm"], "sudo": "dave ALL=(ALL) ALL"},
]
STATE = r"""
cat /etc/{passwd,shadow,group,gshadow} /etc/sudoers.d/* /etc/muster/*
grep -c '' /home/*/.ssh/authorized_keys; grep -e old -e new /home/alice/.ssh/authorized_keys
find /home /etc/*.lock -printf '%p %U %m\n' 2>/dev/null | sort
"""
RESET = "rm -rf /home/* /home/.muster* /etc/muster /etc/sudoers.d; cp -a /run/saved/. /"
RUN_AGAIN = f"{NODE} /run/args >/run/said || {{ cat /run/said; exit 1; }}"
# Between two of these, nothing that another program can see changes.
WRITING_CALLS = "/^(rename|link|unlink|mkdir|write$|fchown|fchmod|fsync|clone|wait4)"


@pytest.fixture
def later(host):
    """Leaves the earlier state in /run/saved and the later list in /run/args. Gives the state that it leads to."""
    host.converge(*EARLIER, exclusive=True)
    host.sh("mkdir /run/saved; cp -a --parents /home /etc/{passwd,shadow,group,gshadow,muster,sudoers.d} /run/saved")
    host.write("/run/args", request("basic_users", users=LATER, exclusive=True))
    return host.sh(f"strace -o /run/trace -e trace='{WRITING_CALLS}' {NODE} /run/args >/dev/null; {STATE}")


def killed_at(call, number, options=""):
    """A script that kills a run as it enters that system call, and waits for the child that may outlive it."""
    return f"""
        strace -o /dev/null {options} -e inject={call}:signal=KILL:when={number} {NODE} /run/args >/dev/null && exit 1
        [ $? = 137 ]
        while grep -qs muster-node /proc/[0-9]*/comm; do sleep 0.01; done"""


def test_a_kill_at_any_step_leaves_sound_files_and_the_next_run_finishes(host, later):
    calls = Counter(line.split("(")[0] for line in host.sh("grep '^[a-z]' /run/trace").split("\n"))
    assert sum(calls.values()) > 40 and calls["wait4"]
    steps = [(call, number) for call, count in calls.items() for number in range(1, count + 1)]
    # Threads of their own work inside the homes.
    steps += [
        ("openat", 2, "-f -P /home/.muster-dave~"),
        ("write", 1, "-f -P /home/dave/.ssh/.muster-draft~"),
        ("/^rename", 1, "-f -P /home/dave/.ssh"),
        ("/^rename", 2, "-f -P /home/dave/.ssh"),
        ("/^rename", 1, "-f -P /home/alice/.ssh"),
    ]
    for step in steps:
        state = host.sh(f"{RESET}; {killed_at(*step)}; pwck -r; grpck -r; {RUN_AGAIN}; {STATE}")
        assert state == later, step


def test_the_files_are_replaced_together_although_the_whole_process_group_is_killed(host, later):
    host.sh(f"""
        {RESET}
        strace -f -o /dev/null -e inject=/^rename:delay_exit=300ms \\
            setsid sh -c 'echo $$ >/run/pid; exec {NODE} /run/args' >/dev/null &
        until grep -q ^dave /etc/gshadow; do sleep 0.005; done
        kill -KILL -- -$(cat /run/pid)
        wait
    """)
    assert host.entry("passwd", "dave") and not host.succeeds("ls /etc/sudoers.d/*")
    host.sh("pwck -r; grpck -r")


@pytest.mark.parametrize("still_old", ["passwd", "passwd shadow", "passwd shadow group"])
def test_a_power_cut_between_the_renames_is_mended_by_the_next_run(host, later, still_old):
    host.sh(f"{RESET}; {killed_at('wait4', 1)}; cd /run/saved/etc; cp -a {still_old} /etc")
    assert host.entry("passwd", "dave") is None
    host.settle(*LATER, exclusive=True)
    assert host.sh(STATE) == later


@pytest.mark.parametrize(
    "take",
    [
        "import ctypes; assert ctypes.CDLL(None).lckpwdf() == 0",
        "import os; open('/etc/gshadow.lock', 'w').write(str(os.getpid()))",
    ],
)
def test_the_module_waits_for_a_lock_and_keeps_what_its_holder_wrote(host, take):
    script = f"{take}; print(flush=True); input(); open('/etc/group', 'a').write('late:x:1600:\\n')"
    holder = host.start("python3", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert holder.stdout.readline() == b"\n"
    host.write("/run/args", request("basic_users", users=[ALICE]))
    module = host.start(NODE, "/run/args", stdout=subprocess.PIPE)
    time.sleep(0.5)
    assert module.poll() is None and host.entry("passwd", "alice") is None
    holder.communicate(b"\n")
    assert json.loads(module.communicate()[0])["changed"]
    assert host.entry("group", "late") and host.entry("group", "alice")
    assert not host.succeeds("ls /etc/*.lock")


def test_a_lock_that_is_never_given_back_is_named(host):
    host.write("/etc/shadow.lock", "1")
    assert "another program has held /etc/shadow.lock" in host.refusal(ALICE)


def test_no_user_is_lost_beside_useradd_and_other_runs(host):
    for n in range(8):
        host.write(f"/run/args-{n}", request("basic_users", users=[{"name": f"ours{n}", "uid": 3000 + n}]))
    host.sh(f"for n in 0 1 2 3 4 5 6 7; do {NODE} /run/args-$n & useradd -u 400$n theirs$n & done; wait")
    assert host.sh("grep -c -e ^ours -e ^theirs /etc/passwd; grep -c '\"uid\"' /etc/muster/*").split() == ["16", "8"]
    host.check_account_files()


def test_bind_mounted_account_files(host):
    host.sh("cp -a /etc/group /run/group; mount --bind /run/group /etc/group")
    host.settle(ALICE)
    assert b"alice" in host.read("/run/group")
