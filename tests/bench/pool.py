"""From `sbatch` to the job's first command on a pool node that is off, beside that node's own boot.

The cluster is local, on an image from `build_image.yml`, with no hooks and Slurm's settings as they come. The boot is
from the start of the node's systemd to the end of cloud-init. Exits with 1 if the target is missed.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.cluster import STORE, Cluster, as_root
from harness.targets import Targets

REPEATS = 5
MOST_SECONDS = 4
JOB = """date +%s.%N
systemctl show --value --property=UserspaceTimestampMonotonic
systemctl show --value --property=ActiveEnterTimestampMonotonic cloud-final"""


def measure(cluster):
    submitted, job = cluster.as_alice("date +%s.%N; sbatch --parsable --partition=gpu", f"#!/bin/sh\n{JOB}\n").split()
    cluster.as_alice(f"until [ -s slurm-{job}.out ]; do sleep 0.5; done")
    started, began, booted = map(float, cluster.output_of(job).split())
    cluster.await_off(["gpu-0"])
    return started - float(submitted), (booted - began) / 1e6


def main():
    with tempfile.TemporaryDirectory() as folder, Cluster(folder, compute=["cpu-0"]) as cluster:
        cluster.add_pool(["gpu-0"])
        del cluster.vars["slurm_config"]
        cluster.adhoc("build_image", build_image_name=cluster.name)
        cluster.pool["vars"]["node_image_name"] = cluster.name
        cluster.up()
        wait, boot = map(statistics.median, zip(*(measure(cluster) for _ in range(REPEATS))))
    as_root("rm", "-rf", STORE / "images" / cluster.name)
    with Targets() as targets:
        targets.count("cold pool node: seconds from sbatch to the job's start", wait, most=MOST_SECONDS)
        targets.ratio("the same / the node's boot", wait, boot)


if __name__ == "__main__":
    main()
