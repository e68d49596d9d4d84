"""One cluster's life on AWS, with real OpenTofu and its real provider against moto. The tests go in order."""

import base64
import shutil
import stat

import pytest

from harness.commercial import SSH, Moto

pytestmark = pytest.mark.leads_up

SCRATCH = {"label": "scratch", "size": 5}
JOB = "7|alice|RUNNING|1:00:00|cpu|cpu-0|1|login-0\n"
TEXT = 'a "quote", ${file("/etc/hostname")}, %{ if true } and a \\'
PREFIX_LIST = """
resource "aws_ec2_managed_prefix_list" "{{node.name}}" {
  name           = "{{mark.cluster_name}}-{{node.name}}"
  address_family = "IPv4"
  max_entries    = 1
  tags = merge({{hcl node.metadata}}, { server = local.nodes["{{node.name}}"].id, again = "{{node.metadata.note}}" })
}
"""


@pytest.fixture(scope="module")
def aws():
    with Moto() as running:
        yield running


@pytest.fixture(scope="module")
def images(aws):
    return {
        name: aws.call("register_image", Name=name, RootDeviceName="/dev/sda1")["ImageId"] for name in ("old", "new")
    }


@pytest.fixture(scope="module")
def cluster(aws, images, tmp_path_factory):
    made = aws.cluster(tmp_path_factory.mktemp("aws"))
    made.vars["node_image_name"] = "old"
    made.inventory["login"]["vars"] = {"node_public": True}
    made.compute["cpu-0"]["node_volumes"] = [SCRATCH]
    return made


def ids(aws, cluster):
    return {name.removeprefix(f"{cluster.name}-"): it["InstanceId"] for name, it in aws.servers().items()}


def test_creation(aws, cluster, images):
    done = cluster.provision()
    assert "account 123456789012" in done.plan and "server cpu-0: created after" in done.output
    servers, nodes = aws.servers(), cluster.nodes()
    for host in ("control-0", "login-0", "cpu-0"):
        server = servers[f"{cluster.name}-{host}"]
        assert (server["InstanceId"], [server["PrivateIpAddress"]]) == (
            nodes[host]["instance_id"],
            nodes[host]["node_addresses"],
        )
        assert server["ImageId"] == images["old"] and "IamInstanceProfile" not in server
    (public,) = (it["PublicIp"] for it in aws.call("describe_addresses")["Addresses"] if "login-0" in str(it["Tags"]))
    assert nodes["login-0"]["ansible_host"] == public and public in nodes["cpu-0"]["ansible_ssh_args"]
    assert nodes["cpu-0"]["muster_node"]["ram_mib"] == 8192
    scratch = aws.volumes()[f"{cluster.name}-cpu-0-scratch"]
    assert [it["id"] for it in nodes["cpu-0"]["muster_node"]["volumes"]] == [scratch["VolumeId"].replace("-", "")]
    assert all(it["Encrypted"] and it["Attachments"] for it in aws.volumes().values())


def test_only_ssh_to_the_login_node_is_open_to_the_world(aws, cluster):
    groups = {it["GroupId"]: it["IpPermissions"] for it in aws.call("describe_security_groups")["SecurityGroups"]}
    opened = [
        (port["TagSet"], rule["FromPort"], rule["ToPort"])
        for port in aws.call("describe_network_interfaces")["NetworkInterfaces"]
        for group in port["Groups"]
        for rule in groups[group["GroupId"]]
        if rule.get("IpRanges")
    ]
    assert [("login-0" in str(tags), *ports) for tags, *ports in opened] == [(True, 22, 22)]


def test_the_recorded_host_key_is_the_one_in_the_user_data(aws, cluster):
    given = aws.call("describe_instance_attribute", InstanceId=ids(aws, cluster)["cpu-0"], Attribute="userData")
    known = dict(line.split(" ", 1) for line in (cluster.folder / ".muster/known_hosts").read_text().splitlines())
    assert known["cpu-0"] in base64.b64decode(given["UserData"]["Value"]).decode()
    cluster.put_in_service()
    assert known["cpu-0"] not in (cluster.folder / ".muster/known_hosts").read_text()


def provenance(cluster):
    volumes = (it for node in cluster.nodes().values() for it in node["muster_node"]["volumes"])
    return {it["label"]: it["provenance"] for it in volumes}


@pytest.mark.slow
def test_a_new_volume_is_known_to_be_empty_until_it_is_formatted(cluster):
    assert provenance(cluster) == {"state": "empty", "home": "empty", "scratch": "empty"}
    ids = [it["id"] for it in cluster.nodes()["control-0"]["muster_node"]["volumes"]]
    cluster.on_deploy_host({"muster.hpc.cluster_volumes": {"formatted": ids}})
    assert provenance(cluster) == {"state": "formatted", "home": "formatted", "scratch": "empty"}


