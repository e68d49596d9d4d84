"""The doctor names the true cause of each kind of damage, blames no other node, and finds nothing once it is mended."""

import pytest

from harness import packages
from harness.cluster import Cluster, wait_for
from harness.damage import CHECKS, DRIFT, OTHERS, SCRATCH, await_service, hung_mount, inside

pytestmark = pytest.mark.slow
KINDS = DRIFT | OTHERS


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"health_checks": CHECKS, "slurm_config": {"HealthCheckInterval": 2}}
    with Cluster(tmp_path_factory.mktemp("environments"), **settings) as cluster:
        cluster.compute["cpu-0"] = SCRATCH
        yield cluster.up()


@pytest.fixture(autouse=True)
def is_well_afterwards(cluster):
    yield
    await_service(cluster)
    assert cluster.doctor() == [[], []]


def named(cluster, host, cause):
    """Returns the commands that are to mend it."""
    faults, _ = cluster.doctor(ok=False)
    causes = [it for it in faults if not it.startswith("->")]
    assert [it for it in causes if it.startswith(f"{host}: {cause}")], faults
    assert {it.partition(":")[0] for it in causes} == {host}, faults
    return [it.removeprefix("-> ") for it in faults if it not in causes]


@pytest.mark.parametrize("kind", KINDS)
def test_damage(cluster, kind):
    damage = KINDS[kind]
    cluster.on(damage.host, damage.harm)
    try:
        mends = named(cluster, damage.blamed or damage.host, damage.cause)
        assert damage.undo or mends == [f"site.yml --limit {damage.host}"]
    finally:
        cluster.on(damage.host, damage.undo or "true")
        if not damage.undo or "state volume" in kind:
            cluster.site("--limit", damage.host)


def test_a_hung_mount_hangs_neither_the_doctor_nor_the_health_check(cluster):
    with hung_mount(cluster, "cpu-0", "/mnt/scratch"):
        named(cluster, "cpu-0", "/mnt/scratch hangs")
        cluster.until(lambda: cluster.reasons() == "cpu-0 /mnt/scratch hangs [muster: health]")


@pytest.mark.parametrize("host", ["cpu-1", "login-0"])
def test_a_node_without_sshd(cluster, host):
    init = cluster.init_of(host)
    cluster.on(host, "systemctl stop ssh")
    try:
        # Ansible's shared connection would outlive the daemon.
        inside(init, "pkill sshd || true")
        named(cluster, host, "it does not answer ssh")
    finally:
        inside(init, "systemctl start ssh")


@pytest.mark.parametrize("host", ["cpu-1", "control-0"])
def test_a_server_that_is_stopped(cluster, host):
    cluster.power_off(host)
    try:
        assert named(cluster, host, "it is stopped") == ["provision.yml starts it"]
    finally:
        cluster.provision()


def test_a_clock_that_is_off(cluster):
    packages.install(cluster, "cpu-1", ["libfaketime"])
    cluster.on("cpu-1", "echo +90 >/etc/faketimerc; ls /usr/lib/*/faketime/libfaketime.so.1 >/etc/ld.so.preload")
    try:
        assert "chronyc makestep" in str(named(cluster, "cpu-1", "its clock is "))
    finally:
        cluster.on("cpu-1", "rm /etc/ld.so.preload")


def test_an_admins_drain_and_waiting_jobs_are_notes(cluster):
    cluster.adhoc("drain", "--limit", "cpu-1", drain_reason="a new fan")
    held, waiting = cluster.submit("--hold"), cluster.submit("--nodelist=cpu-1")
    wait_for(lambda: "None" not in cluster.as_alice("squeue --format=%r"))
    faults, notes = cluster.doctor()
    assert not faults and {
        "cpu-1: an admin has drained it: a new fan",
        f"control-0: 1 job waits ({held}), since they are held",
        f"control-0: 1 job waits ({waiting}), since their nodes are drained, down or reserved",
    } < set(notes)
    cluster.as_alice(f"scancel {held} {waiting}")
    cluster.adhoc("resume")
