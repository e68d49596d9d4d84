"""The clusters that are measured, and how a run on one is timed."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.cluster import Cluster, Run, wait_for
from harness.targets import seconds

# How many hosts Muster and each peer work on at once.
PARALLELISM = 20


def of_size(folder: str, nodes: int) -> Cluster:
    compute = [f"cpu-{n}" for n in range(nodes - 2)]
    network = f"10.231.{16 * (nodes % 16)}.0/20"
    cluster = Cluster(folder, compute, node_flavor_name="small", cluster_cidr=network, cluster_parallelism=PARALLELISM)
    cluster.environment["ANSIBLE_FORKS"] = str(PARALLELISM)
    return cluster


def play(cluster: Cluster, hosts: str, tasks: list[dict[str, Any]], **keywords: Any) -> Run:
    (playbook := cluster.folder / "play.yml").write_text(
        json.dumps([{"hosts": hosts, "gather_facts": False, "tasks": tasks, **keywords}])
    )
    return cluster.execute(cluster.command(playbook))


def raw_task(cluster: Cluster) -> Run:
    """The floor of a run that reaches every node."""
    return play(cluster, "all:!muster_pool", [{"ansible.builtin.raw": "true"}])


def await_boots(cluster: Cluster) -> None:
    """The nodes share the machine's cores, so their boots would count against the run and not the `raw` task."""
    for host in ("control-0", cluster.login, *cluster.compute):
        wait_for(lambda host=host: cluster.ssh(host, "test -e /run/cloud-init/result.json").returncode == 0)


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
