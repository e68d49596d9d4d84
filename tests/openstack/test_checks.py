"""What the cloud would refuse halfway is found before the first write, all at once."""

import secrets
import subprocess

import pytest

from harness.cloud_cluster import CloudCluster, id_of, new_network, writes
from harness.cluster import wait_for
from harness.openstack import ApiError


def new_image(project, name, with_data=True, **fields):
    body = {"name": name, "disk_format": "raw", "container_format": "bare", **fields}
    image = project.call("image", "POST", "/images", body)["id"]
    if with_data:
        headers = {"X-Auth-Token": project.token, "Content-Type": "application/octet-stream"}
        assert project.cloud.http(9292, "PUT", f"/v2/images/{image}/file", b"data", headers)[0] == 204
    return image


def test_every_fault_is_reported_together_and_nothing_is_written(cluster, project, proxy):
    twins = sorted(new_image(project, "twin") for _ in range(2))
    new_image(project, "empty", with_data=False)
    new_image(project, "hungry", min_ram=2000, min_disk=11)
    network = new_network(project, "split", "10.9.0.0/24", "10.9.1.0/24")
    port = project.create("ports", network_id=network, fixed_ips=[{"ip_address": "10.9.0.9"}])["id"]
    public = id_of(project, "network", "networks", "public")
    router = project.create("routers", external_gateway_info={"network_id": public})["id"]
    subnet = id_of(project, "network", "subnets", "split-0")
    project.call("network", "PUT", f"/routers/{router}/add_router_interface", {"subnet_id": subnet})
    taken = project.create("floatingips", floating_network_id=public, port_id=port)["floating_ip_address"]
    project.set_quota(cores=3, gigabytes=2, port=5)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cluster.folder / "stranger"], check=True)
    cluster.vars["cluster_ssh_private_key_file"] = "stranger"
    hosts = [
        {"node_image_name": "image-c"},
        {"node_image_name": "twin"},
        {"node_image_name": "empty"},
        {"node_image_name": "hungry"},
        {"node_interfaces": [{"network_name": "split"}]},
        {"node_interfaces": [{"network_name": "split", "fixed_ip": {"ip_address": "10.9.0.9"}}]},
        {"node_floating_ip_address": taken},
        {"node_user_data": {"runcmd": [secrets.token_hex(25_000)]}},
        {"node_availability_zone": "moon", "node_volumes": [{"label": "a", "size": 1, "type": "slow"}]},
        {"node_interfaces": [{"security_groups": ["nowhere"]}]},
    ]
    cluster.compute.update({f"cpu-{number}": variables for number, variables in enumerate(hosts)})

    words = cluster.provision(ok=False).words
    expected = [
        "node_image_name on cpu-0: no image matches image-c; the nearest names are image-a, image-b",
        "node_image_name on cpu-1: several images are named twin",
        *twins,
        "node_image_name on cpu-2: the image empty is queued, not active",
        "node_flavor_name on cpu-3: small has 1024 MiB, and the image hungry needs 2000 MiB",
        "node_flavor_name on cpu-3: small has a disk of 10 GB, and the image hungry needs 11 GB",
        "on cpu-4: the network split has several subnets; set fixed_ip.subnet_name to one of split-0 (10.9.0.0/24), ",
        f"node_interfaces on cpu-5: the address 10.9.0.9 is in use by the port {port}",
        f"node_floating_ip_address on cpu-6: {taken} is in use by the port {port}",
        "node_user_data on cpu-7: with Muster's own it is too long",
        "node_availability_zone on cpu-8: no availability zone matches moon; the nearest names are nova",
        "node_volumes on cpu-8: no volume type matches slow",
        "node_interfaces on cpu-9: no security group matches nowhere",
        "quota exceeded for cores: the plan needs 12 more, and there is room for 3",
        "quota exceeded for gigabytes: the plan needs 3 more, and there is room for 2",
        "quota exceeded for port:",
        "add its public half to cluster_ssh_keys: " + " ".join((cluster.folder / "stranger.pub").read_text().split()),
    ]
    assert [fault for fault in expected if fault not in words] == [], words
    assert writes(proxy) == []


def test_a_flavor_without_a_disk_needs_a_root_volume(cluster, project, proxy):
    admin = project.cloud.admin
    flavor = {"name": cluster.name, "vcpus": 1, "ram": 1024, "disk": 0}
    flavor = admin.call("compute", "POST", "/flavors", {"flavor": flavor})["flavor"]["id"]
    image = id_of(project, "image", "images", "image-a")
    with pytest.raises(ApiError, match="Only volume-backed servers are allowed"):
        project.create("servers", name="bare", flavorRef=flavor, imageRef=image, networks="none")
    cluster.compute["cpu-0"] = {"node_flavor_name": cluster.name}
    words = cluster.provision(ok=False).words
    admin.call("compute", "DELETE", f"/flavors/{flavor}")
    assert f"node_root_volume on cpu-0: the flavor {cluster.name} has no disk" in words and not writes(proxy)


