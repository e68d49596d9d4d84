"""`provision.yml` beside OpenTofu and its own bare requests, on the test cloud. Exits with 1 if a target is missed.

Both make the same network, router, security groups, floating address, two volumes, and servers with a port each, in
a new project and at the same parallelism. Times are of the whole command; requests are counted in the services'
own log. The servers boot nothing.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.bare_requests import replay
from harness.cloud_cluster import CloudCluster
from harness.openstack import Cloud
from harness.opentofu import OpenTofu
from harness.proxy import Proxy
from harness.targets import Targets, seconds

NO_OP_REPEATS = 3
# Muster's default.
PARALLELISM = 20


class Cost(NamedTuple):
    seconds: float
    requests: int


def measure(cloud, agent, run):
    def count():
        return sum(agent in it.user_agent for it in cloud.requests())

    before, taken = count(), seconds(run)
    # A request is logged just after its reply.
    time.sleep(0.5)
    return Cost(taken, count() - before)


def costs(cloud, folder, nodes, is_muster):
    """Of the creation and of a no-op."""
    project = cloud.new_project()
    cluster = CloudCluster(folder, project, compute=[f"cpu-{n}" for n in range(nodes - 2)])
    tofu = None if is_muster else OpenTofu(cluster, compute=nodes - 2)

    def apply(changes):
        if is_muster:
            assert cluster.provision().changed == changes
        else:
            printed = tofu.run("apply", "-auto-approve", f"-parallelism={PARALLELISM}")
            assert ("0 added, 0 changed, 0 destroyed" not in printed) == changes

    agent = "muster/" if is_muster else "gophercloud"
    creation = measure(cloud, agent, lambda: apply(True))
    assert [it["status"] for it in project.list("servers")] == ["ACTIVE"] * nodes
    no_ops = [measure(cloud, agent, lambda: apply(False)) for _ in range(NO_OP_REPEATS)]
    project.purge()
    return creation, Cost(*map(statistics.median, zip(*no_ops)))


def bare_seconds(cloud, folder, nodes):
    recorded, project = cloud.new_project(), cloud.new_project()
    with Proxy(cloud) as proxy:
        CloudCluster(folder, recorded, proxy, compute=[f"cpu-{n}" for n in range(nodes - 2)]).provision()
    recorded.purge()
    taken = seconds(lambda: replay(proxy.requests, recorded, project, PARALLELISM))
    assert [it["status"] for it in project.list("servers")] == ["ACTIVE"] * nodes
    project.purge()
    return taken


def pages(cloud, folder):
    """The requests of a no-op with the servers on three pages, and on thirty."""
    project = cloud.new_project()
    with Proxy(cloud) as proxy:
        cluster = CloudCluster(folder, project, proxy, compute=[f"cpu-{n}" for n in range(58)])
        cluster.provision()
        counts = []
        for proxy.page_size in (20, 2):
            before = len(proxy.requests)
            assert "No changes: 60 servers" in cluster.provision().plan
            counts.append(len(proxy.requests) - before)
    project.purge()
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="*", default=[20, 100])
    with Targets() as targets, Cloud() as cloud, tempfile.TemporaryDirectory() as folder:
        # The services' first requests are slow, whoever makes them, and these are not timed.
        few, many = pages(cloud, folder)
        targets.ratio("no-op requests, 30 / 3 pages of servers", many, few, most=10)
        for nodes in parser.parse_args().nodes:
            (made, again), (peer_made, peer_again) = (costs(cloud, folder, nodes, it) for it in (True, False))
            title = f"OpenTofu / Muster, {nodes} nodes"
            targets.ratio(f"{title}, creation, requests", peer_made.requests, made.requests, least=3)
            targets.ratio(f"{title}, creation, seconds", peer_made.seconds, made.seconds, least=2)
            bare = bare_seconds(cloud, folder, nodes)
            most = 1.1 if nodes >= 100 else None
            targets.ratio(f"Muster / its writes sent bare, {nodes} nodes, seconds", made.seconds, bare, most=most)
            targets.ratio(f"{title}, no-op, requests", peer_again.requests, again.requests)
            targets.ratio(
                f"{title}, no-op, seconds", peer_again.seconds, again.seconds, least=3 if nodes >= 100 else None
            )
            targets.count(f"Muster, {nodes} nodes, no-op, requests", again.requests, most=20)


if __name__ == "__main__":
    main()
