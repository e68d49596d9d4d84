"""One run at a time changes a cluster."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from cluster.test_asking import answer, outcome

from harness.cluster import Cluster, kill_tree, wait_for
from harness.site_runs import changing_nothing, edits_undone, history, play, site_in_terminal

HOSTS = ["control-0", "login-0", "cpu-0"]
LEASE = "/run/muster-lease"
REFUSAL = "Another run is changing the cluster"
# Only a run that is given a `gate` waits.
WAIT_AT_THE_GATE = {
    "shell": "touch {{ gate }}/reached; until [ -e {{ gate }}/open ]; do sleep 0.1; done",
    "when": "gate is defined",
    "become": False,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"], basic_users_guest_count=1) as cluster:
        yield cluster.up()


@pytest.fixture
def cluster(built: Cluster) -> Iterator[Cluster]:
    with edits_undone(built):
        yield built


@contextlib.contextmanager
def held_run(cluster: Cluster, gate: Path, hook: str = "pre") -> Iterator[subprocess.Popen[str]]:
    """A run of alice's that waits in a hook until the block ends, or `gate` has the file `open`."""
    cluster.hook(hook, play("localhost", WAIT_AT_THE_GATE))
    command = cluster.command("site.yml", cluster_auto_approve=True, gate=str(gate))
    run = cluster.start(["env", "USER=alice", *command])
    try:
        wait_for(lambda: (gate / "reached").exists() or run.poll() is not None)
        assert run.poll() is None, run.communicate()[0]
        yield run
    finally:
        (gate / "open").touch()
        run.wait(timeout=300)


def is_leased(cluster: Cluster) -> bool:
    return cluster.ssh("control-0", f"sudo flock --nonblock --shared {LEASE} true").returncode != 0


def generation_of(cluster: Cluster, host: str) -> int:
    return json.loads(cluster.on(host, "cat /etc/muster/generation"))["generation"]


def test_two_runs_at_once_cannot_give_one_uid_to_two_users(cluster: Cluster, tmp_path: Path) -> None:
    users = cluster.vars["basic_users_users"]
    theirs = [*users, {"name": "dave", "uid": 2003}]
    users.append({"name": "carol", "uid": 2003})
    with held_run(cluster, tmp_path) as first, changing_nothing(cluster):
        words = cluster.site(ok=False, basic_users_users=theirs).words
        assert f"{REFUSAL} (alice on " in words and str(cluster.folder) in words
    assert first.returncode == 0, first.communicate()[0]
    assert not is_leased(cluster)

    assert "2003" in cluster.site(ok=False, basic_users_users=theirs).words
    assert [cluster.on(host, "id --name --user 2003") for host in HOSTS] == ["carol"] * 3
    users[-1]["state"] = "absent"
    cluster.site()


def test_while_a_run_holds_the_lease_others_may_only_read(cluster: Cluster, tmp_path: Path) -> None:
    with held_run(cluster, tmp_path, hook="post") as first, changing_nothing(cluster):
        assert f"Warning: {REFUSAL} (alice on " in cluster.site("--check").plan
        assert "cpu-0" in cluster.adhoc("status").words
        role = {"import_role": {"name": "muster.hpc.chrony"}, "vars": {"chrony_servers": ["127.0.0.1"]}}
        assert f"{REFUSAL} (alice on " in cluster.tasks("control", role, ok=False).words
        assert f"{REFUSAL} (alice on " in cluster.adhoc("restart_slurm", ok=False).words

        resources = cluster.resources()
        cluster.compute["cpu-1"] = {}
        assert "will be created" in cluster.provision("--check").plan
        assert f"{REFUSAL} (alice on " in cluster.provision(ok=False).words
        assert cluster.resources() == resources
        del cluster.compute["cpu-1"]
        cluster.save()
    assert first.returncode == 0, first.communicate()[0]


@pytest.mark.parametrize("kill", [kill_tree, lambda pid: os.kill(pid, signal.SIGKILL)], ids=["whole", "only its top"])
def test_a_killed_run_frees_the_lease_within_seconds(
    cluster: Cluster, tmp_path: Path, kill: Callable[[int], None]
) -> None:
    with held_run(cluster, tmp_path) as run:
        assert is_leased(cluster)
        workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        kill(run.pid)
        run.wait()
        try:
            wait_for(lambda: not is_leased(cluster), seconds=10)
        finally:
            for worker in workers:
                kill_tree(worker)
    cluster.site()
    assert history(cluster)[0]["succeeded"]


def test_a_plan_that_goes_stale_at_its_prompt_is_refused(cluster: Cluster) -> None:
    terminal = site_in_terminal(cluster, basic_users_guest_count=0)
    terminal.expect_exact("Only 'yes' is accepted:")
    assert cluster.site(basic_users_guest_count=2).changed
    with changing_nothing(cluster):
        answer(terminal, "yes\r")
        status, words = outcome(terminal)
    assert status != 0 and "Another run has changed the cluster since this plan was made" in words
    assert list(cluster.guests()) == ["guest001", "guest002"] and not is_leased(cluster)
    cluster.site()


def test_a_node_refuses_a_run_that_a_later_one_has_overtaken(cluster: Cluster, tmp_path: Path) -> None:
    cluster.vars["site_services"] = [{"name": "note", "files": [{"path": "/etc/note", "content": "late"}]}]
    with held_run(cluster, tmp_path) as run:
        later = generation_of(cluster, "control-0") + 1
        cluster.tasks("cpu-0", {"muster.hpc.node_converge": {"generation": later}})
    words = " ".join(run.communicate()[0].split())
    assert run.returncode != 0 and f"cpu-0: This node has had generation {later} of the configuration" in words
    assert cluster.ssh("cpu-0", "test -e /etc/note").returncode != 0

    cluster.site()
    assert cluster.on("cpu-0", "cat /etc/note") == "late" and generation_of(cluster, "cpu-0") > later


def test_an_ordinary_user_cannot_take_the_lease(cluster: Cluster) -> None:
    def as_alice(script: str) -> str:
        return cluster.on("control-0", f"runuser -u alice -- sh -c '{script}' 2>&1 || true")

    assert "Permission denied" in as_alice(f"flock --nonblock {LEASE} true")
    # As after a reboot.
    cluster.on("control-0", f"rm {LEASE}")
    assert "Permission denied" in as_alice(f"flock --nonblock {LEASE} true")


@pytest.mark.slow
def test_a_pool_node_that_is_launched_during_a_run_waits_for_it(cluster: Cluster, tmp_path: Path) -> None:
    cluster.add_pool(["gpu-0"])
    cluster.up()
    cluster.vars["basic_users_users"].append({"name": "erin", "uid": 2005})
    with held_run(cluster, tmp_path) as run:
        job = cluster.start_batch("--partition=gpu", "id -u erin")
        cluster.until(lambda: cluster.running(["gpu-0"]))
        # Several times what a launch takes.
        time.sleep(20)
        assert cluster.on("control-0", f"squeue --noheader --format=%T --jobs={job}") == "CONFIGURING"
    assert run.returncode == 0, run.communicate()[0]
    assert cluster.output_of(job) == "2005"
    cluster.await_off(["gpu-0"])
