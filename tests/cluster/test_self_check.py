"""Between runs: a node's check for drift, catching up, and taking nodes out of service. The tests go in order."""

import json
import tarfile

import pytest

from harness.cluster import GATE, Cluster, wait_for

BOB = {"name": "bob", "uid": 2002}
HEALTH = "/etc/muster/health.json"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    checks = [{"name": "licence server", "command": "! cat /run/fault 2>/dev/null"}]
    settings = {"health_checks": checks, "slurm_config": {"HealthCheckInterval": 2}}
    with Cluster(tmp_path_factory.mktemp("environments"), **settings) as cluster:
        cluster.compute["cpu-1"] = {"cluster_drift": "mend"}
        cluster.vars["basic_users_users"].append(cluster.vars["basic_users_users"][0] | BOB)
        yield cluster.up()


def reported(cluster):
    return json.loads(cluster.on("control-0", "muster alerts"))["drift"]


@pytest.mark.leads_up
def test_drift_is_reported_or_mended_and_the_doctor_names_it(cluster):
    assert cluster.doctor() == [[], []]
    assert cluster.on("cpu-0", "stat --format='%a %U' /etc/muster/manifest.json") == "600 root"
    for host in cluster.compute:
        cluster.on(host, f"chmod 600 {HEALTH}; systemctl stop slurmd; muster drift check")
    how = f"{HEALTH} is changed or missing; slurmd does not run"
    assert reported(cluster) == {"cpu-0": how}
    assert cluster.on("cpu-1", f"stat --format=%a {HEALTH}; systemctl is-active slurmd") == "644\nactive"
    assert f"drift: {how}" in cluster.adhoc("status").words
    faults, _ = cluster.doctor(ok=False, doctor_bundle="report.tar.gz")
    assert faults == [*(f"cpu-0: {it}" for it in how.split("; ")), "-> site.yml --limit cpu-0"]
    cluster.site("--limit", "cpu-0")
    assert reported(cluster) == {}

    with tarfile.open(cluster.folder / "report.tar.gz") as bundle:
        texts = {it.name: bundle.extractfile(it).read().decode() for it in bundle}
    assert "slurmd does not run" in texts["findings.txt"] and "ClusterName" in texts["control-0/slurm.conf"]
    secrets = json.loads(cluster.on("control-0", "cat /var/lib/state/muster/secrets.json"))
    assert not [it for it in (secrets["munge_key"], *secrets["passwords"].values()) if it in str(texts)]


@pytest.mark.leads_up
def test_a_drain_has_a_plan_and_outlasts_a_run_and_only_a_healthy_node_returns(cluster):
    job = cluster.start_job("--nodelist=cpu-0")
    assert "say why" in cluster.adhoc("drain", "--limit", "cpu-0", ok=False).words
    asked = cluster.adhoc("drain", "--limit", "cpu-0", ok=False, drain_reason="a fan", cluster_auto_approve=False)
    assert "~ drain cpu-0: a fan" in asked.output and f"job {job} of alice" in asked.output and not cluster.reasons()
    cluster.adhoc("drain", "--limit", "cpu-0", drain_reason="$(a) 'fan';\n now")
    cluster.site()
    assert cluster.reasons() == "cpu-0 $(a) 'fan'; now"
    cluster.finish_job(job)
    cluster.on("cpu-0", "echo away >/run/fault")
    assert "cpu-0: licence server: away" in cluster.adhoc("resume", ok=False).words
    cluster.on("cpu-0", "rm /run/fault")
    assert cluster.adhoc("resume").changed and not cluster.reasons()


@pytest.mark.slow
def test_a_sites_check_drains_a_node_until_it_passes(cluster):
    cluster.on("cpu-0", "echo 'no \"answer\"' >/run/fault")
    cluster.until(lambda: cluster.reasons() == "cpu-0 licence server: no 'answer' [muster: health]")
    cluster.on("cpu-0", "rm /run/fault")
    cluster.until(lambda: not cluster.reasons())


