"""Control launches and rebuilds nodes through real Nova. The tests go in order."""

import copy
import json
import re

import pytest

from harness.cloud_cluster import CloudCluster, in_use
from harness.openstack import PORTS, ApiError
from harness.waiting import wait_until

pytestmark = pytest.mark.slow

POOL = ["gpu-0", "gpu-1"]
BOTH = "--partition=gpu --nodes=2"


@pytest.fixture(scope="module")
def site(cloud, tmp_path_factory):
    cloud.start_keys()
    project = cloud.new_project()
    before = in_use(project)
    cluster = CloudCluster(tmp_path_factory.mktemp("environments"), project, node_image_name="debian-13")
    cluster.add_pool(POOL)
    cluster.pool["hosts"]["gpu-1"] = {"node_root_volume": {"size": 2}}
    yield cluster.up(), before
    project.purge()


@pytest.fixture
def cluster(site):
    return site[0]


def credentials(project):
    return project.call("identity", "GET", f"/users/{project.user_id}/application_credentials")[
        "application_credentials"
    ]


def test_a_job_wakes_two_nodes_which_go_again(cluster):
    level = cluster.resources()
    for _ in range(3):
        assert sorted(cluster.run_job(BOTH, "srun printenv SLURMD_NODENAME").split()) == POOL
        cluster.await_off(POOL)
        cluster.until(lambda: cluster.resources() == level)
    assert not cluster.provision().changed


def as_control(cluster):
    """The project, with a token of the credential that control has."""
    kept = cluster.on("control-0", "cat /var/lib/state/muster/agent/credential")
    assert cluster.project.password not in kept
    secret = {key: re.search(f'application_credential_{key}":"(.*?)"', kept)[1] for key in ("id", "secret")}
    identity = {"methods": ["application_credential"], "application_credential": secret}
    body, headers = json.dumps({"auth": {"identity": identity}}), {"Content-Type": "application/json"}
    reply = cluster.project.cloud.http(PORTS["identity"], "POST", "/v3/auth/tokens", body, headers)
    project = copy.copy(cluster.project)
    project.token = reply[1]["X-Subject-Token"]
    return project


def test_controls_credential_is_its_own_and_narrow(cluster):
    control, (listed,) = as_control(cluster), credentials(cluster.project)
    assert not listed["unrestricted"] and control.list("servers")
    with pytest.raises(ApiError, match=": 401 "):
        control.create("networks")
    with pytest.raises(ApiError, match=": 401 "):
        control.call("key-manager", "GET", "/secrets")


def test_controls_credential_makes_reads_and_deletes_the_key_of_an_encrypted_volume(cloud, cluster):
    kind = cloud.admin.call("volume", "POST", "/types", {"volume_type": {"name": cluster.name}})["volume_type"]["id"]
    encryption = {"provider": "luks", "cipher": "aes-xts-plain64", "key_size": 256, "control_location": "front-end"}
    cloud.admin.call("volume", "POST", f"/types/{kind}/encryption", {"encryption": encryption})
    control, project = as_control(cluster), cluster.project
    volume = control.wait_for("volumes", control.create("volumes", size=1, volume_type=kind)["id"], "available")

    # Nova does this when it connects the volume.
    key = f"/secrets/{volume['encryption_key_id']}"
    assert control.call("key-manager", "GET", key)["bit_length"] == 256
    headers = {"X-Auth-Token": control.token, "Accept": "application/octet-stream"}
    assert len(cloud.http(PORTS["key-manager"], "GET", f"/v1{key}/payload", None, headers)[2]) == 32

    control.call("volume", "DELETE", f"/volumes/{volume['id']}")
    wait_until(lambda: volume["id"] not in [it["id"] for it in project.list("volumes")], "the volume to go")
    assert project.call("key-manager", "GET", "/secrets")["secrets"] == []
    cloud.admin.call("volume", "DELETE", f"/types/{kind}")


def test_a_credential_that_is_revoked_or_whose_maker_has_left_is_reported_and_replaced(cloud, cluster):
    def revoked():
        return "The cloud refuses control's credential" in cluster.adhoc("status", ok=False).words

    first = cluster.project
    second = cloud.new_member(first.id, first.name, f"{first.user}-second")
    cluster.sign_in_with(second.auth)
    assert not cluster.provision().changed

    (listed,) = credentials(first)
    first.call("identity", "DELETE", f"/users/{first.user_id}/application_credentials/{listed['id']}")
    assert revoked() and "control-0: The cloud refuses control's credential" in cluster.doctor(ok=False)[0][0]
    assert "refused by the cloud" in cluster.converge().plan
    cluster.adhoc("status")

    cluster.sign_in_with(first.auth)
    cloud.admin.call("identity", "DELETE", f"/users/{second.user_id}")
    assert revoked()
    assert "refused by the cloud" in cluster.converge().plan
    assert cluster.run_job("--partition=gpu --nodelist=gpu-0", "echo ran") == "ran"
    cluster.await_off(POOL)


