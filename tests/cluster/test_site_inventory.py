"""An inventory with the shapes that real sites' have. `MUSTER_SITE_VARIABLES` names other files of variables."""

import os
from pathlib import Path

import pytest
import yaml

from harness.cluster import Cluster

HOSTS = ["cpu-0", "cpu-1", "login-0", "control-0"]
OWN = [Path(__file__).with_name("inventories") / f"site_{part}.yml" for part in ("users", "slurm")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments")) as cluster:
        (alice,) = cluster.vars["basic_users_users"]
        for path in os.environ.get("MUSTER_SITE_VARIABLES", "").split() or OWN:
            cluster.vars |= yaml.safe_load(Path(path).read_text())
        cluster.vars |= {
            "listed": cluster.vars["basic_users_users"],
            "added": [alice, alice | {"name": "J.Doe", "uid": 2002}],
            "basic_users_users": "{{ listed + added }}",
        }
        yield cluster.up()


def test_any_user_runs_a_job_under_the_sites_settings(cluster):
    assert ["heard from 2" in line for line in cluster.run_mpi_job()] == [True, True]
    assert cluster.ssh("J.Doe@login-0", "srun printenv SLURM_JOB_ACCOUNT").stdout == "users\n"
    shown = " ".join(cluster.on("control-0", "scontrol show config").split())
    assert "PropagateResourceLimits = NONE" in shown and "enable_configless" in shown
    assert "Running as primary" in cluster.on("control-0", f"cat {cluster.vars['slurm_config']['SlurmctldLogFile']}")


def test_every_daemon_survives_a_restart_and_a_reboot_and_a_second_run_changes_nothing(cluster):
    cluster.adhoc("restart_slurm")
    assert not cluster.site().changed
    # As in a power cut, the controller does not see the others go.
    cluster.on("control-0", "systemctl stop slurmctld")
    cluster.restart("cpu-0", "cpu-1", "login-0")
    cluster.restart("control-0")
    for host in HOSTS:
        cluster.until(
            lambda host=host: cluster.ssh(host, "systemctl is-system-running --wait && sinfo").returncode == 0
        )
    cluster.until(lambda: set(cluster.node_states().values()) == {"idle"})
    assert ["heard from 2" in line for line in cluster.run_mpi_job()] == [True, True]
    assert not cluster.site().changed


def test_a_node_that_the_sites_policy_keeps_down_after_a_reboot_returns_with_a_run(cluster):
    cluster.restart("cpu-0")
    cluster.until(lambda: cluster.reasons() == "cpu-0 Node unexpectedly rebooted")
    cluster.site("--tags=slurm")
    assert cluster.node_states()["cpu-0"] == "idle"
