"""A file server of its own, over kernel NFS. The tests go in order, and leave the cluster with it."""

import time

from harness.file_server import move_homes, rebuild_control_under_a_job


def test_the_homes_move_from_control_with_every_file(cluster):
    move_homes(cluster, "files-0")
    for host in ("control-0", "login-0"):
        assert cluster.mounted(host, "/home", "SOURCE") == f"{cluster.address('files-0')}:/exports/home"
    assert "nconnect=4" in cluster.mounted("login-0", "/home", "OPTIONS")
    assert cluster.ssh("control-0", "systemctl is-active nfs-server").stdout == "inactive\n"
    cluster.on("control-0", "ls /home/alice")
    assert "Permission denied" in cluster.ssh("login-0", "sudo ls /home/alice").stderr


def test_a_job_writes_throughout_a_rebuild_of_control(cluster):
    assert rebuild_control_under_a_job(cluster, "login-0") < 30


def test_a_share_whose_server_has_stopped_hangs_no_run_and_nothing_lands_beneath_it(cluster):
    data = {"label": "data", "size": 1, "export": {"groups": ["login"], "read_only": True}}
    cluster.control_vars["node_volumes"].append(data)
    cluster.provision()
    cluster.site("--tags=volumes,nfs")
    cluster.on("control-0", "chmod 777 /mnt/data")
    assert "Read-only" in cluster.ssh("alice@login-0", "touch /mnt/data/file").stderr
    said = cluster.on("login-0", "umount /mnt/data; ! touch /mnt/data/lost 2>&1; mount /mnt/data")
    assert "Operation not permitted" in said

    cluster.on("control-0", "systemctl stop nfs-server")
    del data["export"]
    began = time.monotonic()
    cluster.site("--tags=volumes,nfs")
    assert time.monotonic() - began < 400
    assert cluster.on("login-0", "grep -c /mnt/data /proc/mounts || true") == "0"
