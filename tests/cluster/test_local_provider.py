"""The provider on this machine: interruptions, neighbours, reboots and removal."""

import subprocess

import pytest

from harness.cluster import STORE, as_root, kill_tree, wait_for
from harness.sandbox import SUDO
from harness.traces import ids_of, loop_of, traces_of


def kill_at(cluster, moment):
    """Starts provision.yml, and kills it once it has printed this."""
    run = cluster.start(cluster.command("provision.yml", cluster_auto_approve=True))
    assert any(line.startswith(moment) for line in run.stdout)
    kill_tree(run.pid)
    run.wait()


def test_a_run_killed_while_it_creates_a_server_is_finished_by_the_next(new_cluster):
    cluster = new_cluster(cluster_parallelism=1)
    kill_at(cluster, "server cpu-0: creating")

    assert cluster.provision().changed
    assert not cluster.provision().changed
    assert sorted(server["host"] for server in cluster.records("servers")) == ["control-0", "cpu-0", "cpu-1", "login-0"]
    assert (len(cluster.records("volumes")), len(cluster.records("networks"))) == (2, 1)
    cluster.site()
    assert cluster.as_alice("srun --nodes=2 echo up") == "up\nup"


def test_a_run_killed_while_it_attaches_a_volume_is_finished_by_the_next(new_cluster):
    cluster = new_cluster(compute=())
    cluster.provision()
    cluster.vars["project_volume_size"] = 1
    # Attaching writes the server's next record here. Nobody reads the pipe, so the step cannot end before the kill.
    next_record = STORE / "servers" / cluster.server("control-0")["id"] / "record.new"
    as_root("mkfifo", next_record)
    try:
        kill_at(cluster, f"volume {cluster.name}-project: attaching")
    finally:
        as_root("rm", next_record)
    volume = cluster.volume("project")["id"]
    assert volume not in cluster.server("control-0")["volumes"]

    assert cluster.provision().plan.endswith("Plan: 0 to add, 1 to change, 0 to destroy.")
    assert cluster.volume("project")["id"] == volume
    assert volume in cluster.server("control-0")["volumes"]
    assert not cluster.provision().changed
    cluster.site()
    assert cluster.as_alice("srun mountpoint /project") == "/project is a mountpoint"


@pytest.mark.slow
def test_a_second_run_is_told_who_holds_the_cluster(new_cluster):
    cluster = new_cluster(compute=()).up()
    job = cluster.start_job("")
    waiting = cluster.start(cluster.command("provision.yml", cluster_auto_approve=True, node_flavor_name="small"))
    assert any(line.startswith("Waiting for job") for line in waiting.stdout)
    assert "Another run is changing the cluster" in cluster.provision(ok=False, home_volume_size=2).words
    cluster.as_alice(f"scancel {job}")
    assert waiting.wait(timeout=120) == 0


@pytest.mark.slow
def test_two_clusters_run_side_by_side_and_removal_leaves_no_trace(new_cluster):
    first, second = new_cluster(compute=()), new_cluster(compute=())
    runs = [it.start(it.command("provision.yml", cluster_auto_approve=True)) for it in (first, second)]
    assert [(run.communicate()[0], run.returncode)[1] for run in runs] == [0, 0]
    for cluster in (first, second):
        cluster.site()
        assert cluster.as_alice("srun printenv SLURM_CLUSTER_NAME") == cluster.name
    ids = ids_of(first)
    assert set(traces_of(ids)) == {"links", "loop devices", "cgroups", "processes", "mounts", "files"}

    job = second.start_job("")
    first.start_job("")
    first.remove()
    assert traces_of(ids) == {}
    assert not (first.source / "zz-muster.yml").exists()
    second.finish_job(job)


@pytest.mark.slow
def test_after_a_host_reboot_the_nodes_start_again_with_their_data(new_cluster):
    cluster = new_cluster(compute=["cpu-0"]).up()
    cluster.as_alice("echo home >note")
    cluster.on("cpu-0", "echo disk >/root/note")
    for server in cluster.records("servers"):
        cluster.power_off(server["host"])
    as_root("losetup", "--detach", *(loop_of(volume) for volume in cluster.records("volumes")))
    as_root("ip", "link", "delete", f"mbr-{cluster.records('networks')[0]['id']}")

    assert "bind" in cluster.ssh("cpu-0", "true").stderr
    assert "without control-0: it is stopped; provision.yml starts it" in cluster.site(ok=False).words
    assert cluster.provision().plan.endswith("Plan: 0 to add, 4 to change, 0 to destroy.")
    # Without site.yml: the nodes come up by themselves, in whatever order.
    wait_for(lambda: cluster.ssh("alice@login-0", "srun --immediate=5 cat note").stdout == "home\n")
    assert cluster.on("cpu-0", "cat /root/note") == "disk"
    assert not cluster.site().changed


def test_a_subnet_that_collides_with_a_route_is_refused(new_cluster):
    first, second = new_cluster(compute=()), new_cluster(compute=())
    first.provision()
    assert "overlaps" in second.provision(ok=False, cluster_cidr=first.records("networks")[0]["cidr"]).words


def test_a_node_whose_supervisor_was_killed_is_still_removed(new_cluster):
    cluster = new_cluster(compute=())
    cluster.provision()
    ids, server = ids_of(cluster), cluster.server("control-0")["id"]
    supervisor = subprocess.check_output(["pgrep", "--full", f"local supervise {STORE} {server}$"], text=True)
    subprocess.run([*SUDO, "kill", "-KILL", supervisor.strip()], check=True)
    cluster.remove()
    assert traces_of(ids) == {}
