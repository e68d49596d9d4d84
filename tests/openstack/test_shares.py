"""A cluster with its homes on a Manila share, and a pool. The tests go in order."""

import pytest

from harness.cloud_cluster import CloudCluster
from harness.file_server import FILES, LISTING
from harness.site_runs import provision_confirmed

pytestmark = pytest.mark.slow
POOL = ["gpu-0"]


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    cloud.start_shares()
    project = cloud.new_project()
    cluster = CloudCluster(tmp_path_factory.mktemp("environments"), project, node_image_name="debian-13")
    cluster.vars["node_interfaces"] = [{}, {"network_name": "campus"}]
    cluster.vars["cluster_shares"] = [{"label": "home", "size": 1}, {"label": "scratch", "size": 1}]
    cluster.add_pool(POOL)
    cluster.pool["vars"]["node_scratch_volume"] = {"size": 3}
    yield cluster.up()
    project.purge()


def gigabytes(printed):
    return round(int(printed.split()[-1]) / 1024**2)


def test_jobs_and_a_pool_node_have_the_homes(cluster):
    cluster.as_alice(f"{FILES}; echo shared >note; touch /scratch/mine")
    assert [cluster.run_job(f"--partition={it}", "cat note") for it in ("cpu", "gpu")] == ["shared"] * 2
    assert "/shares/" in cluster.on("control-0", "findmnt --noheadings --output=SOURCE /home")
    assert not cluster.site().changed


def test_a_pool_nodes_scratch_volume_comes_and_goes_with_it(cluster):
    assert gigabytes(cluster.run_job("--partition=gpu", "touch /tmp/mine; df --output=size /tmp")) == 3
    cluster.await_off(POOL)
    cluster.until(lambda: list(cluster.owned("volumes")) == ["volume::state"])


def test_it_grows_under_a_job_and_is_there_after_a_restart(cluster):
    job = cluster.start_job("--partition=cpu")
    cluster.vars["cluster_shares"][0]["size"] = 2
    cluster.provision()
    assert gigabytes(cluster.as_alice("df --output=size /home")) == 2
    cluster.finish_job(job)
    cluster.restart("cpu-0", "login-0")
    assert cluster.run_job("--partition=cpu", "cat note") == "shared"


def test_no_edit_takes_a_share_from_a_job(cluster):
    job, scratch = cluster.start_job("--partition=cpu"), cluster.share("scratch")
    entry = cluster.vars["cluster_shares"].pop()
    assert f"job {job} " in cluster.provision(ok=False, cluster_drain_timeout=1).words
    assert len(cluster.admitted(scratch)) == 4
    cluster.finish_job(job)
    assert f"Every node unmounts {scratch['name']}" in cluster.provision().words
    assert cluster.admitted(scratch) == set()
    cluster.site()
    assert cluster.run_job("--partition=cpu", "grep -c /scratch /proc/mounts /etc/fstab -h || true") == "0\n0"

    # One that site.yml has unmounted is in no job's way.
    cluster.vars["cluster_shares"].append(entry)
    cluster.up().as_alice("test -e /scratch/mine")
    cluster.vars["cluster_shares"].pop()
    cluster.site()
    job = cluster.start_job("--partition=cpu")
    cluster.provision(cluster_delete_volumes=scratch["name"])
    cluster.finish_job(job)
    assert list(cluster.owned("shares")) == ["share:home"]


def test_the_cluster_is_removed_and_made_again_with_the_same_files(cluster):
    before, share = cluster.as_alice(LISTING), cluster.share("home")
    cluster.provision(cluster_state="absent")
    assert (cluster.owned("servers"), cluster.admitted(share)) == ({}, set())
    assert cluster.up().as_alice(LISTING) == before
    assert cluster.run_job("--partition=gpu", "cat note") == "shared"


def test_no_unattended_run_leaves_the_users_without_their_files(cluster):
    home = cluster.vars["cluster_shares"][0]
    for edit, words in [
        ({"node_interfaces": [{}]}, "off the network of the share"),
        ({"cluster_shares": [home | {"access_to": ["10.9.0.0/24"]}]}, "would no longer admit"),
        ({"cluster_shares": []}, "/home gets a blank volume"),
    ]:
        said = cluster.provision(ok=False, **edit).words
        assert words in said and "never auto-approved" in said
    assert cluster.run_job("--partition=cpu", "cat note") == "shared"


def test_the_homes_go_to_a_volume_and_back_only_when_a_person_agrees(cluster):
    before, home = cluster.as_alice(LISTING), cluster.vars["cluster_shares"].pop()
    provision_confirmed(cluster)
    assert "The homes of alice" in cluster.site().words
    cluster.vars["cluster_shares"] = [home | {"mount_point": "/mnt/new"}]
    cluster.up()
    cluster.vars["cluster_shares"] = [home]
    assert "A share takes the place of the volume at /home" in cluster.provision(ok=False).words
    provision_confirmed(cluster)
    assert "The homes of" not in cluster.site().words
    assert cluster.as_alice(LISTING) == before
    assert "/home gets its old volume back" in cluster.provision(ok=False, cluster_shares=[]).words
