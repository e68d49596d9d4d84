"""Debian's cloud image boots with each module's user data, and finds its volumes among each cloud's kind of disks."""

import base64
import json

import pytest

from harness.commercial import Moto
from harness.vm_commercial import MOUNT_POINTS, VOLUMES, Server, by_label, mocked, on_google_cloud

MOUNT = {"muster.hpc.node_volumes": {"volumes": "{{ muster_node.volumes }}"}}


def has_booted_on(cluster, maker):
    """That ssh got in at all shows the user data's admin and host key."""
    assert cluster.on("control-0", "cat /sys/class/dmi/id/sys_vendor; hostname --short") == f"{maker}\ncontrol-0"
    assert json.loads(cluster.on("control-0", "cat /run/cloud-init/result.json"))["v1"]["errors"] == []
    assert "169.254.169.254" not in cluster.on("control-0", "cat /var/log/cloud-init.log")


def devices(cluster):
    return {label: cluster.on("control-0", f"findmnt -n -o SOURCE {path}") for label, path in MOUNT_POINTS.items()}


def of_each(cluster, script):
    """What the script prints of each volume's device, which is `$name` in /sys/block."""
    return {
        label: cluster.on("control-0", f"name={device.removeprefix('/dev/')}; {script}")
        for label, device in devices(cluster).items()
    }


def test_google_clouds_scsi_disks(tmp_path, network):
    server = on_google_cloud(tmp_path, network)
    cluster, names = server.cluster, server.disks
    with server.running():
        has_booted_on(cluster, "Google")
        cluster.tasks("control-0", MOUNT)
        serials = of_each(cluster, "udevadm info --query=property --property=ID_SERIAL --value /dev/$name")
        assert serials == {label: f"0Google_PersistentDisk_{name}" for label, name in names.items()}


@pytest.mark.slow
def test_azures_nvme_namespaces(tmp_path, network):
    cluster, resources = mocked(tmp_path, network, "azure")
    luns = by_label(resources("azurerm_virtual_machine_data_disk_attachment"), "lun")
    custom_data = resources("azurerm_linux_virtual_machine")["control-0"]["custom_data"]
    server = Server(cluster, base64.b64decode(custom_data).decode(), luns)
    with server.running():
        has_booted_on(cluster, "Microsoft Corporation")
        server.add_package("azure-vm-utils")
        cluster.tasks("control-0", MOUNT)
        assert of_each(cluster, "cat /sys/block/$name/nsid") == {label: str(lun + 2) for label, lun in luns.items()}


@pytest.mark.slow
def test_aws_nvme_serials_also_after_a_restart_in_another_order(tmp_path):
    with Moto() as aws:
        aws.call("register_image", Name="stock", RootDeviceName="/dev/xvda")
        cluster = aws.cluster(tmp_path, compute=(), node_volumes=VOLUMES)
        cluster.vars["node_image_name"] = "stock"
        cluster.provision()
        instance = cluster.nodes()["control-0"]["instance_id"]
        user_data = aws.call("describe_instance_attribute", InstanceId=instance, Attribute="userData")["UserData"]
        made = aws.volumes()
        ids = {label: made[f"{cluster.name}-{label}"]["VolumeId"] for label in MOUNT_POINTS}
        serials = {label: it.replace("-", "") for label, it in ids.items()}
        server = Server(cluster, base64.b64decode(user_data["Value"]).decode(), ids)
        with server.running():
            has_booted_on(cluster, "Amazon EC2")
            server.add_package("amazon-ec2-utils")
            cluster.site("--tags=volumes")
            assert of_each(cluster, "cat /sys/block/$name/device/serial") == serials
            before = devices(cluster)
            cluster.on("control-0", "sync")

        server.disks = dict(reversed(ids.items()))
        with server.running():
            assert of_each(cluster, "cat /sys/block/$name/device/serial") == serials
            assert devices(cluster) != before
            assert not cluster.site("--tags=volumes").changed