@pytest.mark.slow
def test_the_timer_mends_but_not_on_a_paused_node(cluster):
    cluster.compute["cpu-1"]["cluster_drift_interval"] = 5
    cluster.site()
    cluster.on("cpu-1", "userdel bob")
    wait_for(lambda: "Mended: add user bob" in cluster.on("cpu-1", "journalctl --identifier=muster-drift"))
    cluster.on("cpu-1", "muster drift pause; userdel bob; sleep 11; ! id bob")
    assert cluster.doctor(ok=False)[1][0] == "cpu-1: its checks for drift are paused"
    cluster.on("cpu-1", "muster drift resume; id bob")


@pytest.mark.slow
def test_mending_ends_no_job(cluster):
    job = cluster.start_job("--nodelist=cpu-1")
    cluster.on("cpu-1", "muster drift pause; mount --options remount,bind,nosuid,noexec /home")
    cluster.on("cpu-1", "sed --in-place '/ \\/home /s/x-muster/noexec,x-muster/' /etc/fstab; muster drift resume")
    cluster.finish_job(job)
    wait_for(lambda: not reported(cluster) and "noexec" not in cluster.on("cpu-1", "grep /home /etc/fstab"))


@pytest.mark.slow
@pytest.mark.parametrize("host", ["cpu-0", "login-1"])
def test_a_node_that_missed_a_run_catches_up_before_it_admits_anybody(cluster, host):
    if host == "login-1":
        cluster.inventory["login"]["hosts"][host] = {}
        cluster.provision()
    users = cluster.vars["basic_users_users"]
    users[1:] = [users[0] | BOB]
    cluster.site()
    job = cluster.start_batch("--hold --nodelist=cpu-0", "getent passwd carol")
    cluster.power_off(host)
    # Off the list, bob is locked.
    users[1:] = [{"name": "carol", "uid": 2003}]
    assert "it catches up from control when it returns" in cluster.site(ok=False).words
    cluster.as_alice(f"scontrol release {job}")

    cluster.on("control-0", "systemctl stop muster-nodes.socket")
    cluster.provision()
    wait_for(lambda: cluster.ssh(host, f"test -e {GATE}").returncode == 0)
    assert cluster.ssh(f"bob@{host}", "true").returncode and cluster.ssh(f"alice@{host}", "true").returncode
    assert cluster.ssh(host, "pgrep --exact slurmd").returncode
    cluster.on("control-0", "systemctl start muster-nodes.socket")
    assert cluster.output_of(job).startswith("carol:")
    wait_for(lambda: cluster.ssh(host, f"test -e {GATE}").returncode == 1)
    assert cluster.ssh(f"bob@{host}", "true").returncode
    assert host == "cpu-0" or cluster.ssh(f"alice@{host}", "true").returncode == 0
    cluster.until(lambda: not cluster.reasons())
    assert not cluster.site().changed


@pytest.mark.slow
def test_a_reboot_waits_for_jobs_says_why_and_applies_no_edit(cluster):
    job = cluster.start_job("--nodelist=cpu-0")
    cluster.vars["basic_users_users"].append({"name": "dave", "uid": 2004})
    for host in ("cpu-0", "control-0"):
        cluster.on(host, "touch /run/old-boot")
    command = cluster.command(
        "adhoc/reboot.yml", "--limit", "cpu-0", reboot_reason="a kernel", cluster_auto_approve=True
    )
    run = cluster.start(command)
    cluster.until(lambda: cluster.reasons() == "cpu-0 a kernel [muster: this node is changing]")
    cluster.finish_job(job)
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0 and f"job {job} of alice" in output, output
    assert set(cluster.node_states().values()) == {"idle"}
    cluster.on("cpu-0", "test ! -e /run/old-boot; ! id dave")

    cluster.on("cpu-1", "echo 'f /run/fault - - - - gone' >/etc/tmpfiles.d/fault.conf")
    assert "cpu-1: licence server: gone" in cluster.adhoc("reboot", ok=False).words
    cluster.on("control-0", "test ! -e /run/old-boot")
    assert cluster.reasons() == "cpu-1 licence server: gone [muster: health]"
    cluster.on("cpu-1", "rm /run/fault /etc/tmpfiles.d/fault.conf")
    assert cluster.run_job("--nodes=2", "echo ran") == "ran"
