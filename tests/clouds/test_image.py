"""adhoc/build_image.yml makes an image that OpenTofu and control can boot. The tests go in order."""

import re

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("within_the_rules")]

NAME = "edition-2"


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    cluster = cloud.cluster(tmp_path_factory.mktemp("environments"), compute=())
    cluster.compute.clear()
    cluster.compute["cpu-0"] = {}
    cluster.hook("image_post", [{"copy": {"dest": "/etc/edition", "content": "new"}}])
    return cluster


@pytest.fixture(scope="module")
def image(cluster):
    """The variable that the playbook says to set."""
    words = cluster.adhoc("build_image", build_image_name=NAME).words
    variable, value = re.search(r'To use it, set (\w+): ([^\s"\']+)', words).groups()
    return {"node_image_name": None} | {variable: value}


def test_a_build_needs_no_cluster_and_leaves_only_its_image(cloud, image):
    assert NAME in str(image)
    assert (cloud.servers(), cloud.leftovers(), cloud.resources()) == ({}, [], [])


def test_a_name_that_an_image_has_is_refused_before_anything_is_made(cloud, cluster, image):
    run = cluster.adhoc("build_image", ok=False, build_image_name=NAME)
    assert "already an image" in run.words and "created after" not in run.words
    assert cloud.resources() == []


def test_a_new_node_and_a_pool_node_boot_from_it(cloud, cluster, image):
    cluster.compute["cpu-1"] = dict(image)
    cluster.add_pool(["gpu-0"])
    cluster.pool["vars"] |= image
    cluster.up()
    assert cluster.run_job("--nodelist=cpu-1", "cat /etc/edition") == "new"
    assert cluster.run_job("--partition=gpu", "cat /etc/edition") == "new"
    cluster.on("cpu-0", "test ! -e /etc/edition")


def test_it_is_rolled_out_to_a_node_that_has_another(cloud, cluster, image):
    cluster.compute["cpu-0"] |= image
    cluster.adhoc("rebuild_via_slurm")
    assert cluster.output_of(cluster.start_batch("--nodelist=cpu-0", "cat /etc/edition"), 300) == "new"
    servers = cloud.servers()
    assert servers["cpu-0"]["image"] == servers["cpu-1"]["image"] != servers["control-0"]["image"]
    assert "cpu-0" not in cluster.provision().plan.replace("rebuild cpu-0", "")
