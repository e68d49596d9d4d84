"""A server and its volumes are in one zone, on a Nova that attaches no others."""

import pytest

from harness.cloud_cluster import writes
from harness.openstack import ApiError

pytestmark = [pytest.mark.slow, pytest.mark.alone]

ZONE = "OS-EXT-AZ:availability_zone"


@pytest.fixture(scope="module", autouse=True)
def second_zone(cloud):
    with cloud.second_zone():
        yield


def zones_of_volumes(cluster):
    return {role: it["availability_zone"] for role, it in cluster.owned("volumes").items()}


def test_volumes_are_made_in_the_inventorys_zone(cluster, project, proxy):
    cluster.inventory["control"]["vars"] = {"node_availability_zone": "annex", "node_root_volume": {"size": 1}}
    cluster.compute["cpu-0"] = {"node_availability_zone": "nova", "node_volumes": [{"label": "data", "size": 1}]}
    cluster.converge()
    assert zones_of_volumes(cluster) == {
        "root:control-0": "annex",
        "volume::home": "annex",
        "volume::state": "annex",
        # Nova does not hold a server to its default zone.
        "volume:cpu-0:data": cluster.server("cpu-0")[ZONE],
    }

    elsewhere = project.wait_for("volumes", project.create("volumes", size=1)["id"], "available")
    attachments = f"/servers/{cluster.server('control-0')['id']}/os-volume_attachments"
    with pytest.raises(ApiError, match="not in the same availability_zone"):
        project.call("compute", "POST", attachments, {"volumeAttachment": {"volumeId": elsewhere["id"]}})

    proxy.clear()
    assert not cluster.provision().changed
    assert not [it for it in proxy.requests if "zone" in it.path]
    cluster.inventory["control"]["vars"]["node_availability_zone"] = "nova"
    assert "on control-0: its volumes are in the zone annex" in cluster.provision(ok=False).words
    assert writes(proxy) == []


def test_volumes_follow_a_server_and_its_replacement_follows_them(cloud, cluster):
    cloud.enable_hypervisor("testcloud", False)
    try:
        cluster.converge()
    finally:
        cloud.enable_hypervisor("testcloud", True)
    assert set(zones_of_volumes(cluster).values()) == {"annex"}

    cluster.vars["project_volume_size"] = 1
    assert 'zone_of_its_volumes = "annex"' in cluster.converge(cluster_replace="control-0").words
    assert cluster.server("control-0")[ZONE] == cluster.volume("project")["availability_zone"] == "annex"


def test_a_type_that_is_confined_to_another_zone_is_left_to_cinder(cloud, cluster, proxy):
    kind = {"name": cluster.name, "extra_specs": {"RESKEY:availability_zones": "nova"}}
    kind = cloud.admin.call("volume", "POST", "/types", {"volume_type": kind})["volume_type"]
    volumes = [{"label": "data", "size": 1, "type": kind["name"]}]
    cluster.compute["cpu-0"] = {"node_availability_zone": "annex", "node_volumes": volumes}
    plan = cluster.provision("--check").words
    assert f'type = "{kind["name"]}" + mount_point' in plan
    cloud.admin.call("volume", "DELETE", f"/types/{kind['id']}")
