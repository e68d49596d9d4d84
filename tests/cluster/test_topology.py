"""Slurm keeps a job's nodes close. The tests go in order."""

import pytest

from harness.cluster import Cluster

pytestmark = pytest.mark.slow
RACKS = {"cpu-0": "hall1/rack1", "cpu-1": "hall1/rack2", "cpu-2": "hall1/rack1"}
FILE = "/etc/slurm/topology.conf"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), [*RACKS, "cpu-3"]) as cluster:
        yield cluster.up()


def nodes_for(cluster, count):
    return cluster.as_alice(f"srun --nodes={count} printenv SLURM_JOB_NODELIST").split()[0]


def test_a_switch_with_a_bad_name_is_refused(cluster):
    assert "give the switches from the top down" in cluster.site(ok=False, node_switch="hall 1//rack,2").words


def test_a_job_gets_one_rack_and_a_large_one_spans_all(cluster):
    assert nodes_for(cluster, 2) == "cpu-[0-1]"
    job = cluster.start_job("--nodelist=cpu-3")
    for host, rack in RACKS.items():
        cluster.compute[host]["node_switch"] = rack
    cluster.site()
    cluster.finish_job(job)
    assert (nodes_for(cluster, 2), nodes_for(cluster, 4)) == ("cpu-[0,2]", "cpu-[0-3]")
    cluster.restart("control-0", "cpu-2")
    cluster.until(lambda: set(cluster.ssh("control-0", "sinfo --noheader --format=%T").stdout.split()) == {"idle"})
    assert nodes_for(cluster, 2) == "cpu-[0,2]"
    assert not cluster.site().changed


def test_another_plugin_switches_it_off(cluster):
    cluster.site(slurm_config={"TopologyPlugin": "topology/default"})
    cluster.on("control-0", f"test ! -e {FILE}")
    assert nodes_for(cluster, 2) == "cpu-[0-1]"


def test_a_sites_own_file_stays(cluster):
    own = (
        "SwitchName=a Nodes=cpu-[0,3]\nSwitchName=b Nodes=cpu-1\nSwitchName=c Nodes=cpu-2\nSwitchName=t Switches=a,b,c"
    )
    cluster.on("control-0", f"cat >{FILE}", own)
    cluster.site(slurm_config={"TopologyPlugin": "topology/tree"})
    assert (cluster.on("control-0", f"cat {FILE}"), nodes_for(cluster, 2)) == (own, "cpu-[0,3]")
