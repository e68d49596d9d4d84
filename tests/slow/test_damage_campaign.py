"""A stream of jobs runs while MUSTER_SEED picks damage. With no deploy host, the cluster comes back and loses no job.

MUSTER_BLOWS sets how many blows there are. Each kind comes once before any comes twice.
"""

import os
import random
import time

from harness.cluster import Cluster, wait_for
from harness.damage import DRIFT, FILL, SCRATCH

NODES = [f"cpu-{number}" for number in range(4)]
# Each job notes that it has ended well. One that Slurm accepts is noted too.
STREAM = r"""
mkdir -p done
until [ -e stop ]; do
  if [ ! -e pause ] && [ "$(squeue --noheader 2>/dev/null | wc -l)" -lt 6 ]; then
    sbatch --parsable --output=/dev/null --wrap 'sleep 12; touch done/$SLURM_JOB_ID' >>accepted 2>/dev/null
  fi
  sleep 1
done
rm stop
"""


def blows(cluster, seed):
    """By name, what deals each."""

    def on_a_node(script):
        return lambda: reach(cluster, seed.choice(NODES), script)

    dealt = {name: lambda it=it: reach(cluster, it.host, it.harm) for name, it in DRIFT.items()}
    return dealt | {
        "a node's disk fills": lambda: reach(
            cluster, "cpu-0", FILL.format("/mnt/scratch").replace("filler", "tmp/filler")
        ),
        "a node is killed": lambda: cluster.kill(answering(cluster, seed.choice(NODES))),
        "slurmd is killed": on_a_node("pkill -KILL --exact slurmd"),
        "a node crashes": on_a_node(
            "systemd-run --on-active=1 --timer-property=AccuracySec=1ms reboot --force --force"
        ),
        "the agent is stopped": lambda: reach(cluster, "control-0", "systemctl stop muster-agent"),
        "control crashes": lambda: crash_control(cluster),
    }


def crash_control(cluster):
    """slurmctld saves its queue every five seconds, and a crash loses what it has accepted since."""
    cluster.as_alice("touch pause; sleep 7")
    cluster.restart(answering(cluster, "control-0"), crash=True)
    cluster.as_alice("rm pause")


def answering(cluster, host):
    wait_for(lambda: cluster.ssh(host, "test ! -e /run/nologin").returncode == 0, 400)
    return host


def reach(cluster, host, script):
    """An earlier blow may have left nothing to damage."""
    cluster.ssh(answering(cluster, host), "sudo bash", script)


def test_the_cluster_comes_back_by_itself_and_loses_no_batch_job(tmp_path):
    seed = random.Random(os.environ.get("MUSTER_SEED", "0"))
    settings = {
        "cluster_drift": "mend",
        "cluster_drift_interval": 15,
        "cluster_repair": "replace",
        "cluster_repair_wait": 20,
    }
    settings["slurm_config"] = {"HealthCheckInterval": 3, "AuthInfo": "cred_expire=20", "SlurmdTimeout": 90}
    # What a site does with a scratch disk's leftovers.
    wipe = {"path": "/etc/tmpfiles.d/scratch.conf", "content": "D! /mnt/scratch/tmp 1777\n"}
    with Cluster(tmp_path, NODES, **settings) as cluster:
        cluster.compute["cpu-0"] = SCRATCH | {"site_services": [{"name": "wipe", "files": [wipe]}]}
        cluster.up().on("cpu-0", "mkdir /mnt/scratch/tmp")
        cluster.as_alice("cat >stream", STREAM)
        cluster.on("login-0", "systemd-run --unit=stream --uid=alice --working-directory=/home/alice bash stream")
        kinds = blows(cluster, seed)
        order = [name for _ in range(10) for name in seed.sample(sorted(kinds), len(kinds))]
        for name in order[: int(os.environ.get("MUSTER_BLOWS", len(kinds)))]:
            print(time.strftime("%T"), name, flush=True)
            kinds[name]()
            time.sleep(seed.uniform(2, 14))

        cluster.as_alice("touch stop")
        wait_for(lambda: cluster.ssh("login-0", "systemctl is-active stream").stdout == "inactive\n", 200)
        at_rest = "sudo sinfo --noheader --format=%T; sudo squeue --noheader; sudo muster alerts"
        well = 'idle\n{"drift":{},"paused":[],"backup":null}'
        cluster.until(lambda: cluster.ssh("control-0", at_rest).stdout == well, 900)
        accepted, done = cluster.as_alice("cat accepted").split(), cluster.as_alice("ls done").split()
        print(len(accepted), "jobs;", cluster.adhoc("status").output, flush=True)
        assert len(accepted) > 20 and len(set(accepted)) == len(accepted)
        assert set(accepted) - set(done) == set()
        assert cluster.doctor() == [[], []]
