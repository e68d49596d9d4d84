"""One cluster's life through real Nova, with guests that boot. The tests go in order."""

import getpass
import json
import shutil
import subprocess

import pytest

from harness.cloud_cluster import CloudCluster, in_use, new_network
from harness.cluster import kill_tree, wait_for

HOSTS = ["control-0", "cpu-0", "cpu-1", "login-0"]


@pytest.fixture(scope="module")
def site(cloud, tmp_path_factory):
    """A cluster, and what its project held before: a network and another cluster."""
    project, folder = cloud.new_project(), tmp_path_factory.mktemp("environments")
    new_network(project, "storage", "10.9.0.0/24")
    neighbour = CloudCluster(folder, project, compute=())
    neighbour.provision()
    before = in_use(project)
    cluster = CloudCluster(
        folder / "my clusters (100%)", project, compute=["cpu-0", "cpu-1"], node_image_name="debian-13"
    )
    storage = {"network_name": "storage", "fixed_ip": {"ip_address": "10.9.0.7"}}
    cluster.compute["cpu-1"] = {"node_interfaces": [storage, {"access_network": True}]}
    cluster.compute["cpu-0"] = {"node_root_volume": {"size": 2}}
    yield cluster.up(), neighbour, before
    project.purge()


@pytest.fixture
def cluster(site):
    return site[0]


def test_the_volumes_are_recorded_as_empty_and_then_as_formatted(site):
    notes = [json.loads(it.volume("state")["metadata"]["muster_notes_0"]) for it in site[:2]]
    assert [it["provenance"] for it in notes] == ["formatted", "empty"]


def test_an_mpi_job_runs_on_nodes_that_only_the_login_node_reaches(cluster):
    assert cluster.run_mpi_job() == [
        f"rank {rank} on cpu-{rank}.{cluster.name}.invalid: world size 2, heard from 2" for rank in (0, 1)
    ]
    with pytest.raises(OSError):
        cluster.project.cloud.connect(cluster.address("cpu-0"), 22, timeout=2)
    assert cluster.on("cpu-0", "echo $SSH_CLIENT; ss -Htn sport = :22").count(cluster.address("login-0")) > 0
    assert "169.254" not in cluster.on("cpu-0", "cat /var/log/cloud-init.log")


def test_a_node_has_two_networks_and_slurm_uses_the_access_one(cluster):
    assert cluster.on("cpu-1", "hostname --all-ip-addresses").split()[:2] == [cluster.address("cpu-1"), "10.9.0.7"]
    assert f"NodeAddr={cluster.address('cpu-1')} " in cluster.on("control-0", "scontrol show node cpu-1")


def test_second_runs_from_an_empty_disk_change_nothing_and_warn_of_nothing(cluster):
    shutil.rmtree(cluster.folder / ".muster")
    (cluster.source / "zz-muster.yml").unlink()
    runs = [cluster.site(), cluster.provision()]
    assert [run.output for run in runs if run.changed or "warning" in run.output.lower()] == []
    assert f"region RegionOne, project {cluster.project.name} " in runs[1].plan


def test_status_shows_the_cloud_slurm_and_the_wanted_image(cluster):
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=DRAIN Reason='bad fan'")
    output = cluster.execute(cluster.command("adhoc/status.yml", node_image_name="image-b")).output
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in output.splitlines() if line}
    (public,) = (it["floating_ip_address"] for it in cluster.owned("floatingips").values())
    assert rows["cpu-0"] == f"running idle+drain {cluster.address('cpu-0')} - small debian-13 -> image-b bad fan"
    assert rows["cpu-1"] == f"running idle {cluster.address('cpu-1')},10.9.0.7 - small debian-13 -> image-b"
    assert rows["login-0"] == f"running - {cluster.address('login-0')} {public} small debian-13 -> image-b"
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=RESUME")


