"""A site's own machines, with a pool on OpenStack for what they cannot take. The tests go in order."""

import re

import pytest

from harness.cloud_cluster import new_network
from harness.own_machines import OwnCluster

pytestmark = pytest.mark.slow
POOL = ["cloud-0"]


@pytest.fixture(scope="module")
def site(cloud, tmp_path_factory):
    project = cloud.new_project()
    try:
        site = OwnCluster(tmp_path_factory.mktemp("environments"), project, ["head", "node1"]).learn_keys()
        site.provider = "openstack"
        site.vars |= {"cluster_cloud": "test", "cluster_network_name": "campus", "cluster_ssh_keys": [site.public_key]}
        site.vars |= {"node_image_name": "debian-13", "node_flavor_name": "small", "node_existing": True}
        site.vars |= {"cluster_ssh_private_key_file": "key", "cluster_pool_idle_time": 20, "cluster_pool_retry_time": 5}
        site.vars["slurm_config"] = {"AuthInfo": "cred_expire=8", "SchedulerParameters": "sched_interval=2"}
        site.host_vars["head"] = {"node_volumes": [{"label": "home", "device": site.add_disk("head")}]}
        site.host_vars["cloud-0"] = {"node_existing": False, "node_pool": True}
        site.compute += POOL
        yield site
    finally:
        project.purge()


def credentials(project):
    path = f"/users/{project.user_id}/application_credentials"
    return project.call("identity", "GET", path)["application_credentials"]


def test_networks_that_do_not_route_to_each_other_are_named(site):
    words = site.provision(ok=False, cluster_network_name=None).words
    assert "the existing machines have no route to a network that Muster makes" in words
    new_network(site.project, "island", "10.77.0.0/24")
    assert "warning" not in site.provision(cluster_network_name="island").output.lower()
    assert "it has no route to cloud-0 at 10.77.0." in site.site(ok=False, cluster_network_name="island").words


def test_one_mpi_job_spans_an_own_machine_and_a_pool_node(site):
    site.up()
    rules = site.owned("security_groups")["group:secgroup-cluster"]["security_group_rules"]
    assert any(it["remote_ip_prefix"] and it["remote_ip_prefix"].startswith("198.51.100.") for it in rules)
    assert sorted(re.search(r"on ([\w-]+)", it)[1] for it in site.run_mpi_job()) == ["cloud-0", "node1"]
    assert site.run_job("--nodelist=cloud-0", "muster homes; pwd") == "/cluster/home\n/cluster/home/alice"


def test_the_own_machine_is_chosen_first_even_while_the_pool_node_is_up(site):
    site.run_job("--nodelist=cloud-0", "true")
    assert site.as_alice("srun hostname --short") == "node1"
    site.await_off(POOL)
    assert not site.provision().changed and not site.site().changed
    assert site.doctor()[0] == []


def test_a_pool_node_that_cannot_reach_control_says_so_and_takes_no_job(site):
    wall = "table ip wall { chain in { type filter hook input priority -10; tcp dport 6818 drop; }; }"
    site.on("head", "nft --file -", wall)
    job = site.start_batch("--nodelist=cloud-0", "echo through")
    site.until(lambda: "head does not answer it" in site.agent_log(), 150)
    site.on("head", "nft delete table ip wall")
    assert site.output_of(job) == "through"


def test_a_lasting_node_in_the_cloud_is_reached_through_control(site):
    site.compute.append("fixed-0")
    site.host_vars["fixed-0"] = {"node_existing": False}
    assert site.up().run_job("--nodelist=fixed-0", "hostname --short") == "fixed-0"
    assert "never reimages" in site.rebuild(ok=False).words
    site.host_vars["fixed-0"] = {"ansible_host": "198.51.100.251"}
    assert "Muster has made a server for this host" in site.provision(ok=False).words
    site.host_vars["fixed-0"] = {"node_existing": False}


def test_removing_the_cloud_side_leaves_the_machines(site):
    assert len(credentials(site.project)) == 1
    site.provision(cluster_state="absent")
    assert sorted(it["name"] for it in site.project.list("servers")) == ["head", "node1"]
    assert (credentials(site.project), site.owned("ports")) == ([], {})
    site.adhoc("release", cluster_state="absent")
    assert site.on("head", "pgrep -l 'slurm|muster' || true") == ""
