"""Ephemeral disks become one file system for the jobs' /tmp, and no other disk is touched."""

from harness.vm_commercial import on_google_cloud

JOBS = "/var/spool/jobs"
MODELS = {
    "aws": "Amazon EC2 NVMe Instance Storage",
    "azure": "Microsoft NVMe Direct Disk v2",
    "gcp": "nvme_card0",
    "used": "nvme_card1",
    "lasting": "nvme_card-pd",
}
DEVICE = 'device() { echo /dev/$(grep -l "^$1 *$" /sys/block/*/device/serial | cut -d/ -f4); }; '


def converge(cluster, *options, wanted=True):
    shares = {"muster.hpc.node_shares": {"runs_jobs": True, "scratch": {"ephemeral_disks": wanted}}}
    return cluster.tasks("control-0", {"muster.hpc.node_command": {}}, shares, options=options)


def gigabytes(cluster):
    size = cluster.on("control-0", f"findmnt --noheadings --bytes --output=SIZE --mountpoint {JOBS} || echo 0")
    return round(int(size) / 1024**3)


def labels(cluster):
    label = "blkid --probe --output=value --match-tag=LABEL"
    return {name: cluster.on("control-0", f"{DEVICE}{label} $(device {name}) || true") for name in MODELS}


def test_nvme_disks_also_after_a_stop_and_when_it_is_switched_off(tmp_path, network):
    server = on_google_cloud(tmp_path, network)
    cluster, untouched = server.cluster, dict.fromkeys(MODELS, "") | {"used": "mine"}
    for name, model in MODELS.items():
        server.add_blank_disk(name, f"nvme,serial={name},model={model}")
    with server.running():
        cluster.on("control-0", DEVICE + "mkfs.ext4 -q -L mine $(device used)")
        assert converge(cluster, "--check").changed and labels(cluster) == untouched
        converge(cluster)
        assert gigabytes(cluster) == 3
        assert labels(cluster) == untouched | dict.fromkeys(["aws", "azure", "gcp"], "muster-jobs")
        assert not converge(cluster).changed
        cluster.on("control-0", "sync")

    # One comes back blank, as after a stop, and the others as after a reboot.
    server.add_blank_disk("aws", f"nvme,serial=aws,model={MODELS['aws']}")
    with server.running():
        # slurmd's start does that.
        cluster.on("control-0", "muster scratch")
        assert gigabytes(cluster) == 3 and not converge(cluster).changed

        cluster.on("control-0", f"mkdir -p {JOBS}/control-0/17")
        assert "A run at which none runs here" in converge(cluster, wanted=False).words
        cluster.on("control-0", f"rmdir {JOBS}/control-0/17")
        converge(cluster, wanted=False)
        assert (gigabytes(cluster), labels(cluster)) == (0, untouched)


def test_novas_disks_as_long_as_they_are_empty(tmp_path, network):
    server = on_google_cloud(tmp_path, network)
    cluster = server.cluster
    for number in range(3):
        server.add_blank_disk(f"ephemeral{number}", "virtio-blk-pci")
    server.add_blank_disk("volume", "virtio-blk-pci,serial=0d15c000-0000-4000-8")
    # As Nova and cloud-init leave them.
    prepare = """
        set -- $(lsblk --noheadings --nodeps --paths --output=NAME,SIZE /dev/vd? | awk '$2 == "1G" {print $1}')
        mkfs.vfat -I -n ephemeral0 $1; mkfs.ext4 -q -L ephemeral1 $2; mkfs.ext4 -q -L ephemeral3 $4
        mkfs.ext4 -q -L ephemeral2 -d /etc/apt $3
        echo "$1 /mnt auto defaults,nofail,comment=cloudconfig 0 2" >>/etc/fstab; mount /mnt; udevadm settle
    """
    with server.running():
        cluster.on("control-0", prepare)
        converge(cluster)
        assert gigabytes(cluster) == 2
        found = cluster.on("control-0", "blkid --probe --output=value --match-tag=LABEL /dev/vd? | grep -v config")
        assert found.split() == ["muster-jobs", "muster-jobs", "ephemeral2", "ephemeral3"]
        assert "cloudconfig" not in cluster.on("control-0", "cat /etc/fstab")
