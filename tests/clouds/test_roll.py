"""Control rebuilds a lasting node when its jobs have ended, and OpenTofu's state stays true. The tests go in order."""

import pytest

from harness.machines import Killer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("within_the_rules")]

NODE = "cpu-0"
DATA = {"label": "data", "size": 1, "mount_point": "/data"}
LOOK = "cat /etc/edition /data/kept"


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    cluster = cloud.cluster(tmp_path_factory.mktemp("environments"), compute=())
    cluster.compute.clear()
    cluster.compute[NODE] = {"node_volumes": [DATA]}
    cluster.up()
    cluster.on(NODE, "echo kept >/data/kept")
    return cluster


def roll(cluster, edition):
    cluster.on(NODE, "touch /root/old-system")
    cluster.compute[NODE]["node_user_data"] = {"write_files": [{"path": "/etc/edition", "content": f"{edition}\n"}]}
    return cluster.adhoc("rebuild_via_slurm")


def check_what_follows(cloud, cluster):
    cluster.site()
    assert cluster.on(NODE, "ls /root") == ""
    servers = cloud.servers()
    plan = cluster.provision().plan
    assert f"credential {cluster.name}-control will be destroyed" in plan
    assert NODE not in plan.replace(f"rebuild {NODE}", "")
    assert not cloud.has_powers() and cloud.servers() == servers and cloud.leftovers() == []
    run = cluster.provision()
    assert not run.changed, run.output


def test_a_node_is_rebuilt_once_its_job_has_ended_and_keeps_its_data(cloud, cluster):
    if cluster.vars["cluster_provider"] == "gcp":
        # Control restarts to get its service account, so the first such run would wait for every job.
        assert "restarts the node" in roll(cluster, "first").plan
        assert cluster.output_of(cluster.start_batch("", LOOK), 300) == "first\nkept"
        check_what_follows(cloud, cluster)
    assert not cloud.has_powers()
    cluster.on("control-0", "touch /run/same-boot")
    job = cluster.start_job("")
    assert f"credential {cluster.name}-control will be created" in roll(cluster, "second").plan
    cluster.until(lambda: cluster.node_states()[NODE] == "draining")
    assert cluster.ssh("alice@control-0", cloud.token_command).returncode != 0
    waiting = cluster.start_batch("", LOOK)
    cluster.finish_job(job)
    assert cluster.output_of(waiting, 300) == "second\nkept"
    cluster.on("control-0", "test -e /run/same-boot")


def test_the_next_plan_leaves_the_node_alone_and_revokes_controls_credential(cloud, cluster):
    check_what_follows(cloud, cluster)


def test_a_rebuild_is_finished_though_the_agent_is_killed_at_each_write(cloud, cluster):
    killer = cloud.intercept = Killer(cluster, reads=False)
    roll(cluster, "third")
    assert cluster.output_of(cluster.start_batch("", LOOK), 900) == "third\nkept"
    assert len(killer.writes()) >= 3, killer.points
    cloud.intercept = None
    check_what_follows(cloud, cluster)


def test_a_removal_leaves_nothing_of_a_rebuilt_node(cloud, cluster):
    cluster.remove()
    assert (cloud.servers(), cloud.leftovers(), cloud.resources()) == ({}, [], [])