def test_an_external_network_that_is_not_shared_is_refused_for_ports(cluster):
    words = cluster.provision("--check", ok=False, cluster_network_name="public").words
    assert "the external network public is not shared" in words


def test_several_external_networks_are_listed(cluster, project):
    admin = project.cloud.admin
    second = admin.create("networks", name="second-public")["id"]
    policy = {
        "object_type": "network",
        "object_id": second,
        "action": "access_as_external",
        "target_tenant": project.id,
    }
    admin.call("network", "POST", "/rbac-policies", {"rbac_policy": policy})
    words = cluster.provision(ok=False).words
    assert "cluster_external_network: the cloud has several" in words and "second-public" in words
    assert 'router_to = "public"' in cluster.provision("--check", cluster_external_network="public").words
    admin.call("network", "DELETE", f"/networks/{second}")


@pytest.mark.slow
def test_a_cluster_that_fits_its_quota_exactly_is_made_and_can_rename_a_node(cluster, project):
    keypair = {"name": "my key", "public_key": cluster.vars.pop("cluster_ssh_keys")[0]}
    cluster.vars |= {"cluster_key_pair": "my key", "cluster_network_name": "campus"}
    cluster.login_vars.clear()
    assert "you have no keypair my key" in cluster.provision(ok=False).words
    project.call("compute", "POST", "/os-keypairs", {"keypair": keypair})
    project.set_quota(instances=3, cores=3, ram=3072, port=3, volumes=2, gigabytes=2, security_group=4, network=0)
    cluster.converge()
    assert cluster.address("cpu-0").startswith("198.51.100.")
    cluster.compute["cpu-1"] = cluster.compute.pop("cpu-0")
    cluster.converge()
    assert sorted(cluster.owned("servers")) == ["server:control-0", "server:cpu-1", "server:login-0"]


def test_a_port_of_another_type_is_asked_for_and_one_bad_port_fails_alone(cluster, project, proxy):
    cluster.vars["cluster_network_name"] = "campus"
    cluster.login_vars.clear()
    # Only an admin may set a profile.
    cluster.compute["cpu-0"] = {"node_interfaces": [{"binding": {"profile": {"trusted": True}}}]}
    cluster.compute["cpu-1"] = {"node_interfaces": [{"binding": {"vnic_type": "direct"}}]}
    proxy.when("POST", "/servers$", times=None).answer(403)
    assert "port cpu-0-port0 could not be created: Neutron answered 403" in cluster.provision(ok=False).words
    types = {role: port["binding:vnic_type"] for role, port in cluster.owned("ports").items()}
    assert types == {"access:control-0:0": "normal", "access:login-0:0": "normal", "access:cpu-1:0": "direct"}


def test_a_network_without_port_security_is_never_used_unasked(cluster, project, proxy):
    network = project.create("networks", name="open", port_security_enabled=False)["id"]
    project.create("subnets", network_id=network, cidr="10.9.0.0/24", ip_version=4)
    second = {"network_name": "open"}
    cluster.compute["cpu-0"] = {"node_interfaces": [{}, second]}
    words = cluster.provision(ok=False).words
    assert "the security groups (secgroup-cluster) do not apply to cpu-0 there" in words
    assert "node_interfaces on cpu-0: the network has no port security" in words and not writes(proxy)

    second["port_security_enabled"] = True
    assert "Warning" not in cluster.provision().plan
    assert cluster.ports("cpu-0")[1]["security_groups"] == cluster.ports("cpu-0")[0]["security_groups"]


def test_no_refusal_advises_deleting_what_is_whole_or_somebody_elses(cluster, project, tmp_path):
    cluster.provision()
    project.call("compute", "POST", f"/servers/{cluster.server('cpu-0')['id']}/action", {"pause": None})
    wait_for(lambda: cluster.server("cpu-0")["status"] == "PAUSED")
    plan = cluster.provision().plan
    assert "cpu-0: unavailable (it is PAUSED" in plan and "cluster_replace" not in plan

    stranger = CloudCluster(tmp_path / "stranger", project, cluster_name="other")
    stranger.source = stranger.folder.rename(stranger.folder.with_name(cluster.name)) / "inventory"
    words = stranger.provision(ok=False).words
    assert "If it is somebody else's" in words and "absent" not in words