def test_the_state_is_private_and_ignored_by_git(cluster):
    assert stat.S_IMODE(cluster.workspace.stat().st_mode) == 0o700
    cluster.execute(["git", "init", "--quiet", str(cluster.folder)])
    cluster.execute(["git", "-C", str(cluster.folder), "check-ignore", str(cluster.workspace / "terraform.tfstate")])


@pytest.mark.slow
def test_a_new_image_key_or_user_data_changes_nothing(cluster, images):
    cluster.vars["cluster_ssh_keys"].append(cluster.vars["cluster_ssh_keys"][0] + " again")
    cluster.vars |= {"node_image_name": "new", "node_user_data": {"timezone": "UTC"}}
    done = cluster.provision()
    assert not done.changed and "No changes: 3 servers" in done.plan
    assert f"control-0,cpu-0,login-0: image id {images['old']} -> new" in done.plan


@pytest.mark.slow
def test_a_new_host_touches_no_other_and_a_limit_holds(aws, cluster):
    before = ids(aws, cluster)
    cluster.compute |= {"a-first": {}, "cpu-1": {}}
    cluster.inventory["control"]["vars"] = {"node_flavor_name": "m7i.xlarge"}
    done = cluster.provision("--limit", "a-first")
    assert "Plan: 2 to add, 0 to change, 0 to destroy." in done.plan
    assert ids(aws, cluster).items() - before.items() == {("a-first", cluster.nodes()["a-first"]["instance_id"])}
    del cluster.compute["cpu-1"], cluster.inventory["control"]["vars"]


def test_edits_that_would_lose_data_or_a_node_are_refused(aws, cluster):
    before, cpu = ids(aws, cluster), cluster.compute["cpu-0"]

    def refusal(**variables):
        cluster.compute["cpu-0"] = cpu | variables
        try:
            return cluster.provision(ok=False).words
        finally:
            cluster.compute["cpu-0"] = cpu

    assert "a volume cannot shrink to 4" in refusal(node_volumes=[SCRATCH | {"size": 4}])
    assert "node_availability_zone on cpu-0: this would destroy the data" in refusal(
        node_availability_zone="eu-west-1b"
    )
    assert "node_spot.eviction on cpu-0: changing it replaces the node" in refusal(node_spot=True)
    assert "cluster_name: it is" in cluster.provision(ok=False, cluster_name="other").words
    assert "cluster_cidr: it was 10.20.0.0/16" in cluster.provision(ok=False, cluster_cidr="10.1.0.0/16").words
    assert ids(aws, cluster) == before


@pytest.mark.slow
def test_with_the_state_lost_no_second_cluster_is_made(aws, cluster):
    state, before = cluster.workspace / "terraform.tfstate", ids(aws, cluster)
    shutil.move(state, cluster.tools / "state")
    words = cluster.provision(ok=False).words
    shutil.move(cluster.tools / "state", state)
    assert f"the cluster {cluster.name} exists" in words and ids(aws, cluster) == before


@pytest.mark.slow
def test_a_job_holds_back_a_change_of_its_node(aws, cluster):
    cluster.compute["cpu-0"]["node_volumes"] = []
    (cluster.tools / "squeue").write_text(JOB)
    done = cluster.provision(ok=False, cluster_drain_timeout=0)
    (cluster.tools / "squeue").write_text("")
    assert "job 7 of alice on cpu-0" in done.plan and "Nothing was changed" in done.words
    assert aws.volumes()[f"{cluster.name}-cpu-0-scratch"]["Attachments"]


@pytest.mark.parametrize(
    ("failing", "words"),
    [("*umount*", "could not be unmounted, and so stays attached"), ("*", "the server runs and does not answer")],
)
@pytest.mark.slow
def test_a_volume_that_cannot_be_unmounted_is_not_taken_from_a_running_server(aws, cluster, failing, words):
    before = ids(aws, cluster)
    cluster.compute["cpu-0"]["node_volumes"] = [SCRATCH]
    cluster.stand_in("ssh", SSH + f"case $host:$command in cpu-0:{failing}) exit 1 ;; esac\n")
    try:
        done = cluster.provision(ok=False, cluster_replace="cpu-0")
    finally:
        cluster.stand_in("ssh", SSH)
        cluster.compute["cpu-0"]["node_volumes"] = []
    assert words in done.words and ids(aws, cluster) == before
    assert aws.volumes()[f"{cluster.name}-cpu-0-scratch"]["Attachments"]