def test_with_quota_for_one_node_a_job_shows_why_and_runs_once_it_is_raised(cluster):
    def creations():
        return cluster.agent_log().count("creating...")

    cluster.project.set_quota(instances=4)
    before, job = creations(), cluster.start_batch(BOTH, "echo ran")
    cluster.until(lambda: "gpu-[0-1]" in cluster.reasons() and "quota" in cluster.reasons().lower())
    cluster.until(lambda: cluster.agent_log().count("its launch has failed") == 2)
    assert creations() == before
    cluster.project.set_quota(instances=10)
    assert cluster.output_of(job) == "ran"
    cluster.await_off(POOL)


def test_a_server_that_nova_fails_is_removed_and_tried_again(cluster):
    level = cluster.resources()
    cluster.project.cloud.fail_spawns(f"gpu-0.{cluster.name}.invalid", 3)
    job = cluster.start_batch("--partition=gpu --nodelist=gpu-0", "echo ran")
    cluster.until(lambda: "the test asked for a failure" in cluster.reasons(), 240)
    assert cluster.output_of(job) == "ran"
    cluster.await_off(POOL)
    cluster.until(lambda: cluster.resources() == level)


def test_control_starts_a_server_that_has_stopped_and_repairs_a_sick_one(cluster):
    def repairs():
        return cluster.agent_log().count("cpu-0: is repaired")

    check = '! grep --fixed-strings --no-messages "$(cat /var/lib/cloud/data/instance-id)" /home/bad-servers'
    cluster.vars["slurm_config"]["HealthCheckInterval"] = 2
    cluster.vars |= {"cluster_repair": "replace", "cluster_repair_wait": 2}
    cluster.vars["health_checks"] = [{"name": "test", "command": check}]
    cluster.converge()
    cluster.site()
    old, address = cluster.server("cpu-0")["id"], cluster.address("cpu-0")
    cluster.project.call("compute", "POST", f"/servers/{old}/action", {"os-stop": None})
    cluster.until(lambda: repairs() == 1, 150)
    cluster.on("cpu-0", "cp /var/lib/cloud/data/instance-id /home/bad-servers")
    cluster.until(lambda: repairs() == 2, 400)
    assert re.findall(r"cpu-0: control will (\w+)", cluster.agent_log()) == ["reboot", "reboot", "rebuild", "replace"]
    assert cluster.server("cpu-0")["id"] != old and cluster.address("cpu-0") == address
    assert not cluster.provision().changed and cluster.run_job("--nodelist=cpu-0", "echo ran") == "ran"
    del cluster.vars["cluster_repair"]
    cluster.converge()
    cluster.site()


def test_an_image_is_built_and_rolled_out(cluster):
    level = cluster.resources()
    cluster.hook("image_post", [{"copy": {"dest": "/etc/edition", "content": "new"}}])
    cluster.adhoc("build_image", build_image_name="edition-2")
    assert cluster.resources() == level

    cluster.inventory["compute"]["vars"] = {"node_image_name": "edition-2"}
    old = cluster.start_job("--nodelist=cpu-0")
    cluster.adhoc("rebuild_via_slurm")
    jobs = [cluster.start_batch(where, "cat /etc/edition") for where in ("--nodelist=cpu-0", "--partition=gpu")]
    cluster.finish_job(old)
    assert [cluster.output_of(job) for job in jobs] == ["new", "new"]


def test_an_image_that_is_gone_is_named(cluster):
    cluster.await_off(POOL)
    (image,) = cluster.project.call("image", "GET", "/images?name=edition-2")["images"]
    cluster.project.call("image", "DELETE", f"/images/{image['id']}")
    job = cluster.start_batch("--partition=gpu --nodelist=gpu-0", "echo ran")
    cluster.until(lambda: image["id"] in cluster.reasons())
    del cluster.inventory["compute"]["vars"]
    cluster.site()
    assert cluster.output_of(job) == "ran"


def test_removal_during_a_launch_leaves_nothing(site):
    cluster, before = site
    cluster.start_batch(BOTH, "sleep 3000")
    cluster.until(lambda: "gpu-1" in cluster.running(POOL))
    cluster.remove()
    assert in_use(cluster.project) == before
    assert credentials(cluster.project) == []


def test_a_login_that_cannot_make_a_credential_is_told_before_any_write(cloud, project, tmp_path):
    made = {"application_credential": {"name": "restricted"}}
    made = project.call("identity", "POST", f"/users/{project.user_id}/application_credentials", made)
    secret = {name: made["application_credential"][name] for name in ("id", "secret")}
    auth = {"auth_url": project.auth["auth"]["auth_url"]}
    auth |= {f"application_credential_{name}": it for name, it in secret.items()}
    cluster, before = CloudCluster(tmp_path, project), in_use(project)
    cluster.sign_in_with({"auth_type": "v3applicationcredential", "auth": auth})
    cluster.add_pool(POOL)
    assert "cluster_control_credential: control needs" in cluster.provision(ok=False).words
    assert in_use(project) == before
    cluster.provision(cluster_control_credential=secret)
    assert len(credentials(project)) == 1

    project.call("identity", "DELETE", f"/users/{project.user_id}/application_credentials/{secret['id']}")
    cluster.sign_in_with(project.auth)
    words = cluster.provision(ok=False, cluster_control_credential=secret).words
    assert "cluster_control_credential: the cloud refuses it" in words
