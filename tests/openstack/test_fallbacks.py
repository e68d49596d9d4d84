"""`node_flavor_fallbacks`, with a flavor for which Nova's real scheduler finds no hypervisor."""

import secrets

import pytest

from harness.cloud_cluster import CloudCluster


@pytest.fixture
def sold_out(cloud):
    flavor = {"name": f"sold-out-{secrets.token_hex(3)}", "vcpus": 4, "ram": 4096, "disk": 1}
    made = cloud.admin.call("compute", "POST", "/flavors", {"flavor": flavor})["flavor"]["id"]
    cloud.admin.call("compute", "POST", f"/flavors/{made}/os-extra_specs", {"extra_specs": {"resources:FPGA": "1"}})
    yield flavor["name"]
    cloud.admin.call("compute", "DELETE", f"/flavors/{made}")


def test_a_lasting_node_keeps_the_fallback_that_it_got(cluster, sold_out):
    cluster.compute["cpu-0"] = {"node_flavor_name": sold_out, "node_flavor_fallbacks": ["medum"]}
    assert "node_flavor_fallbacks on cpu-0" in cluster.provision(ok=False).words
    cluster.compute["cpu-0"]["node_flavor_fallbacks"] = [sold_out, "medium", "small"]
    assert f"no room for {sold_out}; trying medium" in cluster.converge().words
    assert cluster.server("cpu-0")["flavor"]["original_name"] == "medium"


@pytest.mark.slow
def test_slurm_counts_on_the_least_and_learns_what_a_pool_node_got(project, tmp_path, sold_out):
    cluster = CloudCluster(tmp_path, project, compute=(), node_image_name="debian-13")
    cluster.add_pool(["gpu-0"])
    cluster.pool["vars"] |= {"node_flavor_name": sold_out, "node_flavor_fallbacks": ["medium"]}
    cluster.up()
    assert cluster.as_alice("sinfo --noheader --partition=gpu --format=%c") == "2"
    job = cluster.start_job("--partition=gpu")
    cluster.until(lambda: "InstanceType=medium" in cluster.as_alice("scontrol show node gpu-0"))
    cluster.finish_job(job)
    cluster.await_off(["gpu-0"])
