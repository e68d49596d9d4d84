"""Google Cloud's own habits: its images, its guest agent, and the disks that each machine series takes."""

import pytest

from harness import mocked_clouds
from harness.cluster import Cluster

# Runs on a Debian 13 node, whose cloud-init is hidden as if Google had made the image. It installs and reboots nothing.
FIRST_BOOT = """
mkdir -p /run/google/bin /run/google/sys/class/dmi/id; cd /run/google
for name in apt-get systemctl; do
  printf '#!/bin/sh\\necho "%s $*" >>/run/google/calls\\n' $name | install /dev/stdin bin/$name
done
for name in cut getent groupadd groupdel gpasswd mkdir sleep; do ln -sf "$(command -v $name)" bin/; done
rm -f /etc/cloud/cloud.cfg.d/99-muster.cfg
cat >script; PATH=/run/google/bin /bin/sh script
"""
# It only reads files, and starts no data source.
IDENTIFY = """
cd /run/google; echo 'Google Compute Engine' >sys/class/dmi/id/product_name
PATH_RUN_CI=$PWD/result PATH_SYS_CLASS_DMI_ID=$PWD/sys/class/dmi/id /usr/lib/cloud-init/ds-identify --force
cat result/cloud.cfg
"""


def made(tmp_path, flavor):
    """A cluster on the mock, and its resources."""
    cluster = mocked_clouds.without_a_cloud(tmp_path, "gcp", "existing", compute=(), node_public=True)
    cluster.compute["control-0"]["node_flavor_name"] = flavor
    return cluster, mocked_clouds.plan_and_apply(cluster, "gcp")[1]


def of_type(resources, kind):
    return [it["values"] for it in resources if it["type"] == f"google_compute_{kind}" and it["mode"] == "managed"]


@pytest.mark.slow
def test_after_the_startup_script_cloud_init_finds_its_source_and_gid_1000_is_free(tmp_path):
    (server,) = of_type(made(tmp_path, "n2-standard-2")[1], "instance")
    script = server["metadata"]["startup-script"]
    with Cluster(tmp_path, compute=()) as node:
        node.provision()
        node.await_boot("control-0")
        # What the guest agent does.
        node.on("control-0", "groupadd --gid 1000 google-sudoers; gpasswd --add games google-sudoers")
        node.on("control-0", FIRST_BOOT, script)
        assert node.on("control-0", "tail -1 /run/google/calls") == "systemctl reboot"
        assert node.on("control-0", IDENTIFY) == "datasource_list: [ GCE ]"
        assert node.on("control-0", "cat /etc/default/instance_configs.cfg") == "[InstanceSetup]\nset_host_keys = false"
        _, _, gid, members = node.on("control-0", "getent group google-sudoers").split(":")
        assert int(gid) < 1000 and members == "games"

        # The agent may also come second, and then finds the group there.
        node.on("control-0", "groupdel google-sudoers")
        node.on("control-0", FIRST_BOOT, script)
        assert node.on("control-0", "groupadd google-sudoers 2>/dev/null || echo $?; getent group 1000 || true") == "9"
        node.on(
            "control-0", "cat >/run/data; cloud-init schema --config-file /run/data", server["metadata"]["user-data"]
        )


def test_a_new_series_gets_hyperdisks(tmp_path):
    resources = made(tmp_path, "c4-standard-4")[1]
    (server,) = of_type(resources, "instance")
    disks = [server["boot_disk"][0]["initialize_params"][0], *of_type(resources, "disk")]
    assert [it["type"] for it in disks] == ["hyperdisk-balanced"] * 3


@pytest.mark.slow
def test_a_flavor_that_cannot_have_the_hosts_disks_is_refused_before_any_plan(tmp_path):
    cluster, resources = made(tmp_path, "n2-standard-2")
    mocked_clouds.store(cluster, resources)
    cluster.stand_in("tofu", '#!/bin/sh\n[ "$1" != plan ] && cat state.json\n')
    assert "OpenTofu's `plan` failed" in cluster.provision(ok=False, node_flavor_name="c3-standard-4").words
    words = cluster.provision(ok=False, node_flavor_name="c4-standard-4").words
    for disk in ("the root disk", "the volume home", "the volume state"):
        assert f"c4-standard-4 cannot have {disk}, of the type pd-balanced" in words
    words = cluster.provision(
        ok=False, node_flavor_name="c3-standard-4", node_root_volume={"size": 32, "type": "pd-standard"}
    ).words
    assert "node_root_volume.type" in words and "remove the type, or use pd-balanced" in words
