"""A first run, and a run with no change, beside one `raw` task and the peers."""

import collections
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.cluster import ROOT, Cluster, wait_for
from harness.targets import Targets, seconds
from scaling.clusters import of_size, play
from scaling.peers import Peers

COMMON = ROOT / "environments/common/inventory/groups.yml"
COUNTING_SSH = """#!/bin/sh
for word; do case $word in HostKeyAlias=*) echo "${word#*=}" >>"$0.log" ;; esac; done
exec ssh "$@"
"""


def measure_core(folder: str, targets: Targets, nodes: int, repeats: int) -> None:
    few = max(nodes // 10, 3)
    with of_size(folder, few) as cluster:
        cluster.up()
        (with_few,) = medians_from_cold(cluster, repeats, lambda: unchanged(cluster))
    with of_size(folder, nodes) as cluster:
        with_many = compare(cluster, targets, f"{nodes} nodes, core", repeats)
        targets.ratio(f"no change, {nodes} / {few} nodes", with_many, with_few, most=12)
        one_more_node(cluster, targets)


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
        lambda: play(cluster, "all", [{"ansible.builtin.raw": "true"}]),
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


def await_boots(cluster: Cluster) -> None:
    """The nodes share the machine's cores, so their boots would count against the run and not the `raw` task."""
    for host in ("control-0", cluster.login, *cluster.compute):
        wait_for(lambda host=host: cluster.ssh(host, "test -e /run/cloud-init/result.json").returncode == 0)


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


def medians_from_cold(cluster: Cluster, repeats: int, *runs: Callable[[], object]) -> list[float]:
    """The runs take turns, so that a busy minute of the machine's falls on them all."""
    rounds = [[seconds_from_cold(cluster, run) for run in runs] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds)]


def seconds_from_cold(cluster: Cluster, run: Callable[[], object]) -> float:
    """With no ssh connection open. Those that it leaves are closed, or they would end during a later one."""
    with tempfile.TemporaryDirectory() as sockets:
        cluster.environment["ANSIBLE_SSH_CONTROL_PATH_DIR"] = sockets
        try:
            return seconds(run)
        finally:
            del cluster.environment["ANSIBLE_SSH_CONTROL_PATH_DIR"]
            for socket in Path(sockets).iterdir():
                subprocess.run(["ssh", "-S", socket, "-O", "exit", "node"], capture_output=True, check=False)


def most_calls(cluster: Cluster, hosts: list[str], *options: str) -> int:
    """How often a run starts ssh for the host for which it does so most."""
    (ssh := cluster.folder / "ssh").write_text(COUNTING_SSH)
    ssh.chmod(0o755)
    (log := cluster.folder / "ssh.log").write_text("")
    cluster.site(*options, ansible_ssh_executable=str(ssh))
    calls = collections.Counter(log.read_text().split())
    assert all(calls[host] for host in hosts), f"not every host's calls were counted: {calls}"
    return max(calls[host] for host in hosts)
