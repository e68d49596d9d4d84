"""The clusters that are measured."""

import json
from typing import Any

from harness.cluster import Cluster, Run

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
