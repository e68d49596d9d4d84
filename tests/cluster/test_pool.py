"""Pool nodes exist only while Slurm needs them. The tests go in order."""

import json
import time

import pytest

from harness.cluster import Cluster

POOL = ["gpu-0", "gpu-1"]
BOTH = "--partition=gpu --nodes=2"
KEPT = "/var/lib/state/muster"
VAULT_PASSWORD = "correct horse battery"
CHECK = {"command": "test ! -e /home/alice/fail-{{ inventory_hostname }}", "changed_when": False}
NOTE = {"copy": {"dest": "/etc/note", "content": "{{ note.made }} {{ note.found }} {{ licence }}\n"}}
TASKS = [{"name": "Check the licence", **CHECK}, NOTE]
ASK_PROVIDER = """
import socket, sys
with socket.socket(socket.AF_UNIX) as provider:
    provider.connect("/var/lib/cloud/seed/nocloud/provider")
    provider.sendall(sys.stdin.buffer.read())
    print(provider.makefile().readline())
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"]) as cluster:
        cluster.add_pool(POOL)
        cluster.hook("post", [{"hosts": "compute", "gather_facts": False, "become": True, "tasks": TASKS}])
        (password := cluster.folder / "password").write_text(VAULT_PASSWORD)
        cluster.environment |= {"NOTE": "{{ text }}", "ANSIBLE_VAULT_PASSWORD_FILE": str(password)}
        (cluster.source / "group_vars").mkdir()
        (vault := cluster.source / "group_vars/all.yml").write_text("licence: L-123")
        cluster.execute(["ansible-vault", "encrypt", vault])
        note = {"made": "{{ lookup('env', 'NOTE') }}", "found": "{{ muster_node.name | default('nobody') }}"}
        cluster.vars |= {"note": note, "cluster_pool_orphan_time": 6, "cluster_hook_variables": ["note", "licence"]}
        assert "create, rebuild and delete servers" in cluster.provision().plan
        cluster.site()
        yield cluster


def test_nodes_that_are_off_cost_a_run_nothing(cluster):
    assert not cluster.running(POOL)
    runs = [cluster.provision(), cluster.site()]
    assert [run.output for run in runs if run.changed or "warning" in run.output.lower()] == []
    assert "gpu-0 off" in cluster.adhoc("status").words
    assert "add control-0 to it" in cluster.site("--limit=gpu", ok=False).words


def test_a_job_wakes_two_nodes_which_go_again(cluster):
    level = cluster.resources()
    cluster.vars["basic_users_users"].append({"name": "bob", "uid": 2002})
    cluster.site("--tags=basic_users")
    for _ in range(3):
        printed = cluster.run_job(BOTH, "srun sh -c 'cat /etc/note; id -u bob; findmnt -no TARGET /home'")
        notes = [f"{{{{ text }}}} {host} L-123" for host in POOL]
        assert sorted(printed.splitlines()) == ["/home", "/home", "2002", "2002", *notes]
        cluster.await_off(POOL)
        assert cluster.resources() == level


@pytest.mark.slow
@pytest.mark.parametrize("new_start", ["scontrol reconfigure", "systemctl restart slurmctld"])
def test_a_node_that_was_resumed_while_off_gets_jobs_after_slurms_next_start(cluster, new_start):
    cluster.await_off(POOL)
    cluster.on("control-0", "for to in 'DRAIN Reason=test' RESUME; do scontrol update NodeName=gpu-0 State=$to; done")
    cluster.on("control-0", f"sleep 5; {new_start}")
    assert cluster.run_job("--partition=gpu --nodelist=gpu-0", "hostname --short") == "gpu-0"


def test_a_running_node_is_left_alone_and_gets_new_users(cluster):
    job = cluster.start_job("--nodelist=gpu-0 --partition=gpu")
    server = cluster.server("gpu-0")["id"]
    assert not cluster.provision().changed
    cluster.vars["basic_users_users"].append({"name": "carol", "uid": 2003})
    cluster.site()
    assert cluster.on("gpu-0", "id -u carol") == "2003"

    cluster.as_alice("touch fail-gpu-0")
    cluster.vars["basic_users_users"].pop()
    assert "not ready: gpu-0: Check the licence:" in cluster.site(ok=False).words
    cluster.as_alice("rm fail-gpu-0")
    cluster.site()
    assert cluster.server("gpu-0")["id"] == server
    cluster.finish_job(job)
    cluster.await_off(POOL)


@pytest.mark.slow
def test_a_failed_configuration_shows_its_cause_and_the_job_runs_later(cluster):
    cluster.await_off(POOL)
    cluster.as_alice("touch fail-gpu-1")
    job = cluster.start_batch(BOTH, "echo ran")
    cluster.until(lambda: "gpu-1 setup failed: Check the licence" in cluster.reasons())
    cluster.as_alice("rm fail-gpu-1")
    cluster.until(lambda: "gpu-[0-1]: POWER_DOWN_FORCE" in cluster.agent_log())
    assert cluster.output_of(job) == "ran"
    cluster.await_off(POOL)


@pytest.mark.slow
def test_a_crash_ends_a_pool_nodes_job_and_slurms_drain_ends_with_the_server(cluster):
    job = cluster.start_job("--partition=gpu --nodelist=gpu-0 --no-requeue")
    # It brings ssh's settings up to date.
    cluster.provision()
    cluster.restart("gpu-0", crash=True)
    cluster.until(lambda: cluster.job_state(job) == "NODE_FAIL")
    cluster.await_off(POOL)
    job = cluster.start_job("--partition=gpu --nodelist=gpu-0")
    cluster.on("control-0", "scontrol update NodeName=gpu-0 State=DRAIN Reason='Prolog error'")
    cluster.finish_job(job)
    cluster.await_off(POOL)


@pytest.mark.slow
def test_a_pool_node_that_lacks_the_prolog_fails_its_launch_and_drains_nothing(cluster):
    install = "install --mode=755 /dev/stdin /etc/prolog"
    cluster.on("cpu-0", install, "#!/bin/sh\n")
    cluster.vars["slurm_config"]["Prolog"] = "/etc/prolog"
    cluster.site()
    job = cluster.start_batch("--partition=gpu --nodelist=gpu-0", "echo ran")
    cluster.until(lambda: "gpu-0 setup failed: slurm" in cluster.reasons())
    del cluster.vars["slurm_config"]["Prolog"]
    cluster.site()
    assert cluster.output_of(job) == "ran"
    cluster.await_off(POOL)


def test_the_bundle_is_roots_and_holds_no_way_into_the_deploy_host(cluster):
    secrets = [VAULT_PASSWORD, cluster.key.read_text().splitlines()[-2]]
    cluster.vars["careless"] = "{{ lookup('file', inventory_dir ~ '/../password') }}"
    (cluster.folder / "hooks/key").write_text(cluster.key.read_text())
    words = cluster.site(cluster_hook_variables=["note", "licence", "careless"]).words
    assert "not get the variable careless" in words and f"not get {cluster.name}/hooks/key" in words
    assert cluster.on("control-0", "grep -rlFf - /var/lib/state/muster || true", "\n".join(secrets)) == ""
    assert cluster.on("control-0", f"grep -rlF L-123 {KEPT}") == f"{KEPT}/bundle/inventory.json"
    assert cluster.on("control-0", f"find {KEPT}/bundle {KEPT}/agent -type f -perm /077 ! -name '*.pub'") == ""
    del cluster.vars["careless"]
    (cluster.folder / "hooks/key").unlink()


def test_control_has_power_over_its_own_clusters_other_nodes_only(cluster, new_cluster):
    def ask(request, user="root"):
        script = f"runuser -u {user} -- python3 -c '{ASK_PROVIDER}' 2>&1 || true"
        return cluster.on("control-0", script, json.dumps(request) + "\n")

    def delete(server):
        return {"Execute": {"op": {"op": "delete_server", "server": server["id"]}, "boot": None}}

    neighbour = new_cluster(compute=())
    neighbour.provision()
    assert cluster.name in ask(None) and neighbour.name not in ask(None)
    for server in (neighbour.server("control-0"), cluster.server("control-0")):
        assert "control may only" in ask(delete(server))
    assert "Permission denied" in ask(None, user="alice")


def test_nodes_are_woken_ahead_of_a_class_and_an_orphan_is_swept(cluster):
    cluster.adhoc("wake", "--limit=gpu-1", wake_minutes=30)
    cluster.until(lambda: cluster.node_states()["gpu-1"] == "idle")
    time.sleep(2 * cluster.vars["cluster_pool_idle_time"])
    assert cluster.running(POOL) == ["gpu-1"]

    # The agent forgets the server, as when its memory is lost.
    forget = f"systemctl stop muster-agent; rm {KEPT}/agent/memory.json"
    cluster.on("control-0", f"{forget}; scontrol update SuspendExcNodes-=gpu-1")
    cluster.until(lambda: cluster.node_states()["gpu-1"] == "idle~")
    cluster.on("control-0", "systemctl start muster-agent")
    cluster.await_off(POOL)
    assert len(cluster.records("servers")) == 3


def test_a_node_joins_and_leaves_the_pool(cluster):
    cluster.compute["cpu-0"] = {"node_pool": True}
    cluster.pool["hosts"]["gpu-1"] = {"node_pool": False}
    cluster.up()
    cluster.await_off(["cpu-0", "gpu-0"])
    for host, partition in (("cpu-0", "cpu"), ("gpu-1", "gpu")):
        assert cluster.run_job(f"--nodelist={host} --partition={partition}", "printenv SLURMD_NODENAME") == host


def test_without_a_pool_control_loses_its_bundle_and_its_credential(cluster):
    # A server that control deletes meanwhile would make the plan stale.
    cluster.await_off(["cpu-0"])
    cluster.compute["cpu-0"] = {}
    del cluster.pool["hosts"]["gpu-0"]
    assert "credential" in cluster.provision().plan
    cluster.site()
    assert cluster.on("control-0", f"ls {KEPT}; ls /etc/systemd/system | grep muster-agent || true").split() == [
        "applied.json",
        "hardware.json",
        "nodes.json",
        "policy.json",
        "secrets.json",
        "slurm.json",
    ]
    assert not cluster.records("credentials")
    assert cluster.run_job("--nodelist=cpu-0", "echo ran") == "ran"