@pytest.mark.slow
def test_a_dropped_volume_is_kept_while_other_edits_are_made_in_place(aws, cluster):
    before, scratch = ids(aws, cluster), aws.volumes()[f"{cluster.name}-cpu-0-scratch"]["VolumeId"]
    aws.call("stop_instances", InstanceIds=[before["login-0"]])
    cluster.vars["home_volume_size"] = 2
    cluster.compute["cpu-0"]["node_flavor_name"] = "m7i.xlarge"
    del cluster.compute["a-first"], before["a-first"]
    cluster.ssh_log()
    done = cluster.provision()
    assert "unmounted and detached; its data stays" in done.plan and "# restarts the node" in done.plan
    assert [line for line in cluster.ssh_log() if line.startswith("cpu-0") and scratch.replace("-", "") in line]
    volumes, servers = aws.volumes(), aws.servers()
    assert (
        not volumes[f"{cluster.name}-cpu-0-scratch"].get("Attachments") and volumes[f"{cluster.name}-home"]["Size"] == 2
    )
    assert ids(aws, cluster) == before and {it["State"]["Name"] for it in servers.values()} == {"running"}
    assert cluster.nodes()["cpu-0"]["muster_node"]["ram_mib"] == 16384
    again = cluster.provision()
    assert not again.changed and f"{cluster.name}-cpu-0-scratch (5 GB)" in again.plan


@pytest.mark.slow
def test_a_rebuild_keeps_addresses_and_volumes(aws, cluster, images):
    def lasting():
        nodes = cluster.nodes()
        return {
            host: (it["node_addresses"], it["node_public_address"], it["muster_node"]["volumes"])
            for host, it in nodes.items()
        }

    before, old = lasting(), ids(aws, cluster)
    # The playbook would go on to configure them.
    cluster.vars["cluster_auto_approve"] = True
    cluster.vars["cluster_force_detach"] = ["control-0"]
    cluster.stand_in("ssh", SSH + "case $host:$command in control-0:*umount*) exit 1 ;; esac\n")
    done = cluster.on_deploy_host({"muster.hpc.rebuild": {"hosts": ["control-0", "cpu-0"]}})
    cluster.stand_in("ssh", SSH)
    del cluster.vars["cluster_force_detach"]
    assert f"Warning: {cluster.name}-state is detached as it is" in done.words
    assert "2 to rebuild" in done.plan and lasting() == before
    assert provenance(cluster) == {"state": "formatted", "home": "formatted"}
    assert done.output.index("server cpu-0: rebuilt") < done.output.index("server control-0: unmounting")
    assert {host for host, id in ids(aws, cluster).items() if id != old[host]} == {"control-0", "cpu-0"}
    assert aws.servers()[f"{cluster.name}-control-0"]["ImageId"] == images["new"]
    rows = {line.split()[0]: line for line in cluster.adhoc("status").output.splitlines() if " running " in line}
    assert "not configured yet" in rows["cpu-0"] and "-> new" in rows["login-0"] and "->" not in rows["cpu-0"]


@pytest.mark.slow
def test_a_sites_template_and_route_53(aws, cluster):
    def records():
        sets = aws.call("list_resource_record_sets", "route53", HostedZoneId=zone)["ResourceRecordSets"]
        return {
            (it["Name"], it["Type"]): it["ResourceRecords"][0]["Value"] for it in sets if it["Type"] in ("A", "SSHFP")
        }

    zone = aws.call("create_hosted_zone", "route53", Name="example.test", CallerReference="a")["HostedZone"]["Id"]
    (cluster.folder / "list.tf.hbs").write_text(PREFIX_LIST)
    cluster.inventory["login"]["vars"] |= {
        "tf_host_templates": ["list.tf.hbs"],
        "node_metadata": {"note": "{% raw %}" + TEXT + "{% endraw %}"},
    }
    cluster.vars |= {"cluster_tld": "example.test", "dns_provider": "route53"}
    cluster.join("dns", "login")
    cluster.put_in_service()
    cluster.provision()
    (made,) = (
        it
        for it in aws.call("describe_managed_prefix_lists")["PrefixLists"]
        if it["PrefixListName"] == f"{cluster.name}-login-0"
    )
    assert {it["Key"]: it["Value"] for it in made["Tags"]} == {
        "note": TEXT,
        "again": TEXT,
        "server": ids(aws, cluster)["login-0"],
    }
    name = f"login-0.{cluster.name}.example.test."
    assert records()[name, "A"] == cluster.nodes()["login-0"]["node_public_address"] and records()[
        name, "SSHFP"
    ].startswith("4 2 ")

    # A server that is stopped need not answer.
    aws.call("stop_instances", InstanceIds=[ids(aws, cluster)["control-0"]])
    cluster.stand_in("ssh", "#!/bin/sh\nexit 255\n")
    done = cluster.provision(cluster_state="absent", cluster_delete_volumes=f"{cluster.name}-cpu-0-scratch")
    assert records() == {} and "aws_ec2_managed_prefix_list" in done.plan


@pytest.mark.slow
def test_a_removal_leaves_only_the_data(aws, cluster):
    assert aws.servers() == {} and sorted(aws.volumes()) == [f"{cluster.name}-home", f"{cluster.name}-state"]
    assert [it for it in aws.call("describe_vpcs")["Vpcs"] if not it["IsDefault"]] == []
    assert aws.call("describe_addresses")["Addresses"] == []
    assert cluster.remove().changed and aws.volumes() == {}
