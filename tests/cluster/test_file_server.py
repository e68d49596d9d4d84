"""A file server apart from control. The tests go in order."""

import pytest

from harness import packages
from harness.cluster import Cluster, wait_for
from harness.file_server import move_homes, rebuild_control_under_a_job

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), ["cpu-0"], project_volume_size=1) as cluster:
        cluster.inventory["control"]["vars"] = {"node_volumes": [{"label": "project", "filesystem": "ext4"}]}
        yield cluster.up()


def holder(cluster, label):
    (host,) = (it["host"] for it in cluster.records("servers") if cluster.volume(label)["id"] in it["volumes"])
    return host


def test_a_group_that_cannot_serve_is_refused(cluster):
    own_home = {"node_volumes": [{"label": "home", "size": 5}]}
    for hosts, words in [
        ({"a": {}, "b": {}}, "it holds a and b, and one host serves"),
        ({"cpu-0": {}}, "take the host out of it, or out of compute"),
        ({"files-0": own_home}, "take their settings from control"),
    ]:
        cluster.inventory["nfs_server"] = {"hosts": hosts}
        assert words in cluster.provision(ok=False).words


def test_the_group_moves_nothing_unasked_or_under_a_job(cluster):
    cluster.inventory["nfs_server"] = {"hosts": {"files-0": {}}}
    assert "files-0 is to serve the volume `home`, and does not have it yet" in cluster.site(ok=False).words
    job = cluster.start_job("")
    words = cluster.provision(ok=False).words
    assert "never auto-approved" in words and f"job {job} " in words
    assert holder(cluster, "home") == "control-0"
    cluster.finish_job(job)


def test_the_volumes_move_with_every_file_although_a_user_is_logged_in(cluster):
    session = cluster.start(
        ["ssh", "-F", cluster.folder / ".muster/ssh_config", "alice@login-0", "touch in; sleep 900"]
    )
    wait_for(lambda: cluster.ssh("alice@login-0", "test -e in").returncode == 0)
    assert "Every node unmounts /home and /project" in move_homes(cluster, "files-0").words
    session.communicate(timeout=30)
    assert [holder(cluster, label) for label in ("home", "project", "state")] == ["files-0", "files-0", "control-0"]
    assert cluster.run_job("", "stat --file-system --format=%T /project") == "ext2/ext3"
    assert not cluster.provision().changed and not cluster.site().changed
    assert cluster.doctor()[0] == []


def test_the_file_server_makes_homes_and_projects_and_admits_no_user(cluster):
    (alice,) = users = cluster.vars["basic_users_users"]
    users.append(alice | {"name": "bob", "uid": 2002, "groups": ["optics"]})
    cluster.vars["basic_users_groups"] = [{"name": "optics", "gid": 3000, "project": True}]
    (making,) = (line for line in cluster.site().plan.splitlines() if "/project/optics" in line)
    assert making.startswith("  ~ files-0:")
    assert cluster.ssh("bob@login-0", "srun touch own /project/optics/shared").returncode == 0
    assert cluster.ssh("bob@files-0", "true").returncode == 255
    assert cluster.on("files-0", "cat /etc/munge/munge.key 2>&1 | cksum") != cluster.on(
        "cpu-0", "cksum </etc/munge/munge.key"
    )


def test_not_even_root_writes_beneath_a_share(cluster):
    said = cluster.on("cpu-0", "umount /project; ! touch /project/lost 2>&1; mount /project")
    assert "Operation not permitted" in said


def test_a_job_writes_throughout_a_rebuild_of_control(cluster):
    assert rebuild_control_under_a_job(cluster, "cpu-0") < 15
    assert cluster.run_job("", "echo next") == "next"


def test_a_change_of_the_file_server_waits_for_all_jobs(cluster):
    job = cluster.start_job("")
    assert f"job {job} " in cluster.rebuild("--limit=files-0", ok=False, cluster_drain_timeout=1).words
    volumes = cluster.inventory["control"]["vars"]["node_volumes"]
    volumes[0]["mount_options"] = ["noatime"]
    assert "remount /exports/project under these jobs" in cluster.site(ok=False).words
    del volumes[0]["mount_options"]
    cluster.finish_job(job)
    cluster.rebuild("--limit=files-0")
    cluster.adhoc("reboot", "--limit=files-0")
    assert cluster.run_job("", "ls thesis") == "data"


def test_control_saves_and_restores_the_file_servers_homes(cluster):
    cluster.inventory["control"]["vars"]["node_volumes"].append({"label": "backups", "size": 1})
    cluster.vars |= {"backup_repository": "/mnt/backups/restic", "backup_passphrase": "a long passphrase"}
    cluster.join("backup", "control")
    packages.install(cluster, "control-0", ["restic"])
    cluster.up().on("control-0", "muster backup now")
    before = cluster.as_alice("cksum <thesis/data; rm -r thesis")
    cluster.adhoc("restore", restore_folder="/home/alice/thesis")
    assert cluster.as_alice("cksum <restored-*/thesis/data") == before


def test_the_volumes_move_back(cluster):
    move_homes(cluster, "control-0")
    assert holder(cluster, "home") == "control-0" and cluster.running(["files-0"]) == []
    assert cluster.run_job("", "ls thesis") == "data"
    assert not cluster.site().changed
