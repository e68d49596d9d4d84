"""What one more target costs the deploy host when the host table grows from 20 to 2,000 lines."""

import resource
from typing import Any

from harness.cluster import Cluster
from harness.targets import Targets
from scaling.clusters import of_size, play

NODES, POOL = 20, 1980
TABLE = (
    "{% for host in groups.all %}{{ hostvars[host].ansible_host | default('192.0.2.1') }} "
    "{{ hostvars[host].node_fqdn | default(host) }} {{ host }}\n{% endfor %}"
)
WRITE = {"path": "/tmp/hosts", "create": True, "mode": "0644"}
WAYS: dict[str, list[dict[str, Any]]] = {
    "etc_hosts": [{"ansible.builtin.import_role": {"name": "muster.hpc.etc_hosts", "rolespec_validate": False}}],
    "a template for each host": [{"ansible.builtin.blockinfile": WRITE | {"block": TABLE}}],
    "a run_once template": [
        {"ansible.builtin.set_fact": {"table": TABLE}, "run_once": True},
        {"ansible.builtin.blockinfile": WRITE | {"block": "{{ table }}"}},
    ],
}


def measure(folder: str, targets: Targets, repeats: int) -> None:
    """Pool nodes that are off fill the inventory."""
    with of_size(folder, NODES) as cluster:
        cluster.up()
        few = {name: cpu_per_target(cluster, tasks, repeats) for name, tasks in WAYS.items()}
        cluster.add_pool([f"pool-{n}" for n in range(POOL)])
        for name, tasks in WAYS.items():
            title = f"CPU per target, {NODES + POOL:,} / {NODES} hosts, {name}"
            many = cpu_per_target(cluster, tasks, repeats)
            targets.ratio(title, many, few[name], most=3 if name == "etc_hosts" else None)
        assert cluster.on("cpu-0", "grep -c pool- /etc/hosts") == str(POOL)


def cpu_per_target(cluster: Cluster, tasks: list[dict[str, Any]], repeats: int) -> float:
    """A play for control alone is taken off, since the inventory is read once however many targets there are."""

    def cpu(hosts: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        play(cluster, hosts, tasks, become=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    everywhere = "control,login,cpu"
    # The first one writes the table and opens the connections.
    cpu(everywhere)
    all_nodes, one_node = map(min, zip(*((cpu(everywhere), cpu("control")) for _ in range(repeats))))
    return (all_nodes - one_node) / (NODES - 1)
