"""Nothing changes unseen."""

import pexpect
import pytest

from harness.cluster import ENVIRONMENT
from harness.site_runs import answer


def in_terminal(cluster, environment=None, **variables):
    program, *arguments = cluster.command("provision.yml", **variables)
    return pexpect.spawn(program, arguments, env={**ENVIRONMENT, **(environment or {})}, timeout=400, encoding="utf-8")


def outcome(terminal):
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus, " ".join(terminal.before.split())


@pytest.fixture
def small(new_cluster):
    return new_cluster(compute=())


def test_yes_applies_the_plan_with_live_progress(small):
    terminal = in_terminal(small)
    terminal.expect_exact("Only 'yes' is accepted:")
    assert "will be created" in terminal.before
    assert small.records("networks") == []
    answer(terminal, "yes\r")
    status, words = outcome(terminal)
    assert status == 0
    assert "server control-0: created after" in words
    assert len(small.records("servers")) == 1


@pytest.mark.parametrize("typed", ["y\r", "\r", "\x03"])
def test_anything_else_is_a_failed_run(small, typed):
    terminal = in_terminal(small)
    terminal.expect_exact("Only 'yes' is accepted:")
    answer(terminal, typed)
    assert outcome(terminal)[0] != 0
    assert small.records("networks") == []


def test_with_nobody_to_ask_it_fails_at_once_and_says_so(small):
    assert "there is no terminal" in small.provision(ok=False, cluster_auto_approve=False).words
    status, words = outcome(in_terminal(small, {"AWX_ISOLATED_DATA_DIR": "/runner", "ANSIBLE_NOCOLOR": "1"}))
    assert status != 0
    assert "this is ansible-runner" in words and "cluster_auto_approve" in words
    assert small.records("networks") == []


def test_check_stops_after_the_plan(small):
    run = small.provision("--check")
    assert run.changed and "will be created" in run.plan
    assert small.records("networks") == []
    assert sorted(path.name for path in small.folder.rglob("*")) == ["cluster.yml", "inventory", "key", "key.pub"]


def test_a_plan_that_has_gone_stale_is_refused(small):
    terminal = in_terminal(small)
    terminal.expect_exact("Only 'yes' is accepted:")
    small.provision()
    answer(terminal, "yes\r")
    status, words = outcome(terminal)
    assert status != 0 and "The cluster changed after this plan was made" in words
    assert len(small.records("servers")) == 1


def test_a_protected_cluster_is_removed_only_by_typing_its_name(small):
    small.provision()
    removal = {"cluster_protected": True, "cluster_state": "absent", "cluster_auto_approve": True}
    for typed, left in (("yes", 1), (small.name, 0)):
        terminal = in_terminal(small, **removal)
        terminal.expect_exact("Type the cluster's name")
        answer(terminal, f"{typed}\r")
        assert (outcome(terminal)[0] == 0) == (left == 0)
        assert len(small.records("servers")) == left
