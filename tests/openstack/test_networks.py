"""Networks that need no router or floating address, and what a new subnet gets."""

import pytest

from harness.cloud_cluster import id_of, new_network, writes

pytestmark = pytest.mark.slow


@pytest.fixture
def ext_net(cloud, project):
    """An external network that takes the project's servers, as OVH's does."""
    admin = cloud.admin
    network = new_network(admin, "Ext-Net", "192.0.2.0/24")
    for action in ("access_as_external", "access_as_shared"):
        policy = {"object_type": "network", "object_id": network, "action": action, "target_tenant": project.id}
        admin.call("network", "POST", "/rbac-policies", {"rbac_policy": policy})
    yield network
    project.purge()
    admin.call("network", "DELETE", f"/networks/{network}")


def test_nodes_on_an_external_network_get_no_router_and_no_floating_address(cluster, project, ext_net):
    cluster.vars["node_interfaces"] = [{"network_name": "Ext-Net"}, {}]
    cluster.converge()
    assert project.list("routers") == project.list("floatingips") == []
    subnet = cluster.owned("subnets")["subnet"]
    assert (subnet["gateway_ip"], subnet["dns_nameservers"]) == (None, [])
    address = cluster.address("login-0")
    (row,) = (it for it in cluster.adhoc("status").output.splitlines() if it.startswith("login-0"))
    assert address.startswith("192.0.2.") and row.split()[4] == address

    cluster.compute["cpu-1"] = {"node_interfaces": [{}], "node_public": True}
    cluster.vars["cluster_external_network"] = "public"
    cluster.converge()
    subnet = cluster.owned("subnets")["subnet"]
    assert (subnet["gateway_ip"], subnet["dns_nameservers"]) == ("10.20.0.1", ["203.0.113.1"])
    assert len(project.list("routers")) == len(project.list("floatingips")) == 1


def test_a_floating_address_comes_through_an_admins_router(cloud, cluster, project, proxy):
    new_network(project, "ours", "10.9.0.0/24")
    cluster.vars["cluster_network_name"] = "ours"
    assert "node_public on login-0: no router joins the network ours" in cluster.provision(ok=False).words
    assert writes(proxy) == []

    admin, interface = cloud.admin, {"subnet_id": id_of(project, "network", "subnets", "ours-0")}
    public = id_of(project, "network", "networks", "public")
    router = f"/routers/{admin.create('routers', external_gateway_info={'network_id': public})['id']}"
    admin.call("network", "PUT", f"{router}/add_router_interface", interface)
    try:
        cluster.converge()
        assert len(project.list("floatingips")) == 1
        cluster.remove()
    finally:
        admin.call("network", "PUT", f"{router}/remove_router_interface", interface)
        admin.call("network", "DELETE", router)


def test_a_subnet_is_filled_to_its_last_address_and_no_further(cluster, project, proxy):
    network = project.create("networks", name="small")["id"]
    pools = [{"start": "10.9.0.10", "end": "10.9.0.14"}]
    project.create("subnets", network_id=network, cidr="10.9.0.0/24", ip_version=4, allocation_pools=pools)
    project.create("ports", network_id=network, device_owner="network:distributed")
    cluster.vars["cluster_network_name"] = "small"
    cluster.login_vars.clear()
    cluster.add_pool(["gpu-0", "gpu-1"])
    assert "(10.9.0.0/24) has room for 4 ports, not 5" in cluster.provision(ok=False).words
    assert writes(proxy) == []
    del cluster.pool["hosts"]["gpu-1"]
    cluster.converge()


def test_a_shared_private_network_without_a_router_is_explained(cloud, cluster, project):
    network = new_network(cloud.admin, "shared", "10.9.0.0/24")
    policy = {"object_type": "network", "object_id": network, "action": "access_as_shared", "target_tenant": project.id}
    cloud.admin.call("network", "POST", "/rbac-policies", {"rbac_policy": policy})
    cluster.vars["cluster_network_name"] = "shared"
    assert "If you reach the node's own address, remove cluster_external_network" in cluster.provision(ok=False).words
    cluster.login_vars.clear()
    cluster.converge()
    project.purge()
    cloud.admin.call("network", "DELETE", f"/networks/{network}")
