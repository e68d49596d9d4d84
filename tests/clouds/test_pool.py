"""Control launches and deletes pool servers with its own identity. The tests go in order."""

import re

import pytest

from harness.machines import Killer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("within_the_rules")]

PLAIN, SPOT = POOL = ["gpu-0", "gpu-1"]
BOTH = "--partition=gpu --nodes=2"


@pytest.fixture(scope="module")
def site(cloud, tmp_path_factory):
    """Its one lasting node is control and login, so users have a shell beside control's identity."""
    cluster = cloud.cluster(tmp_path_factory.mktemp("environments"), compute=(), cluster_pool_orphan_time=10)
    cluster.add_pool(POOL)
    cluster.pool["hosts"] |= {PLAIN: {"node_flavor_fallbacks": [cloud.flavors[1]]}, SPOT: {"node_spot": True}}
    return cluster


@pytest.fixture
def cluster(cloud, site):
    """A test that fails must not hold up the next with its jobs."""
    yield site
    if cloud.servers():
        site.ssh("control-0", "sudo scancel --user=alice")


def on(host):
    return f"--partition=gpu --nodelist={host}"


def pool_servers(cloud):
    return {host: server for host, server in cloud.servers().items() if server["is_pool"]}


def await_off(cloud, cluster):
    cluster.until(lambda: not pool_servers(cloud) and not cloud.leftovers(), 180)
    cluster.until(lambda: {cluster.node_states()[host] for host in POOL} == {"idle~"})


def start_job(cluster, options):
    """It prints its nodes' names, and succeeds when `finish_job` is called."""
    job = cluster.start_batch(
        options, "srun printenv SLURMD_NODENAME; until rm go.$SLURM_JOB_ID; do sleep 1; done 2>&-"
    )
    cluster.until(lambda: queued(cluster, job, "State") == "RUNNING", 180)
    return job


def queued(cluster, job, field):
    return cluster.on("control-0", f"squeue --noheader --Format={field} --jobs={job}")


def gets_a_token(cloud, cluster, user):
    return cluster.ssh("control-0", f"sudo --user={user} sh", cloud.token_command).returncode == 0


def test_the_plan_shows_controls_credential_and_how_large_the_pool_can_grow(cloud, cluster):
    plan = cluster.provision().plan
    assert f"credential {cluster.name}-control will be created" in plan
    assert "can reach 4 CPUs" in plan
    assert cloud.has_powers() and list(cloud.servers()) == ["control-0"]
    cluster.site()


def test_a_job_wakes_two_nodes_which_no_plan_touches_and_which_go_again(cloud, cluster):
    level = len(cloud.resources())
    job = start_job(cluster, BOTH)
    servers = pool_servers(cloud)
    assert {host: it["flavor"] for host, it in servers.items()} == dict.fromkeys(POOL, cloud.flavors[0])
    run = cluster.provision()
    assert not run.changed, run.output
    assert pool_servers(cloud) == servers

    cluster.finish_job(job)
    assert sorted(cluster.output_of(job).split()) == POOL
    await_off(cloud, cluster)
    assert len(cloud.resources()) == level


def test_a_change_of_a_pools_settings_needs_a_plan_which_shows_it(cluster):
    cluster.pool["hosts"][SPOT] = {}
    try:
        assert f"node_pool on {SPOT}: " in cluster.site(ok=False).words
        assert re.search(rf'~ {SPOT} *= ".*node_spot.*" -> "[^;]*"', cluster.provision("--check").plan)
        assert f"{SPOT} changed; run without it" in cluster.provision("--check", f"--limit={SPOT}").plan
    finally:
        cluster.pool["hosts"][SPOT] = {"node_spot": True}


def test_status_shows_the_cluster_though_a_flavor_is_mistyped(cluster):
    if cluster.vars["cluster_provider"] == "azure":
        # Its provider plans with any name for a size.
        assert "control-0 running" in cluster.adhoc("status", node_flavor_name="no-such.flavor").words
        return
    words = cluster.adhoc("status", ok=False, node_flavor_name="no-such.flavor").words
    assert "The cloud was not asked" in words and "no-such.flavor" in words
    assert "control-0 unknown" in words and f"{PLAIN} off idle" in words


def test_a_wake_names_a_drained_node_and_outlasts_a_second_request_to_slurm(cloud, cluster):
    cluster.on("control-0", f"scontrol update NodeName={PLAIN} State=DRAIN Reason=dear")
    assert f"{PLAIN}: out of service for now (dear)" in cluster.adhoc("wake", f"--limit={PLAIN},{SPOT}").words
    cluster.until(lambda: SPOT in cloud.servers())
    # The node boots, and cannot register until the agent has configured it.
    agent = "systemctl kill --kill-whom=main muster-agent --signal"
    cluster.on("control-0", f"{agent}=STOP; sleep 10; scontrol update NodeName={SPOT} State=POWER_UP; {agent}=CONT")
    cluster.until(lambda: cluster.node_states()[SPOT] == "idle")
    assert f"{SPOT}: has yet to register" in cluster.agent_log() and "fatal" not in cluster.agent_log()
    assert cluster.run_job(on(SPOT), "echo ran") == "ran"
    assert f"{cloud.flavors[0]} (spot)" in cluster.adhoc("status").words


