"""A new cluster with a file server, and a host that exports a volume of its own. The tests go in order."""

import pytest

from harness.cloud_cluster import CloudCluster

pytestmark = pytest.mark.slow
EXPORTS = "/etc/exports.d/muster.exports"


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    project, folder = cloud.new_project(), tmp_path_factory.mktemp("environments")
    cluster = CloudCluster(folder, project, compute=["cpu-0", "cpu-1"], node_image_name="debian-13")
    cluster.inventory["nfs_server"] = {"hosts": {"files-0": {}}}
    cluster.export = {"groups": ["compute"], "path": "/data"}
    cluster.login_vars["node_volumes"] = [{"label": "data", "size": 1, "export": cluster.export}]
    cluster.compute["cpu-1"] = {"node_switch": "far"}
    yield cluster.up()
    project.purge()


def source(cluster, host, path):
    return cluster.on(host, f"findmnt --noheadings --output=SOURCE --mountpoint {path} || true")


def test_each_host_mounts_what_is_meant_for_it(cluster):
    homes, data = f"{cluster.address('files-0')}:/exports/home", f"{cluster.address('login-0')}:/mnt/data"
    mounted = [source(cluster, host, path) for host in ("control-0", "cpu-0") for path in ("/home", "/data")]
    assert mounted == [homes, "", homes, data]
    trusted = cluster.on("files-0", f"grep no_root_squash {EXPORTS}")
    assert [line.split()[1].split("(")[0] for line in trusted.splitlines()] == [cluster.address("control-0")]
    cluster.on("login-0", "echo shared >/mnt/data/file")
    assert cluster.run_job("", "cat /data/file") == "shared"
    assert not cluster.site().changed


def test_slurm_knows_the_zone_and_the_hypervisor(cluster):
    place = f"SwitchName=top.zone-nova.host-{cluster.server('cpu-0')['hostId'][-8:]} Nodes=cpu-0"
    assert place in cluster.on("control-0", "cat /etc/slurm/topology.conf")


def test_an_export_that_cannot_work_is_refused(cluster):
    good = dict(cluster.export)
    for edit, words in [
        ({"groups": ["compuet"]}, "names the group compuet, which the inventory lacks"),
        ({"groups": []}, "has no `groups`"),
        ({"path": "/home"}, "would hide"),
        ({"path": "/var/lib/state", "groups": ["all"]}, "on control-0, which has a volume there"),
    ]:
        cluster.export.update(good | edit)
        assert words in cluster.provision(ok=False).words
    cluster.export.update(good)


def test_no_edit_takes_it_from_a_job(cluster):
    job, volumes = cluster.start_job("--nodelist=cpu-0"), cluster.login_vars.pop("node_volumes")
    assert f"job {job} " in cluster.provision(ok=False, cluster_drain_timeout=1).words
    cluster.login_vars["node_volumes"] = volumes
    cluster.export["groups"] = ["control"]
    assert "/mnt/data for some of its clients under these jobs" in cluster.site(ok=False).words
    assert cluster.address("cpu-0") in cluster.on("login-0", f"cat {EXPORTS}")
    cluster.finish_job(job)
    cluster.site()
    assert source(cluster, "cpu-0", "/data") == "" and cluster.on("control-0", "cat /data/file") == "shared"


def test_it_is_switched_off_again(cluster):
    del cluster.login_vars["node_volumes"][0]["export"]
    assert "unmount /mnt/data" in cluster.site().plan
    cluster.on("login-0", f"test ! -e {EXPORTS}")
    cluster.on("control-0", "touch /data/on-the-root-disk")
    assert not cluster.site().changed
