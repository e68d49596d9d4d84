"""adhoc/rebuild.yml wipes root disks, and nothing else."""

import pytest

from harness.cluster import wait_for

HOSTS = ["control-0", "login-0", "cpu-0", "cpu-1"]


def identity(cluster, host):
    server = cluster.server(host)
    return server["id"], server["address"], cluster.host_key(host)


def has_marker(cluster, host):
    return cluster.on(host, "ls /root") == "marker"


def test_a_rebuilt_node_returns_to_service_in_one_command(cluster):
    before = identity(cluster, "cpu-0")
    for host in ("cpu-0", "cpu-1"):
        cluster.on(host, "touch /root/marker")
    job = cluster.start_job("--nodelist=cpu-1")
    assert "1 to rebuild" in cluster.rebuild("--limit=cpu-0", "--check").plan
    assert has_marker(cluster, "cpu-0")

    cluster.rebuild("--limit=cpu-0")
    assert (has_marker(cluster, "cpu-0"), has_marker(cluster, "cpu-1")) == (False, True)
    assert identity(cluster, "cpu-0") == before
    assert cluster.as_alice("srun --nodelist=cpu-0 echo back") == "back"
    cluster.finish_job(job)


def test_a_running_job_stands_in_the_way_of_rebuilding_control(cluster):
    cluster.on("control-0", "touch /root/marker")
    job = cluster.start_job("")
    assert f"job {job} of alice" in cluster.rebuild("--limit=control-0", ok=False, cluster_drain_timeout=1).words
    assert has_marker(cluster, "control-0")
    cluster.finish_job(job)
    wait_for(lambda: set(cluster.node_states().values()) == {"idle"})


def test_rebuilding_control_keeps_homes_history_queue_secrets_and_host_keys(cluster):
    def secrets():
        return cluster.on("control-0", "sha256sum /etc/munge/munge.key /etc/slurm/slurmdbd.conf")

    cluster.as_alice("echo thesis >thesis")
    cluster.on("control-0", "touch /root/marker")
    finished = cluster.start_job("")
    cluster.finish_job(finished)
    queued = cluster.submit("--hold", "true")
    before = secrets(), [identity(cluster, host) for host in HOSTS]

    cluster.rebuild("--limit=control-0")
    assert not has_marker(cluster, "control-0")
    assert (secrets(), [identity(cluster, host) for host in HOSTS]) == before
    assert cluster.as_alice("cat thesis") == cluster.on("control-0", "cat /home/alice/thesis") == "thesis"
    assert cluster.job_state(finished) == "COMPLETED"
    cluster.as_alice(f"scontrol release {queued}")
    wait_for(lambda: cluster.job_state(queued) == "COMPLETED")
    assert not cluster.site().changed


def test_the_whole_cluster_is_rebuilt_in_batches_with_control_last(cluster):
    cluster.as_alice("echo data >data")
    output = cluster.rebuild(rebuild_batch_size=2).output
    order = [line.split(":")[0] for line in output.splitlines() if ": rebuilt after" in line]
    assert order[2:] == ["server login-0", "server control-0"]
    assert cluster.as_alice("srun --nodes=2 cat data") == "data\ndata"


@pytest.mark.slow
def test_a_cluster_made_again_gets_its_kept_volumes_back(cluster):
    cluster.as_alice("echo lasting >lasting")
    key = cluster.host_key("login-0")
    job = cluster.start_job("")
    removal = cluster.provision(cluster_state="absent")
    assert f"job {job} of alice" in removal.plan
    assert f"{cluster.name}-home (1 GB)" in removal.plan
    assert cluster.records("servers") == []
    assert "WARNING" not in cluster.site(cluster_state="absent").output

    cluster.up()
    assert cluster.as_alice("srun cat lasting") == "lasting"
    assert cluster.host_key("login-0") == key


def test_the_state_and_homes_follow_a_renamed_control(cluster):
    cluster.as_alice("echo moved >moved")
    cluster.inventory["control"]["hosts"] = {"head": {}}
    cluster.up()
    assert cluster.as_alice("srun cat moved") == "moved"
    assert cluster.as_alice("sacct --allocations --noheader --parsable2 --format=JobID --jobs=1") == "1"