def test_plans_name_the_running_pool_node_that_new_user_data_or_a_new_flavor_retires(cloud, cluster):
    try:
        cluster.pool["hosts"][SPOT] = {"node_spot": True, "node_user_data": {"timezone": "UTC"}}
        plan = cluster.adhoc("rebuild_via_slurm", "--check").plan
        assert f"server {SPOT} will be destroyed (by control" in plan and "rebuilt" not in plan
        cluster.pool["hosts"][SPOT] = {"node_spot": True, "node_flavor_name": cloud.flavors[1]}
        cluster.provision()
        assert f"the servers of {SPOT}, which have another flavor" in cluster.site("--check").words
    finally:
        cluster.pool["hosts"][SPOT] = {"node_spot": True}
        cluster.provision()
        cluster.adhoc("wake", f"--limit={PLAIN},{SPOT}", wake_minutes=0)
        cluster.on("control-0", f"scontrol update NodeName={PLAIN} State=RESUME")
    cluster.site()
    await_off(cloud, cluster)


def test_only_root_gets_controls_token(cloud, cluster):
    assert gets_a_token(cloud, cluster, "root")
    assert not gets_a_token(cloud, cluster, "alice")


def test_only_root_gets_controls_token_after_a_restart(cloud, cluster):
    cluster.restart("control-0")
    assert gets_a_token(cloud, cluster, "root")
    assert not gets_a_token(cloud, cluster, "alice")


@pytest.mark.parametrize("notice", [3600, 0], ids=["on notice", "without notice"])
def test_an_evicted_nodes_job_runs_again_on_a_new_server(cloud, cluster, notice):
    job = start_job(cluster, on(SPOT))
    evicted = cloud.servers()[SPOT]["id"]
    cloud.evict(SPOT, after=notice)
    cluster.until(lambda: queued(cluster, job, "RestartCnt") == "1")
    cluster.until(lambda: queued(cluster, job, "State") == "RUNNING", 240)
    assert cloud.servers()[SPOT]["id"] != evicted
    cluster.finish_job(job)
    await_off(cloud, cluster)


def test_without_room_for_its_flavor_a_node_takes_a_fallback(cloud, cluster):
    cloud.no_room.add(cloud.flavors[0])
    job = start_job(cluster, on(PLAIN))
    assert cloud.servers()[PLAIN]["flavor"] == cloud.flavors[1]
    cluster.until(lambda: f"InstanceType={cloud.flavors[1]}" in cluster.as_alice(f"scontrol show node {PLAIN}"))
    cluster.finish_job(job)
    await_off(cloud, cluster)


def test_without_room_for_any_flavor_a_job_shows_why_and_runs_once_there_is(cloud, cluster):
    cloud.no_room.update(cloud.flavors)
    job = cluster.start_batch(on(PLAIN), "echo ran")
    cluster.until(lambda: f"no room for {cloud.flavors[0]} or its fallbacks" in cluster.reasons(), 180)
    cloud.no_room.clear()
    assert cluster.output_of(job, 240) == "ran"
    await_off(cloud, cluster)


def test_an_agent_that_is_killed_at_each_request_loses_no_job_and_leaves_no_server(cloud, cluster):
    level, killed = len(cloud.resources()), None
    killer = cloud.intercept = Killer(cluster, reads=True)
    # A kill changes what follows it, so only a life without one shows that no point is left.
    while killed != len(killer.points):
        killed = len(killer.points)
        assert killed < 100, killer.points
        assert cluster.output_of(cluster.start_batch(on(PLAIN), "echo ran"), 400) == "ran"
        await_off(cloud, cluster)
    assert len(killer.writes()) >= 2, killer.points
    assert len(cloud.resources()) == level


def test_without_a_pool_its_server_is_deleted_and_controls_credential_revoked(cloud, cluster):
    cluster.adhoc("wake", f"--limit={PLAIN}", wake_minutes=30)
    cluster.until(lambda: cluster.node_states()[PLAIN] == "idle", 180)
    control = cloud.servers()["control-0"]

    del cluster.inventory["compute"]["children"]["gpu"]
    asked = []
    cloud.intercept = lambda _, what: asked.append(what)
    plan = cluster.provision().plan
    assert f"credential {cluster.name}-control will be destroyed" in plan
    assert f"server {PLAIN} will be destroyed" in plan
    assert not cloud.has_powers() and cloud.servers() == {"control-0": control} and cloud.leftovers() == []
    cluster.site()
    # Until site.yml took it away, the agent went on asking for the list of servers, and was refused.
    assert [what for what in asked if what.is_write] == []
    cloud.violations.clear()
    assert not cluster.provision().changed
    assert cluster.run_job("", "echo ran") == "ran"


def test_a_running_cluster_gets_a_pool_without_a_restart_of_control(cloud, cluster):
    cluster.on("control-0", "touch /run/same-boot")
    cluster.inventory["compute"]["children"]["gpu"] = cluster.pool
    cluster.up()
    assert cluster.run_job(on(SPOT), "echo ran") == "ran"
    assert not gets_a_token(cloud, cluster, "alice")
    cluster.on("control-0", "test -e /run/same-boot")


def test_a_removal_while_a_pool_server_runs_leaves_nothing(cloud, cluster):
    cluster.submit(on(PLAIN))
    cluster.until(lambda: PLAIN in pool_servers(cloud))
    cluster.remove()
    assert (cloud.servers(), cloud.leftovers(), cloud.resources()) == ({}, [], [])
