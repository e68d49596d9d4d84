"""A cluster at work gets another Slurm, by the steps of docs/upgrades.md."""

import contextlib
import threading

from harness import packages
from harness.cluster import WITHOUT_PMIX, Cluster, wait_for

HOSTS = ["control-0", "login-0", "cpu-0", "cpu-1"]
HISTORY = "sacct --allusers --allocations --duplicates --noheader --parsable2 --starttime=now-1days --format={}"
STATE = "/var/lib/state/slurmdbd"


@contextlib.contextmanager
def stream_of_jobs(cluster):
    """Yields the jobs that Slurm has accepted. Each must have run once, and well, by the end."""
    accepted, is_over = [], threading.Event()

    def submit():
        while not is_over.wait(4):
            done = cluster.ssh("alice@login-0", "sbatch --parsable --wrap 'sleep 3; echo $SLURM_JOB_ID >>ran'")
            accepted.extend(done.stdout.split() if done.returncode == 0 else [])

    submitter = threading.Thread(target=submit)
    submitter.start()
    try:
        yield accepted
    finally:
        is_over.set()
        submitter.join()
    cluster.until(lambda: not cluster.on("control-0", "squeue --noheader"), 400)
    ran = cluster.as_alice("cat ran").split()
    assert len(ran) == len(set(ran)) and set(accepted) <= set(ran)
    wait_for(lambda: {f"{it}|COMPLETED" for it in ran} <= set(history(cluster, "JobID,State")))


def history(cluster, columns):
    return cluster.on("control-0", HISTORY.format(columns)).split("\n")


def releases(cluster):
    return {cluster.on(host, "sinfo --version").split()[-1][:5] for host in HOSTS}


def test_from_24_11_to_26_05_no_job_and_no_history_is_lost(tmp_path):
    with Cluster(tmp_path, node_image_name="debian-13", cluster_drain_timeout=300) as cluster:
        cluster.inventory["nfs_server"] = {"hosts": {"files-0": {}}}
        cluster.up().run_mpi_job()
        before = history(cluster, "JobID,User,Account,Start,End,NodeList,AllocTRES")
        long = cluster.start_job("--nodelist=cpu-1 --mem=50")
        with stream_of_jobs(cluster) as accepted:
            cluster.inventory["control"]["vars"] = {"node_image_name": "debian-14"}
            assert "this Slurm has no plugin pmix" in cluster.rebuild("--limit=control-0", ok=False).words
            cluster.vars["slurm_config"] = WITHOUT_PMIX
            cluster.site()
            assert releases(cluster) == {"24.11", "26.05"}
            cluster.finish_job(long)
            for group in ("compute", "login"):
                cluster.inventory[group]["vars"] = {"node_image_name": "debian-14"}
            cluster.adhoc("rebuild_via_slurm", rebuild_batch_size=1)
            cluster.until(lambda: "2 of 2 done" in cluster.adhoc("status").words, 400)
            cluster.rebuild("--limit=login-0")
        print(f"{len(accepted)} jobs were accepted")
        assert len(accepted) > 10 and releases(cluster) == {"26.05"}
        assert history(cluster, "JobID,User,Account,Start,End,NodeList,AllocTRES")[: len(before)] == before
        assert cluster.on("control-0", f"ls {STATE}/before-26.05*/database.sql.gz")
        assert len(cluster.run_mpi_job()) == 2

        # Neither a step back nor too long a step touches the history.
        cluster.inventory["control"]["vars"] = {}
        assert (
            "Slurm 24.11 cannot read the jobs and history of 26.05"
            in cluster.rebuild("--limit=control-0", ok=False).words
        )
        cluster.on("control-0", f"echo 24.05.8 >{STATE}/version")
        cluster.inventory["control"]["vars"] = {"node_image_name": "debian-14"}
        assert "first go to a release in between" in cluster.rebuild("--limit=control-0", ok=False).words
        cluster.on("control-0", f"echo 26.05.0 >{STATE}/version")
        cluster.site()
        assert cluster.job_state(long) == "COMPLETED"


def test_a_cluster_changes_to_schedmds_packages_under_a_job(tmp_path):
    with Cluster(tmp_path, node_image_name="debian-13") as cluster:
        cluster.up()
        packages.offer(cluster, "all", ["slurm-smd"], packages.BUILD_SLURM)
        job = cluster.start_job("--nodelist=cpu-1 --mem=50")
        cluster.vars |= {"slurm_packages": "schedmd", "site_network_repositories": [packages.SOURCE]}
        cluster.vars["site_network_only_these"] = True
        cluster.site()
        cluster.adhoc("restart_slurm")
        cluster.finish_job(job)
        assert {cluster.on(host, "dpkg --search /usr/bin/sinfo | cut -d: -f1") for host in HOSTS} == {
            "slurm-smd-client"
        }
        assert len(cluster.run_mpi_job()) == 2
        assert not cluster.site().changed
        cluster.restart(*HOSTS)
        job = cluster.start_job("--nodelist=cpu-0")
        assert f"job_{job}" in cluster.as_alice("ssh cpu-0 cat /proc/self/cgroup")
        cluster.finish_job(job)
