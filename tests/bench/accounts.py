"""The `slurm_accounts` module beside one `sacctmgr` call for each account and user. Exits with 1 if a target is missed.

Both run on the control node of a new local cluster, with slurmdbd and slurmctld running, and each result is checked.
"""

import argparse
import contextlib
import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.cluster import Cluster
from harness.targets import Targets

HOST = "control-0"
USERS_IN_AN_ACCOUNT = 10
LIST = "sacctmgr --noheader --parsable2 show association"


def accounts_of(users):
    names = [f"user{number}" for number in range(users)]
    groups = (names[first : first + USERS_IN_AN_ACCOUNT] for first in range(0, users, USERS_IN_AN_ACCOUNT))
    return [{"name": f"account{number}", "share": 1 + number % 7, "users": it} for number, it in enumerate(groups)]


def seconds(cluster, script):
    """Timed on the node, so without ssh."""
    timed = f"start=$EPOCHREALTIME; bash -ec {shlex.quote(script)} >/root/printed; echo $start $EPOCHREALTIME"
    start, end = map(float, cluster.on(HOST, timed).split())
    return end - start


@contextlib.contextmanager
def control_with(users):
    """It has the users, and the module's request in a file. Afterwards it must have all associations."""
    with tempfile.TemporaryDirectory() as folder, Cluster(folder, compute=()) as cluster:
        cluster.slowness = 40
        cluster.up()
        passwd = "".join(f"user{it}:x:{100_000 + it}:100::/nonexistent:/bin/false\n" for it in range(users))
        cluster.on(HOST, "cat >>/etc/passwd; cp /usr/local/bin/muster /root/muster-node", passwd)
        request = json.loads(cluster.on(HOST, "cat /etc/muster/slurm-accounts.json"))
        request |= {"_ansible_module_name": "slurm_accounts", "accounts": accounts_of(users)}
        cluster.on(HOST, "cat >/root/request", json.dumps(request))
        yield cluster
        assert cluster.on(HOST, f"{LIST} Format=Account,User | grep -c '^account.*|user'") == str(users)


def by_muster(users):
    """The first run, one with no change, and a listing."""
    with control_with(users) as cluster:
        first = seconds(cluster, "/root/muster-node /root/request")
        again = "/root/muster-node /root/request | grep '\"changed\":false'"
        pairs = [(seconds(cluster, again), seconds(cluster, LIST)) for _ in range(5)]
        return first, *map(statistics.median, zip(*pairs))


def one_call_each(users):
    calls = []
    for it in accounts_of(users):
        calls.append(f"sacctmgr --immediate add account {it['name']} Fairshare={it['share']}")
        calls += [f"sacctmgr --immediate add user {name} Account={it['name']}" for name in it["users"]]
    with control_with(users) as cluster:
        cluster.on(HOST, "cat >/root/calls", "\n".join(calls))
        return seconds(cluster, "bash -e /root/calls")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=5000)
    users = parser.parse_args().users
    with Targets() as targets:
        first, again, listing = by_muster(users)
        targets.ratio(f"{users} users, no change / a listing", again, listing, most=2)
        targets.ratio(f"{users} users, one call each / Muster", one_call_each(users), first, least=10)
        large_first, large_again, _ = by_muster(10 * users)
        targets.ratio("ten times as many / as many, first run", large_first, first, most=12)
        targets.ratio("ten times as many / as many, no change", large_again, again, most=12)


if __name__ == "__main__":
    main()