@pytest.fixture
def bastion(cluster, tmp_path):
    """An sshd on the clients' loopback that only forwards."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "host"], check=True)
    shutil.copy(cluster.key.with_suffix(".pub"), tmp_path / "authorized")
    settings = ["ListenAddress 127.0.0.1:2201", f"HostKey {tmp_path}/host", f"AuthorizedKeysFile {tmp_path}/authorized"]
    settings += ["StrictModes no", "PidFile none", "MaxSessions 0", "MaxStartups 100", "LogLevel VERBOSE"]
    (tmp_path / "config").write_text("\n".join(settings))
    # As root, sshd needs a folder in /run.
    script = '[ "$(id -u)" != 0 ] || { mount -t tmpfs run /run; mkdir /run/sshd; }; exec /usr/sbin/sshd "$@"'
    private = ["unshare", "--mount"] if getpass.getuser() == "root" else []
    log = tmp_path / "log"
    sshd = cluster.start([*private, "sh", "-c", script, "sshd", "-D", "-f", tmp_path / "config", "-E", log])
    wait_for(lambda: log.exists() and "listening" in log.read_text())
    yield {
        "host": "127.0.0.1",
        "port": 2201,
        "user": getpass.getuser(),
        "host_key": (tmp_path / "host.pub").read_text(),
    }
    kill_tree(sshd.pid)
    sshd.wait()
    cluster.provision()


def test_a_bastion_is_used_only_with_its_pinned_key(cluster, bastion, tmp_path):
    cluster.provision(cluster_bastion=bastion)
    assert cluster.on("cpu-0", "hostname --short") == "cpu-0"
    assert "Accepted publickey" in (tmp_path / "log").read_text()
    assert not cluster.site("--limit=cpu-1", cluster_bastion=bastion).changed

    cluster.provision(cluster_bastion={**bastion, "host_key": cluster.vars["cluster_ssh_keys"][0]})
    assert "Host key verification failed" in cluster.ssh("cpu-0", "true").stderr


def test_a_volume_is_extended_and_a_busy_node_waits_for_its_job(cluster):
    job = cluster.start_job("--nodelist=cpu-0")
    cluster.vars["home_volume_size"] = 2
    cluster.up()
    assert cluster.on("control-0", "df --output=size --block-size=G /exports/home").split()[1] == "2G"
    cluster.compute["cpu-0"]["node_flavor_name"] = "medium"
    assert f"job {job} of alice on cpu-0" in cluster.provision(ok=False, cluster_drain_timeout=1).plan
    cluster.finish_job(job)
    cluster.up()
    assert cluster.as_alice("sinfo --noheader --nodes=cpu-0 --format='%c %T'") == "2 idle"


def test_a_rebuild_keeps_identities_and_data_and_takes_the_way_in_last(cluster):
    def identities():
        return [(cluster.server(host)["id"], cluster.address(host), cluster.host_key(host)) for host in HOSTS]

    before = identities()
    cluster.as_alice("echo thesis >thesis")
    for host in HOSTS:
        cluster.on(host, "touch /root/marker")
    output = cluster.rebuild().output
    events = [line.split()[1:3] for line in output.splitlines() if line.startswith("server ")]
    assert events[4:] == [
        [f"{host}:", verb] for host in ("control-0", "login-0") for verb in ("rebuilding...", "rebuilt")
    ]
    assert [cluster.on(host, "ls /root") for host in HOSTS] == [""] * 4
    assert identities() == before
    assert cluster.as_alice("srun --nodes=2 cat thesis") == "thesis\nthesis"
    assert cluster.job_state(1) == "COMPLETED"
    assert not cluster.provision().changed


def test_a_rebuild_that_ends_in_error_fails_and_stops_the_later_batches(cluster):
    cluster.on("cpu-1", "touch /root/marker")
    cluster.project.cloud.fail_spawns(cluster.server("cpu-0")["name"])
    run = cluster.rebuild("--limit=cpu", ok=False, rebuild_batch_size=1)
    assert "server cpu-0 could not be rebuilt: Nova put it in ERROR" in run.words
    assert cluster.on("cpu-1", "ls /root") == "marker"
    assert "cpu-0: in error" in cluster.provision().plan


def test_removal_leaves_the_project_as_it_was_found(site):
    cluster, neighbour, before = site
    cluster.remove()
    assert in_use(cluster.project) == before
    assert not neighbour.provision().changed
    assert not cluster.remove().changed
