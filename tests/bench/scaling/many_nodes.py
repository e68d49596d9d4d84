"""A first run, and a run with no change, beside one `raw` task and the peers."""

import collections
import statistics

from harness.cluster import ROOT, Cluster
from harness.targets import Targets
from scaling.clusters import await_boots, medians_from_cold, of_size, raw_task, seconds_from_cold
from scaling.peers import Peers

COMMON = ROOT / "environments/common/inventory/groups.yml"
COUNTING_SSH = """#!/bin/sh
for word; do case $word in HostKeyAlias=*) echo "${word#*=}" >>"$0.log" ;; esac; done
exec ssh "$@"
"""


def measure_core(folder: str, targets: Targets, nodes: int, repeats: int) -> float:
    """Returns the seconds of a run with no change."""
    few = max(nodes // 10, 3)
    with of_size(folder, few) as cluster:
        cluster.up()
        (with_few,) = medians_from_cold(cluster, repeats, lambda: unchanged(cluster))
    with of_size(folder, nodes) as cluster:
        with_many = compare(cluster, targets, f"{nodes} nodes, core", repeats)
        targets.ratio(f"no change, {nodes} / {few} nodes", with_many, with_few, most=12)
        additions(cluster, targets, f"{nodes} nodes", repeats)
        one_more_node(cluster, targets)
    return with_many


def measure_most(folder: str, targets: Targets, nodes: int, repeats: int, each_of_fewer: float | None) -> None:
    """The peers would take too long. `each_of_fewer` is the seconds for each node of the smaller cluster."""
    with of_size(folder, nodes) as cluster:
        cluster.provision()
        await_boots(cluster)
        first = seconds_from_cold(cluster, cluster.site)
        raw, muster = medians_from_cold(cluster, repeats, lambda: raw_task(cluster), lambda: unchanged(cluster))
        targets.ratio(f"{nodes} nodes: first run / raw", first, raw)
        targets.ratio(f"{nodes} nodes: no change / raw", muster, raw, most=1.5)
        if each_of_fewer:
            targets.ratio("no change, for each node: these / the fewer", muster / nodes, each_of_fewer, most=1)
        additions(cluster, targets, f"{nodes} nodes", repeats)


def additions(cluster: Cluster, targets: Targets, title: str, repeats: int) -> None:
    """Whole runs, with no tag or limit. A node's time has both playbooks and its boot."""
    users = cluster.vars["basic_users_users"]

    def add_user() -> None:
        users.append(users[0] | {"name": f"user{len(users)}", "uid": 3000 + len(users)})
        cluster.site()

    def add_node() -> None:
        cluster.compute[f"cpu-{len(cluster.compute)}"] = {}
        cluster.execute(
            cluster.command("provision.yml", str(cluster.playbooks / "site.yml"), cluster_auto_approve=True)
        )

    raw, user, node = medians_from_cold(cluster, repeats, lambda: raw_task(cluster), add_user, add_node)
    newest = list(cluster.compute)[-1]
    assert cluster.as_alice(f"srun --nodelist={newest} id -un {users[-1]['uid']}") == users[-1]["name"]
    targets.ratio(f"{title}: one more user / raw", user, raw, most=2)
    targets.ratio(f"{title}: one more node / raw", node, raw, most=2)


def measure_common(folder: str, targets: Targets, nodes: int, repeats: int) -> None:
    with of_size(folder, nodes) as cluster:
        (cluster.source / "common.yml").write_text(COMMON.read_text())
        compare(cluster, targets, f"{nodes} nodes, common", repeats)


def compare(cluster: Cluster, targets: Targets, title: str, repeats: int) -> float:
    """Returns the seconds of a run with no change."""
    cluster.provision()
    await_boots(cluster)
    first = seconds_from_cold(cluster, cluster.site)
    peers = Peers(cluster)
    print(f"{title}: on cpu-0 the peers check {peers.summary('cpu-0')}", flush=True)
    raw, muster, doctor = medians_from_cold(
        cluster,
        repeats,
        lambda: raw_task(cluster),
        lambda: unchanged(cluster),
        cluster.doctor,
    )
    # These take long enough for one run to say.
    pyinfra, mitogen = medians_from_cold(cluster, 1, peers.pyinfra, peers.mitogen)
    targets.ratio(f"{title}: first run / raw", first, raw, most=8)
    targets.ratio(f"{title}: no change / raw", muster, raw, most=1.5)
    targets.ratio(f"{title}: the doctor / raw", doctor, raw, most=2)
    targets.count(f"{title}: ms of CPU for a check for drift", drift_check(cluster, "cpu-0"), most=100)
    targets.count(f"{title}: the same on control", drift_check(cluster, "control-0"), most=None)
    targets.count(f"{title}: ssh calls to a compute node", most_calls(cluster, list(cluster.compute)), most=2)
    targets.ratio(f"{title}: pyinfra / Muster", pyinfra, muster, least=4)
    targets.ratio(f"{title}: Ansible with Mitogen / Muster", mitogen, muster, least=8)
    return muster


def drift_check(cluster: Cluster, host: str) -> float:
    """The median of five, with the programs that it runs."""
    script = "muster drift >/dev/null; TIMEFORMAT='%3U %3S'; for _ in 1 2 3 4 5; do time muster drift check; done 2>&1"
    return statistics.median(1000 * sum(map(float, line.split())) for line in cluster.on(host, script).splitlines())


def one_more_node(cluster: Cluster, targets: Targets) -> None:
    others = list(cluster.compute)
    cluster.compute["new-0"] = {}
    cluster.provision("--limit", "new-0")
    calls = most_calls(cluster, others, "--limit", "new-0")
    address = cluster.server("new-0")["address"]
    assert all(cluster.on(host, "getent hosts new-0").startswith(f"{address} ") for host in others)
    targets.count("one more node: ssh calls to each other compute node", calls, most=1)


def unchanged(cluster: Cluster) -> None:
    run = cluster.site()
    assert not run.changed, run.output


def most_calls(cluster: Cluster, hosts: list[str], *options: str) -> int:
    """How often a run starts ssh for the host for which it does so most."""
    (ssh := cluster.folder / "ssh").write_text(COUNTING_SSH)
    ssh.chmod(0o755)
    (log := cluster.folder / "ssh.log").write_text("")
    cluster.site(*options, ansible_ssh_executable=str(ssh))
    calls = collections.Counter(log.read_text().split())
    assert all(calls[host] for host in hosts), f"not every host's calls were counted: {calls}"
    return max(calls[host] for host in hosts)
