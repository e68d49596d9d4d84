"""Control's roles on Azure, and how its client takes Azure's ways. The tests go in order."""

import copy
import json

import pytest

from harness.azure_cloud import Cloud
from harness.azure_cloud.access import ASSIGNMENTS
from harness.azure_cloud.store import REGION, SUBSCRIPTION
from harness.azure_cloud.tokens import ASSERTION
from harness.machines import Machines

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("within_the_rules")]

SITE = f"{SUBSCRIPTION}/resourceGroups/site"
NEAR = f"{SITE}/providers/Microsoft.Compute/proximityPlacementGroups/near"
SERVER, DISK = "?api-version=2024-03-01", "?api-version=2023-04-02"
POOL = "--partition=gpu"


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("machines")) as machines, Cloud(machines) as running:
        for id in (SITE, NEAR):
            running.store.put(id, {"location": REGION})
        yield running


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    """It is in the site's resource group."""
    cluster = cloud.cluster(tmp_path_factory.mktemp("environments"), cluster_resource_group="site")
    cluster.compute["cpu-0"] = {"node_volumes": [{"label": "data", "size": 1}], "node_availability_zone": 2}
    cluster.add_pool(["gpu-0"])
    cluster.pool["vars"] |= {"node_flavor_fallbacks": [cloud.flavors[1]], "node_availability_zone": 1}
    cluster.pool["vars"]["node_server_group"] = NEAR
    return cluster.up()


@pytest.fixture(scope="module")
def stranger(cloud, cluster):
    """Another cluster's server in the same group, which is never started."""
    with cloud.lock:
        server = copy.deepcopy(cloud.server("login-0"))
        (entry,) = server["properties"]["networkProfile"]["networkInterfaces"]
        interface = copy.deepcopy(cloud.store.get(entry["id"]))
        del interface["properties"]["ipConfigurations"][0]["id"]
        entry["id"] = cloud.store.put(f"{entry['id']}-other", interface)["id"]
        server["tags"]["muster_id"] = server["tags"]["muster_cluster"] = "other"
        server["properties"]["osProfile"]["computerName"] = "other"
        del server["properties"]["storageProfile"]["osDisk"]["name"]
        return cloud.store.put(f"{server['id']}-other", server)


def data_disk_of(server):
    return server["properties"]["storageProfile"]["dataDisks"][0]


def refusal(cloud, method, target, body=None):
    """The code with which Azure refuses control."""
    status, reply = cloud.ask(method, target, body, cloud.tokens.principal_of(cloud.server("control-0")))
    assert status == 403, (method, target, reply)
    cloud.violations.pop()
    return reply["error"]["code"]


def check_that_the_others_are_safe(cloud, stranger):
    control = cloud.server("control-0")
    for server in (control, cloud.server("login-0"), stranger):
        refusal(cloud, "DELETE", server["id"] + SERVER)
        refusal(cloud, "PATCH", server["id"] + SERVER, {"tags": {}})
        refusal(cloud, "POST", f"{server['id']}/deallocate{SERVER}")
    refusal(cloud, "DELETE", cloud.server("cpu-0")["id"] + SERVER)
    for server in (control, cloud.server("cpu-0")):
        refusal(cloud, "DELETE", data_disk_of(server)["managedDisk"]["id"] + DISK)
        refusal(cloud, "PATCH", data_disk_of(server)["managedDisk"]["id"] + DISK, {"tags": {}})


def test_control_can_harm_no_lasting_server_no_volume_and_no_other_cluster(cloud, stranger):
    check_that_the_others_are_safe(cloud, stranger)


def test_control_can_give_a_pool_server_no_identity_volume_or_other_interface(cloud, cluster):
    control = cloud.server("control-0")
    target = f"{SUBSCRIPTION}/resourceGroups/{cluster.name}--pool/providers/{control['type']}/any{SERVER}"
    disk = {"lun": 0, "createOption": "Attach", "managedDisk": data_disk_of(control)["managedDisk"]}
    for wish in (
        {"identity": control["identity"]},
        {"properties": {"storageProfile": {"dataDisks": [disk]}}},
        {"properties": {"networkProfile": control["properties"]["networkProfile"]}},
    ):
        assert refusal(cloud, "PUT", target, {"location": REGION} | wish) == "LinkedAuthorizationFailed"


