"""Control takes a sick compute node through reboot, rebuild and replacement. The tests go in order."""

import json
import time

import pytest

from harness.cluster import STORE, Cluster, as_root
from harness.damage import await_service

pytestmark = pytest.mark.slow

# One fault ends with a boot, one with a new disk, and one with a new server, which has another id.
CHECK = """! cat /run/fault /etc/fault 2>/dev/null | grep . &&
! grep --no-messages --fixed-strings --word-regexp "$(cat /var/lib/cloud/data/instance-id)" /home/bad-servers"""
MEMORY = "/var/lib/state/muster/agent/memory.json"
NODES = ["cpu-0", "cpu-1", "cpu-2"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"cluster_repair": "replace", "cluster_repair_wait": 2}
    with Cluster(tmp_path_factory.mktemp("environments"), NODES, **settings) as cluster:
        cluster.add_pool(["gpu-0"])
        cluster.vars["slurm_config"]["HealthCheckInterval"] = 2
        cluster.vars["health_checks"] = [{"name": "test", "command": CHECK}]
        yield cluster.up()


def repairs(cluster):
    text = cluster.on("control-0", f"test ! -e {MEMORY} || cat {MEMORY}")
    return json.loads(text)["repairs"] if text else {"history": []}


def history(cluster, host):
    """Each step, with whether it has cured the node."""
    return [(it["step"], not it["failure"]) for it in repairs(cluster)["history"] if it["host"] == host]


def forget(cluster):
    """The waits grow with each step of the day."""
    cluster.on("control-0", f"rm {MEMORY}")


def test_a_sick_node_is_rebooted_after_its_job_and_tested(cluster):
    job = cluster.start_job("--partition=cpu --nodelist=cpu-0")
    cluster.on("cpu-0", "echo hot >/run/fault")
    cluster.until(lambda: cluster.reasons() == "cpu-0 test: hot [muster: health]")
    time.sleep(6)
    assert "control will reboot it" in cluster.adhoc("status").words
    cluster.finish_job(job)
    cluster.until(lambda: history(cluster, "cpu-0") == [("reboot", True)])
    assert not cluster.reasons() and "No reservations" in cluster.as_alice("scontrol show reservation")
    tests = "sacct --allocations --noheader --parsable2 --name=muster-repair --format=NodeList,State"
    cluster.until(lambda: cluster.on("control-0", tests) == "cpu-0|COMPLETED")
    assert "cpu-0 reboot (test: hot): back in service" in cluster.adhoc("status").words


def test_it_goes_on_to_a_rebuild_and_a_new_server(cluster):
    before, key = {host: cluster.server(host) for host in NODES}, cluster.host_key("cpu-2")
    cluster.on("cpu-1", "echo broken >/etc/fault")
    cluster.on("cpu-2", "cp /var/lib/cloud/data/instance-id /home/bad-servers")
    cluster.until(lambda: history(cluster, "cpu-1") == [("reboot", False), ("rebuild", True)], 200)
    cluster.until(lambda: history(cluster, "cpu-2") == [("reboot", False), ("rebuild", False), ("replace", True)], 200)
    assert [cluster.server(host)["id"] == before[host]["id"] for host in NODES] == [True, True, False]
    assert cluster.server("cpu-2")["address"] == before["cpu-2"]["address"]
    assert cluster.run_job("--partition=cpu --nodes=3", "srun id -un") == "alice\nalice\nalice"
    assert cluster.doctor() == [[], []] and cluster.host_key("cpu-2") == key
    assert not cluster.provision().changed


def test_a_node_that_an_admin_drained_is_never_touched_and_many_alike_stop_it(cluster):
    forget(cluster)
    cluster.adhoc("drain", "--limit", "cpu-0", drain_reason="mine")
    cluster.on("cpu-0", "echo hot >/run/fault")
    time.sleep(12)
    assert cluster.reasons() == "cpu-0 mine" and cluster.on("cpu-0", "cat /run/fault") == "hot"
    cluster.on("control-0", "systemctl stop muster-agent")
    assert "control-0: muster-agent does not run" in cluster.doctor(ok=False)[0]
    for host in NODES[1:]:
        cluster.on(host, "echo hot >/run/fault")
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=RESUME")
    cluster.until(lambda: set(cluster.node_states().values()) == {"drained", "idle~"})
    cluster.on("control-0", "systemctl start muster-agent; sleep 10")
    assert "cpu-[0-2]: control leaves it alone, since 3 nodes fail alike" in cluster.doctor(ok=False)[1]
    cluster.on("control-0", "systemctl stop muster-agent")
    for host in NODES:
        assert cluster.on(host, "cat /run/fault; rm /run/fault") == "hot"
    cluster.until(lambda: not cluster.reasons())
    cluster.on("control-0", "systemctl start muster-agent")
    assert repairs(cluster)["history"] == []


@pytest.mark.parametrize(("partition", "host"), [("gpu", "gpu-0"), ("cpu", "cpu-1")])
def test_a_server_that_dies_frees_its_job_at_once(cluster, partition, host):
    script = '[ -n "$SLURM_RESTART_COUNT" ] || { touch began; sleep 999; }; echo again'
    job = cluster.start_batch(f"--partition={partition} --nodelist={host}", script)
    cluster.until(lambda: cluster.ssh(f"alice@{cluster.login}", "rm began").returncode == 0)
    server = cluster.server(host)["id"]
    cluster.kill(host)
    # By itself Slurm would take five minutes.
    cluster.until(lambda: "Restarts=1" in cluster.as_alice(f"scontrol show job {job}"), 45)
    assert cluster.output_of(job) == "again"
    assert host == "gpu-0" or (cluster.server(host)["id"], history(cluster, host)) == (server, [("reboot", True)])


def test_a_server_that_was_deleted_is_made_again(cluster):
    forget(cluster)
    folder = STORE / "servers" / cluster.server("cpu-0")["id"]
    cluster.kill("cpu-0")
    as_root("flock", folder / "running", "rm", "--recursive", "--one-file-system", folder)
    cluster.until(lambda: history(cluster, "cpu-0") == [("replace", True)], 150)
    assert cluster.run_job("--partition=cpu --nodelist=cpu-0", "id -un") == "alice"


def test_a_host_that_has_left_is_not_made_again(cluster):
    del cluster.compute["cpu-2"]
    cluster.provision()
    cluster.on("control-0", "scontrol update NodeName=cpu-2 State=DOWN Reason='Not responding'; sleep 12")
    assert cluster.running(NODES) == NODES[:2]


def test_switched_off_it_takes_controls_credential_away(cluster):
    del cluster.vars["cluster_repair"], cluster.inventory["compute"]["children"]["gpu"]
    cluster.provision()
    cluster.site()
    await_service(cluster)
    cluster.on("control-0", "! systemctl is-active muster-agent; test ! -e /var/lib/state/muster/agent")
    assert cluster.doctor() == [[], []]
    cluster.vars["cluster_repair"] = "reboot"
    assert "cluster_repair: control's credential is missing" in cluster.site(ok=False).words
