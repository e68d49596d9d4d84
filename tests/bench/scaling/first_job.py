"""From nothing to the first job, beside the time that the nodes take to boot."""

import time

from harness.cluster import wait_for
from harness.targets import Targets, seconds
from scaling.clusters import of_size


def measure(folder: str, targets: Targets) -> None:
    with of_size(folder, 4) as cluster:
        cluster.provision()
        cluster.remove()
        run = cluster.start(cluster.command("provision.yml", cluster_auto_approve=True))
        next(line for line in run.stdout if line.startswith("server ") and "creating" in line)
        started = time.monotonic()
        run.communicate()
        for host in ("control-0", "login-0", *cluster.compute):
            wait_for(lambda host=host: cluster.ssh(host, "true").returncode == 0)
        boot = time.monotonic() - started
        cluster.remove()
        job = seconds(lambda: cluster.up().as_alice("srun --nodes=2 true"))
    targets.ratio("zero to first job / boot to ssh, 4 nodes", job, boot, most=7)
