"""From `sbatch` to the job's first command on one pool node that is off, and on fifty, beside their boot.

The cluster is local, on an image from `build_image.yml`, with no hooks and Slurm's settings as they come. One node's
boot is from the start of its systemd to the end of cloud-init. That of fifty is the time in which `provision.yml` makes
as many fixed nodes, and all of them end cloud-init. Exits with 1 if a target is missed.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.cluster import STORE, Cluster, as_root
from harness.targets import Targets

REPEATS = 5
MOST_SECONDS = 4
MANY = 50
JOB = """date +%s.%N
systemctl show --value --property=UserspaceTimestampMonotonic
systemctl show --value --property=ActiveEnterTimestampMonotonic cloud-final"""


def measure(cluster):
    submitted, job = cluster.as_alice("date +%s.%N; sbatch --parsable --partition=gpu", f"#!/bin/sh\n{JOB}\n").split()
    cluster.as_alice(f"until [ -s slurm-{job}.out ]; do sleep 0.5; done")
    started, began, booted = map(float, cluster.output_of(job).split())
    cluster.await_off(["gpu-0"])
    return started - float(submitted), (booted - began) / 1e6


def wake_many(cluster):
    cluster.pool["hosts"] = {f"gpu-{n}": {} for n in range(MANY)}
    cluster.up()
    script = f"date +%s.%N; sbatch --parsable --partition=gpu --nodes={MANY}"
    submitted, job = cluster.as_alice(script, "#!/bin/sh\ndate +%s.%N\nsrun true\n").split()
    cluster.as_alice(f"until [ -s slurm-{job}.out ]; do sleep 1; done")
    started = float(cluster.output_of(job))
    cluster.await_off(list(cluster.pool["hosts"]))
    return started - float(submitted)


def boot_many(cluster):
    """The nodes are asked only once they have all booted, so that the asking costs them nothing."""
    hosts = [f"fixed-{n}" for n in range(MANY)]
    cluster.compute.update({host: {"node_image_name": cluster.name} for host in hosts})
    started = time.time()
    cluster.provision()
    time.sleep(time.time() - started)
    cluster.await_boot(*hosts)
    return max(float(cluster.on(host, "stat --format=%.3Y /run/cloud-init/result.json")) for host in hosts) - started


def main():
    settings = {"node_flavor_name": "small", "cluster_cidr": "10.234.0.0/20"}
    with tempfile.TemporaryDirectory() as folder, Cluster(folder, compute=["cpu-0"], **settings) as cluster:
        cluster.add_pool(["gpu-0"])
        del cluster.vars["slurm_config"]
        cluster.adhoc("build_image", build_image_name=cluster.name)
        cluster.pool["vars"]["node_image_name"] = cluster.name
        cluster.up()
        wait, boot = map(statistics.median, zip(*(measure(cluster) for _ in range(REPEATS))))
        wait_of_many, boot_of_many = wake_many(cluster), boot_many(cluster)
    as_root("rm", "-rf", STORE / "images" / cluster.name)
    with Targets() as targets:
        targets.count("cold pool node: seconds from sbatch to the job's start", wait, most=MOST_SECONDS)
        targets.ratio("the same / the node's boot", wait, boot)
        targets.ratio(f"a job that wakes {MANY} pool nodes / their boot", wait_of_many, boot_of_many, most=1.5)


if __name__ == "__main__":
    main()
