"""`cluster_scheduler: none`. The tests go in order."""

import json
from urllib.parse import urlencode

import pytest

from harness.cluster import Cluster, wait_for

pytestmark = pytest.mark.slow
HOSTS = ["control-0", "login-0", "cpu-0"]
FETCH = "python3 -c 'import sys, urllib.request; print(urllib.request.urlopen(sys.stdin.read()).read().decode())'"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"cluster_scheduler": "none", "monitoring_alert_delay": 4}
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"], **settings) as cluster:
        cluster.join("monitoring", "control")
        yield cluster.up()


def daemons(cluster):
    return {it for host in HOSTS for it in cluster.on(host, "pgrep -l '^slurm|sackd' | cut -d' ' -f2").split()}


def measured(cluster, expression):
    url = f"http://127.0.0.1:9090/hub/monitoring/prometheus/api/v1/query?{urlencode({'query': expression})}"
    return json.loads(cluster.on("control-0", FETCH, url))["data"]["result"]


def test_users_have_their_homes_and_all_nodes_by_name(cluster):
    assert cluster.as_alice("echo shared >note; ssh cpu-0 cat note") == "shared"
    assert daemons(cluster) == set() and cluster.on("control-0", "pgrep mariadb || true") == ""
    again = cluster.site()
    assert not again.changed and "warning" not in again.output.lower(), again.output


def test_it_is_watched_and_nothing_is_missed(cluster):
    wait_for(lambda: len(measured(cluster, "node_boot_time_seconds")) == 3)
    wait_for(lambda: measured(cluster, "muster_metrics_time_seconds") and not measured(cluster, "ALERTS"))
    assert cluster.doctor()[0] == []
    assert "warning" not in cluster.adhoc("status").output.lower()


def test_it_is_rebooted_rebuilt_and_backed_up(cluster):
    cluster.adhoc("reboot")
    cluster.rebuild("--limit=cpu-0")
    assert cluster.as_alice("ssh cpu-0 cat note") == "shared"
    backup = {"backup_passphrase": "correct horse battery staple", "backup_file": str(cluster.folder / "backup")}
    cluster.adhoc("backup", **backup)
    cluster.adhoc("restore", **backup)
    assert cluster.as_alice("ssh cpu-0 cat note") == "shared"


def test_what_needs_slurm_is_refused_by_name(cluster):
    for playbook in ("drain", "usage", "restart_slurm", "rebuild_via_slurm", "hpctests"):
        assert "cluster_scheduler" in cluster.adhoc(playbook, "--limit=cpu-0", ok=False, drain_reason="test").words
    assert "it needs Slurm" in cluster.provision(ok=False, cluster_repair="reboot").words


def test_slurm_is_switched_on_and_off_again(cluster):
    cluster.site(cluster_scheduler="slurm")
    job = cluster.start_job("")
    assert f"job {job}" in cluster.site(ok=False).words
    cluster.finish_job(job)
    cluster.site()
    assert daemons(cluster) == set()
    assert cluster.as_alice("ssh cpu-0 cat note") == "shared"
    assert not cluster.site().changed
