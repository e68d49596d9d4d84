"""A state volume that fills up."""

import pytest

from harness.cluster import Cluster, wait_for

pytestmark = pytest.mark.slow

STATE = "/var/lib/state"
# The second takes what is left once the first no longer fits.
FILL = f"""
fallocate --length=$(($(df --output=avail --block-size=1 {STATE} | tail -1) - 1000000)) $(mktemp {STATE}/junk.XXX)
cat /dev/zero >$(mktemp {STATE}/junk.XXX) || true
"""


@pytest.fixture(scope="module", autouse=True)
def logs(single: Cluster) -> None:
    single.join("logs", "control")
    single.site()


def has_reserve(cluster: Cluster) -> bool:
    return cluster.ssh("control-0", f"test -s {STATE}/reserve").returncode == 0


def stores_logs(cluster: Cluster) -> bool:
    return cluster.ssh("control-0", "logger hello; systemctl is-active rsyslog").returncode == 0


def test_the_reserve_keeps_slurm_working_and_logs_cannot_take_it(single: Cluster) -> None:
    assert has_reserve(single) and stores_logs(single)
    single.on("control-0", FILL)
    wait_for(lambda: not has_reserve(single))
    assert single.run_job("", "echo ran") == "ran"
    for run in (single.site(ok=False), single.adhoc("status", ok=False)):
        assert "control-0 is nearly full" in run.words and "state_volume_size" in run.words
    assert not stores_logs(single)
    assert "is nearly full" in single.adhoc("restart_slurm").words


def test_a_full_volume_stops_no_daemon_and_can_be_backed_up(single: Cluster) -> None:
    def daemons() -> str:
        return single.on("control-0", "systemctl show --property=InvocationID,ActiveState slurmdbd slurmctld")

    before = daemons()
    single.on("control-0", FILL)
    for name in ("status", "restart_slurm", "update_packages"):
        assert "control-0 is full" in single.adhoc(name, ok=False).words
    assert daemons() == before
    backup = single.folder / "full.age"
    single.adhoc("backup", backup_file=str(backup), backup_passphrase="a long enough passphrase")
    assert backup.stat().st_size > 5000


def test_a_larger_volume_ends_it(single: Cluster) -> None:
    single.vars["state_volume_size"] = 2
    single.up()
    assert has_reserve(single)
    # The service that keeps the reserve does not wait for rsyslog to start.
    wait_for(lambda: stores_logs(single), 20)
    assert single.run_job("", "echo ran") == "ran"
    single.adhoc("status")
    assert not single.site().changed


def test_status_names_full_homes(single: Cluster) -> None:
    single.on("control-0", FILL.replace(STATE, "/home"))
    assert "/exports/home is full" in single.adhoc("status").words
    single.on("control-0", "rm /home/junk.*")