def test_throttling_pages_and_lost_replies_are_survived(cloud, cluster, stranger):
    cloud.seen.clear()
    cloud.loses |= {"virtual_machines_create_or_update", "tags_update_at_scope", "virtual_machines_delete"}
    # So the reply that is lost is that of a launch which then fails.
    cloud.no_room.add(cloud.flavors[0])
    job = cluster.start_batch(POOL, "echo ran")
    assert cluster.until(lambda: cloud.servers().get("gpu-0", {}).get("running"))
    assert cloud.servers()["gpu-0"]["flavor"] == cloud.flavors[1]
    assert cluster.output_of(job) == "ran"
    cluster.until(lambda: "gpu-0" not in cloud.servers())
    assert (cloud.loses, cloud.leftovers(), cloud.seen["impatient"]) == (set(), [], 0)
    assert cloud.seen["throttled"] and cloud.seen["paged"]
    assert "could not" not in cluster.agent_log()


def test_a_full_quota_is_in_the_plan_and_is_a_nodes_reason(cloud, cluster):
    limits = cloud.virtual_machines.limits
    limits["cores"] = 1
    assert "quota Total Regional vCPUs: 2 of 1" in cluster.provision("--check", node_metadata={"a": "b"}).output
    job = cluster.start_batch(POOL, "echo ran")
    cluster.until(lambda: "no room" in cluster.reasons())
    limits["cores"] = 100
    assert cluster.output_of(job, 240) == "ran"


def test_a_deploy_host_signs_in_with_a_federated_token_or_the_clis_login(cloud, cluster):
    """The provider is not run, since site.yml only reads the state."""
    token = cloud.tokens.issue(cluster.environment["ARM_CLIENT_ID"], cluster.vars["cluster_endpoints"]["compute"])
    reply = json.dumps({"accessToken": token, "subscription": cluster.vars["cluster_cloud"]})
    usual, facts = cluster.environment, {"hosts": "localhost", "tasks": [{"muster.hpc.cluster_facts": {}}]}
    (cluster.folder / "facts.yml").write_text(json.dumps([facts | {"gather_facts": False}]))
    command = cluster.command(cluster.folder / "facts.yml")
    try:
        cluster.environment = usual | {"ARM_CLIENT_SECRET": "wrong"}
        assert "Invalid client secret" in cluster.execute(command, ok=False).words
        cluster.environment = usual | {"ARM_CLIENT_SECRET": "", "ARM_USE_OIDC": "true", "ARM_OIDC_TOKEN": ASSERTION}
        cluster.execute(command)
        cluster.environment = usual | {"ARM_CLIENT_SECRET": ""}
        cluster.stand_in("az", "#!/bin/sh\necho 'Nobody has signed in' >&2; exit 1\n")
        assert "run `az login`" in cluster.execute(command, ok=False).words
        cluster.stand_in("az", f"#!/bin/sh\ntest \"$1 $2\" = 'account get-access-token' && echo '{reply}'\n")
        cluster.execute(command)
    finally:
        cluster.environment = usual
        (cluster.tools / "az").unlink(missing_ok=True)


def test_a_rolling_rebuild_waits_for_its_role_which_covers_only_its_node(cloud, cluster, stranger):
    cloud.access.lag = 3600
    first = cloud.virtual_machines.root_of(cloud.server("cpu-0"))["id"]
    cluster.compute["cpu-0"]["node_user_data"] = {"write_files": [{"path": "/etc/edition", "content": "new"}]}
    cloud.loses |= {"disks_create_or_update", "virtual_machines_update", "disks_delete", "virtual_machines_start"}
    cluster.adhoc("rebuild_via_slurm")
    cluster.until(lambda: cloud.seen["outside the time of a role"], 180)
    cloud.access.catch_up()
    check_that_the_others_are_safe(cloud, stranger)
    assert cluster.output_of(cluster.start_batch("--nodelist=cpu-0", "cat /etc/edition"), 300) == "new"
    assert (cloud.loses, cloud.leftovers(), cloud.store.all(ASSIGNMENTS, first)) == (set(), [], [])
