"""Manila's shares of a real Ceph, mounted by the kernel as CephFS and through NFS-Ganesha. The tests go in order."""

import pytest

from harness.guest_cloud import await_success

WRITE = (
    "head -c 3000000 /dev/urandom | tee /scratch/data /mnt/files/data | sha256sum; sync /scratch/data /mnt/files/data"
)
READ = "sha256sum </scratch/data; sha256sum </mnt/files/data"


@pytest.fixture(scope="module")
def shared(cluster):
    cluster.project.cloud.start_shares()
    cluster.vars["cluster_shares"] = [
        {"label": "scratch", "size": 1, "protocol": "cephfs"},
        {"label": "files", "size": 1},
    ]
    cluster.provision()
    cluster.said = cluster.site("-vvv", "--diff").output
    return cluster


def test_a_job_writes_to_both_and_another_node_reads_it(shared):
    assert [shared.mounted("login-0", it, "FSTYPE") for it in ("/scratch", "/mnt/files")] == ["ceph", "nfs4"]
    # Login comes from its floating address, and control from the router's.
    assert shared.admitted(shared.share("files")) == shared.outside_addresses()
    shared.on("control-0", "chown alice /mnt/files")
    written = shared.run_job("--nodelist=login-0 --mem=100", WRITE)
    assert shared.on("control-0", READ) == f"{written}\n{written}"
    assert not shared.site().changed


def test_only_root_has_the_key(shared):
    (rule,) = shared.project.access_rules(shared.share("scratch")["id"])
    key = rule["access_key"]
    assert key not in shared.said
    search = "grep --recursive --files-with-matches --no-messages --devices=skip --fixed-strings --file=- "
    search += "/etc/muster /etc/fstab /var/lib/muster* /var/log /proc/mounts || true"
    assert "/etc/muster/ceph/scratch" in shared.on("login-0", search, key)
    assert shared.as_alice(search, key) == ""


def test_cephfs_grows_and_is_there_after_a_restart(shared):
    before = shared.on("control-0", READ)
    shared.vars["cluster_shares"][0]["size"] = 2
    shared.provision()
    shared.restart("login-0")
    await_success(shared, "login-0", "systemctl is-active slurmd")
    assert shared.on("login-0", READ) == before
    assert shared.on("login-0", "df --block-size=1G --output=size /scratch").split() == ["1G-blocks", "2"]


def test_they_are_taken_out_again(shared):
    del shared.vars["cluster_shares"]
    assert "Every node unmounts" in shared.provision().words
    shared.site()
    assert (
        shared.on("login-0", "ls /etc/muster/ceph; grep -E '/scratch|/mnt/files' /proc/mounts /etc/fstab || true") == ""
    )
    assert "muster-" not in shared.project.cloud.on_host("ceph auth ls")
