"""What is said before any change, where a cloud cannot honour the inventory or something is missing."""

import shutil

import pytest

from harness.commercial import Commercial, Moto
from harness.sandbox import ANSIBLE

EVERYWHERE = {
    "cluster_key_pair": "mine",
    "cluster_adopt": "names",
    "cluster_rebuild_outdated": True,
    "cluster_repair": "reboot",
    "node_metadata": {"muster_boot": "x"},
    "cluster_endpoints": {"compute": "ec2.internal", "metadata": "http://metadata.internal"},
    "node_flavor_fallbacks": ["c d"],
    "tf_backend": {"bucket": "states"},
}
ONLY_THERE = {
    "aws": {
        "cluster_cidr": "10.0.0.0/24",
        "cluster_resource_group": "a",
        "node_spot": {"evict": "stop"},
    },
    "gcp": {
        "cluster_cloud": "",
        "cluster_dns_nameservers": ["192.0.2.1"],
        "node_efa": True,
        "node_spot": {"max_price": 1},
    },
    "azure": {
        "cluster_network_name": "a",
        "node_placement_group": "a",
        "node_floating_ip_id": "door",
        "node_image_name": "rocky",
    },
}
OTHER_ACCOUNT = """
provider "aws" {
  region = "eu-west-1"
  assume_role {
    role_arn = "arn:aws:iam::111111111111:role/a"
  }
}
"""


@pytest.fixture
def cluster(tmp_path):
    return Commercial(tmp_path, "aws", cluster_region="eu-west-1", node_flavor_name="m7i.large")


@pytest.mark.parametrize("cloud", ONLY_THERE)
def test_all_that_a_cloud_cannot_honour_is_named_at_once(tmp_path, cloud):
    cluster = Commercial(tmp_path, cloud, node_flavor_name="a b")
    cluster.vars |= EVERYWHERE | ONLY_THERE[cloud]
    cluster.vars["cluster_security_groups"] = [{"name": "a", "rules": [{"protocol": "sctp"}]}]
    cluster.compute["cpu-0"] = {"node_pool": True, "node_interfaces": [{"port_security_enabled": False}, {}]}
    words = cluster.provision(ok=False).words
    others = [
        "cluster_region",
        "node_flavor_name",
        "cluster_endpoints.compute",
        "cluster_endpoints.metadata",
        "node_flavor_fallbacks on control-0",
        "node_interfaces[1]",
        "cluster_security_groups[0].rules[0]",
    ]
    assert [name for name in [*EVERYWHERE, *ONLY_THERE[cloud], *others] if f"- {name}" not in words] == []
    assert not cluster.workspace.exists()


def test_a_missing_program(cluster):
    cluster.environment["PATH"] = str(ANSIBLE)
    cluster.prefix = [shutil.which(cluster.prefix[0]), *cluster.prefix[1:]]
    assert "neither `tofu` nor `terraform` is on the PATH" in cluster.provision(ok=False).words


def test_missing_credentials(cluster):
    assert "Sign in with `aws configure`" in cluster.provision(ok=False).words
    cluster.compute["cpu-0"] = {"node_pool": True}
    assert "`aws configure`" in cluster.provision(ok=False).words


def test_a_pool_node_with_a_public_address(cluster):
    cluster.compute["cpu-0"] = {"node_pool": True, "node_public": True}
    assert "node_public on cpu-0: on aws a pool node has no public address" in cluster.provision(ok=False).words


def test_bad_templates(cluster):
    for name, text in {"typo.tf.hbs": "{{mark.cluster_nme}}", "open.tf.hbs": "{{#if}}", "other.json": ""}.items():
        (cluster.folder / name).write_text(text)
    words = cluster.provision(ok=False, tf_cluster_templates="typo.tf.hbs,open.tf.hbs,other.json,gone.tf").words
    for part in ("cluster_nme", "open.tf.hbs: ", "must end in .tf.hbs", "gone.tf: cannot read"):
        assert part in words


@pytest.mark.slow
def test_a_remote_backend_serves_an_empty_deploy_host_and_another_account_is_refused(tmp_path):
    with Moto() as aws:
        aws.call("create_bucket", "s3", Bucket="states", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
        backend = {"s3": {"bucket": "states", "key": "a ${b}", "region": "eu-west-1", "use_path_style": True}}
        cluster = aws.cluster(tmp_path, compute=(), tf_backend=backend)
        words = cluster.provision(ok=False).words
        assert "node_image_name on control-0: no image matches debian-13" in words
        aws.call("register_image", Name="own", RootDeviceName="/dev/sda1")
        cluster.vars["node_image_name"] = "own"
        # The file replaces the built-in one, whose attachments take twenty seconds.
        (cluster.folder / "volumes.tf").write_text("\ufeff# None.\r\n")
        cluster.vars["tf_cluster_templates"] = ["volumes.tf"]
        cluster.provision()
        assert aws.volumes() == {} and [
            it["Key"] for it in aws.call("list_objects", "s3", Bucket="states")["Contents"]
        ] == ["a ${b}"]

        cluster.execute(["rm", "-r", cluster.workspace, cluster.folder / ".muster", cluster.source / "zz-muster.yml"])
        assert "No changes: 1 server" in cluster.provision().plan
        assert "-migrate-state" in cluster.provision(ok=False, tf_backend=None).words

        (cluster.folder / "provider.tf").write_text(OTHER_ACCOUNT)
        words = cluster.provision(ok=False, tf_cluster_templates="volumes.tf,provider.tf").words
        assert "is in the account 123456789012, and these credentials are for 111111111111" in words
