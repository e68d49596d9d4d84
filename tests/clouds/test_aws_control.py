"""What control's role can and cannot do on AWS, and what its agent survives. The tests go in order."""

import pytest

from harness.aws_cloud import Cloud
from harness.machines import Machines

pytestmark = pytest.mark.slow

REFUSED = "UnauthorizedOperation"


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("machines")) as machines, Cloud(machines) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    cluster = cloud.cluster(tmp_path_factory.mktemp("environments"))
    cluster.add_pool(["gpu-0"])
    cluster.plan = cluster.provision().plan
    return cluster


@pytest.fixture(scope="module")
def ids(cloud, cluster):
    return {host: it["id"] for host, it in cloud.servers().items()}


@pytest.fixture
def refusal(cloud, ids):
    """The code with which a request of control's is refused, or None."""
    _, keys = cloud.ask("keys", ids["control-0"])
    yield lambda operation, **arguments: cloud.call(operation, keys, **arguments).get("Error", {}).get("Code")
    cloud.violations.clear()


def tags(**values):
    return [{"Key": key, "Value": value} for key, value in values.items() if value is not None]


def test_the_plan_has_the_accounts_quota(cluster):
    assert "Running On-Demand Standard" in cluster.plan and "32" in cluster.plan


def test_only_control_has_a_role(cloud, ids):
    assert [host for host, server in ids.items() if cloud.ask("keys", server)] == ["control-0"]


def test_it_cannot_touch_a_lasting_server_or_a_volume(cloud, cluster, ids, refusal):
    assert refusal("describe_instances") is None
    for host in ("control-0", "login-0"):
        assert refusal("terminate_instances", InstanceIds=[ids[host]]) == REFUSED
    assert refusal("stop_instances", InstanceIds=[ids["cpu-0"]]) == REFUSED
    assert refusal("create_tags", Resources=[ids["login-0"]], Tags=tags(muster_pool=cluster.name)) == REFUSED
    assert refusal("create_tags", Resources=[ids["login-0"]], Tags=tags(muster_keys="x")) == REFUSED
    volume = cloud.call("describe_volumes", Filters=[{"Name": "tag:Name", "Values": ["*-home"]}])["Volumes"][0]
    assert refusal("detach_volume", VolumeId=volume["VolumeId"]) == REFUSED


def test_it_launches_only_this_clusters_pool_servers_and_without_a_role(cloud, cluster, refusal):
    (template,) = cloud.call("describe_launch_templates")["LaunchTemplates"]
    (profile,) = cloud.call("describe_iam_instance_profile_associations")["IamInstanceProfileAssociations"]
    named = [{"Name": "tag:Name", "Values": ["*-gpu-0"]}]
    (interface,) = cloud.call("describe_network_interfaces", Filters=named)["NetworkInterfaces"]
    other_interface = cloud.call("create_network_interface", SubnetId=interface["SubnetId"])["NetworkInterface"]
    other_template = cloud.call(
        "create_launch_template", LaunchTemplateName="other", LaunchTemplateData={"UserData": ""}
    )
    cluster_id = next(it["Value"] for it in template["Tags"] if it["Key"] == "muster_id")

    def launch(template=template, interface=interface, more=None, **other_tags):
        own = {"muster_id": cluster_id, "muster_pool": cluster.name, "muster_host": "gpu-0"}
        return refusal(
            "run_instances",
            **more or {},
            **{"LaunchTemplate": {"LaunchTemplateId": template["LaunchTemplateId"]}} if template else {},
            DryRun=True,
            MinCount=1,
            MaxCount=1,
            ImageId=cloud.servers()["control-0"]["image"],
            NetworkInterfaces=[{"DeviceIndex": 0, "NetworkInterfaceId": interface["NetworkInterfaceId"]}],
            TagSpecifications=[{"ResourceType": "instance", "Tags": tags(**own | other_tags)}],
        )

    assert launch() == "DryRunOperation"
    for change in (
        {"muster_id": "other"},
        {"muster_pool": None},
        {"muster_cluster": cluster.name},
        {"template": None},
        {"template": other_template["LaunchTemplate"]},
        {"interface": other_interface},
        {"more": {"IamInstanceProfile": {"Arn": profile["IamInstanceProfile"]["Arn"]}}},
    ):
        assert launch(**change) == REFUSED, change


def test_a_node_comes_and_goes_though_each_write_is_throttled_and_loses_its_reply(cloud, cluster):
    def mischief(moment, what):
        if what.is_write and moment == "before":
            sent.append(what)
            cloud.throttle = int(sent.count(what) == 1)
        elif what.is_write and sent.count(what) == 2:
            raise ConnectionAbortedError("the reply is lost")

    cluster.site()
    sent, cloud.intercept = [], mischief
    assert cluster.run_job("--partition=gpu", "echo ran") == "ran"
    cluster.until(lambda: "gpu-0" not in cloud.servers())
    cloud.intercept = None
    assert sent.count("RunInstances") == 3 and sent.count("CreateTags") >= 3
    assert cloud.violations == [] and cloud.leftovers() == []


def test_a_roll_to_an_image_of_another_size_is_refused_in_its_plan(cloud, cluster):
    small = cloud.call("register_image", Name="small")["ImageId"]
    cluster.compute["cpu-0"] = {"node_image_name": None, "node_image_id": small}
    words = cluster.adhoc("rebuild_via_slurm", ok=False).words
    assert "node_root_volume on cpu-0: it has 32 GB" in words and "adhoc/rebuild.yml" in words


def test_in_a_roll_it_can_rebuild_only_the_rolls_hosts(cloud, cluster, ids, refusal):
    cluster.start_job("--nodelist=cpu-0")
    cluster.compute["cpu-0"] = {"node_user_data": {"timezone": "UTC"}}
    cluster.adhoc("rebuild_via_slurm")
    assert refusal("stop_instances", InstanceIds=[ids["cpu-0"]], DryRun=True) == "DryRunOperation"
    assert refusal("stop_instances", InstanceIds=[ids["login-0"]]) == REFUSED
    assert refusal("create_replace_root_volume_task", InstanceId=ids["control-0"]) == REFUSED
    assert refusal("terminate_instances", InstanceIds=[ids["cpu-0"]]) == REFUSED
    assert refusal("create_tags", Resources=[ids["cpu-0"]], Tags=tags(muster_pool=cluster.name)) == REFUSED
    assert refusal("modify_instance_attribute", InstanceId=ids["cpu-0"], InstanceType={"Value": "t3.large"}) == REFUSED
