"""Adoption by the names of the StackHPC appliance. tests/slow adopts what real OpenTofu made."""

import pytest

from harness.cloud_cluster import id_of, writes


def appliance(cluster, project):
    """Returns the servers' ids. Its home volume would go with control, as another tool may have it."""
    name, campus = cluster.name, id_of(project, "network", "networks", "campus")
    image, flavor = id_of(project, "image", "images", "image-a"), id_of(project, "compute", "flavors", "small")
    volumes = [project.create("volumes", name=f"{name}-{label}", size=1)["id"] for label in ("state", "home")]
    disks = [{"uuid": image, "source_type": "image", "destination_type": "local", "boot_index": 0}]
    for volume in volumes:
        project.wait_for("volumes", volume, "available")
        disks.append(
            {"uuid": volume, "source_type": "volume", "destination_type": "volume", "delete_on_termination": True}
        )
    servers = []
    for host in ("control", "login-0"):
        port = project.create("ports", name=f"{name}-{host}-campus", network_id=campus)["id"]
        fields = {"name": f"{name}-{host}", "imageRef": image, "flavorRef": flavor, "networks": [{"port": port}]}
        servers.append(
            project.create("servers", **fields, block_device_mapping_v2=disks if host == "control" else [])["id"]
        )
    return [project.wait_for("servers", it, "ACTIVE")["id"] for it in servers]


@pytest.mark.slow
def test_nothing_is_recreated_and_the_volumes_outlast_their_server(cluster, project, proxy):
    ids = appliance(cluster, project)
    cluster.vars |= {"cluster_adopt": "names", "cluster_network_name": "campus", "cluster_adopt_known_hosts": "hosts"}
    cluster.login_vars.clear()
    words = cluster.provision(ok=False).words
    assert f"cluster_adopt on control-0: no server to adopt is named control-0.{cluster.name}.invalid" in words
    assert "cluster_adopt_known_hosts on login-0: it has no key" in words

    cluster.inventory["control"]["hosts"] = {"control": {}}
    key = cluster.vars["cluster_ssh_keys"][0]
    (cluster.folder / "hosts").write_text(f"{cluster.name}-control,{cluster.name}-login-0 {key}\r\n", "utf-16")
    assert (
        f"its server has the volume {cluster.name}-home; list it"
        in cluster.provision(ok=False, home_share="a:/b").words
    )
    assert "its server has a port on campus" in cluster.provision(ok=False, cluster_network_name="public").words
    assert "adopted whole" in cluster.provision("--limit=control", ok=False).words
    assert writes(proxy) == []

    # A run that fails halfway is finished by the next.
    proxy.when("POST", f"/servers/{ids[0]}/metadata$").answer(403)
    plan = cluster.provision(ok=False).plan
    assert f"server {cluster.name}-control will be adopted" in plan and "server cpu-0 will be created" in plan
    assert plan.endswith("0 to destroy.") and "Plan: 6 to adopt" in plan
    cluster.converge()
    assert [cluster.server(host)["id"] for host in ("control", "login-0")] == ids
    assert f"control {' '.join(key.split()[:2])}\n" in (cluster.folder / ".muster/known_hosts").read_text()

    cluster.provision(cluster_state="absent")
    assert [it["status"] for it in project.list("volumes")] == ["available"] * 2
    assert project.list("ports") == []
