"""`provision.yml` beside OpenTofu on the test cloud. Exits with 1 if a target is missed.

Both make the same network, router, security groups, floating address, two volumes, and servers with a port each, in
a new project and at their default parallelism. Times are of the whole command; requests are counted in the services'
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

from harness.cloud_cluster import CloudCluster
from harness.openstack import Cloud
from harness.opentofu import OpenTofu

NO_OP_REPEATS = 3


class Cost(NamedTuple):
    seconds: float
    requests: int


def measure(cloud, agent, run):
    def count():
        return sum(agent in it.user_agent for it in cloud.requests())

    before, start = count(), time.monotonic()
    run()
    seconds = time.monotonic() - start
    # A request is logged just after its reply.
    time.sleep(0.5)
    return Cost(seconds, count() - before)


def costs(cloud, folder, nodes, is_muster):
    """Of the creation and of a no-op."""
    project = cloud.new_project()
    cluster = CloudCluster(folder, project, compute=[f"cpu-{n}" for n in range(nodes - 2)])
    tofu = None if is_muster else OpenTofu(cluster, compute=nodes - 2)

    def apply(changes):
        if is_muster:
            assert cluster.provision().changed == changes
        else:
            assert ("0 added, 0 changed, 0 destroyed" not in tofu.run("apply", "-auto-approve")) == changes

    agent = "muster/" if is_muster else "gophercloud"
    creation = measure(cloud, agent, lambda: apply(True))
    assert [it["status"] for it in project.list("servers")] == ["ACTIVE"] * nodes
    no_ops = [measure(cloud, agent, lambda: apply(False)) for _ in range(NO_OP_REPEATS)]
    project.purge()
    return creation, Cost(*map(statistics.median, zip(*no_ops)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[20, 100])
    verdicts = []
    with Cloud() as cloud, tempfile.TemporaryDirectory() as folder:
        # The services' first requests are slow, whoever makes them.
        costs(cloud, folder, 3, is_muster=True)
        for nodes in parser.parse_args().nodes:
            (made, again), (peer_made, peer_again) = (costs(cloud, folder, nodes, it) for it in (True, False))
            faster = 3 if nodes >= 100 else 0
            for title, peer, own, target, is_met in [
                (
                    "creation, requests",
                    peer_made.requests,
                    made.requests,
                    "at least 3",
                    3 * made.requests <= peer_made.requests,
                ),
                ("creation, seconds", peer_made.seconds, made.seconds, "at least 1", made.seconds <= peer_made.seconds),
                ("no-op, requests", peer_again.requests, again.requests, "Muster at most 20", again.requests <= 20),
                (
                    "no-op, seconds",
                    peer_again.seconds,
                    again.seconds,
                    f"at least {faster}",
                    faster * again.seconds <= peer_again.seconds,
                ),
            ]:
                verdicts.append(is_met)
                verdict = "" if target == "at least 0" else f"({target}: {'met' if is_met else 'MISSED'})"
                figures = f"{peer:7.1f} / {own:6.1f} = {peer / own:5.1f}"
                print(f"OpenTofu / Muster, {nodes:3} nodes, {title:<19}{figures}  {verdict}", flush=True)
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
