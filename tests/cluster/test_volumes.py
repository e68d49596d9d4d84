"""Data volumes, on a cluster of one node."""

import json

import pytest

from harness.cluster import ROOT, Cluster, as_root, wait_for
from harness.traces import data_file, loop_of

ONE = {"label": "one", "size": 1, "mount_point": "/data/one", "mount_options": ["noatime"]}
TWO = {"label": "two", "size": 1, "filesystem": "ext4"}


@pytest.fixture(scope="module", autouse=True)
def volumes(single):
    single.vars["node_volumes"] = [ONE, TWO]
    single.up()
    single.on("control-0", "echo one >/data/one/name; echo two >/mnt/two/name")


def names(cluster):
    return cluster.on("control-0", "cat /data/one/name /mnt/two/name").split()


def test_volumes_are_formatted_and_mounted_as_asked(single):
    found = single.on("control-0", "findmnt --noheadings --raw --output=TARGET,FSTYPE,LABEL,VFS-OPTIONS").splitlines()
    assert any(line.startswith("/data/one xfs") and "noatime" in line for line in found)
    assert any(line.startswith("/mnt/two ext4") for line in found)


def test_a_bad_mount_option_is_refused_and_not_saved(single: Cluster) -> None:
    before = single.on("control-0", "cat /etc/fstab")
    volumes = [ONE | {"mount_options": ["noatme"]}, TWO]
    words = single.site("--tags=volumes", ok=False, node_volumes=volumes).words
    assert "/data/one with the options [noatme]" in words
    assert single.on("control-0", "cat /etc/fstab") == before and names(single) == ["one", "two"]


def test_a_full_state_volume_gives_its_reserve_to_slurm_and_is_reported(single: Cluster) -> None:
    def has_reserve() -> bool:
        return single.ssh("control-0", "test -s /var/lib/state/reserve").returncode == 0

    assert has_reserve()
    single.on("control-0", "cd /var/lib/state; fallocate -l $(($(df --output=avail -B1 . | tail -1) - 500000)) junk")
    wait_for(lambda: not has_reserve())
    assert single.run_job("", "echo ran") == "ran"
    assert "control-0 is nearly full" in single.adhoc("status", ok=False).words
    single.on("control-0", "rm /var/lib/state/junk")
    wait_for(has_reserve)


def test_two_volumes_presented_in_the_other_order_keep_their_mount_points(single):
    volumes = [single.volume("one"), single.volume("two")]
    devices = [loop_of(volume) for volume in volumes]
    single.power_off("control-0")
    as_root("losetup", "--detach", *devices)
    for device, volume in zip(reversed(devices), volumes):
        as_root("losetup", device, data_file(volume))
    single.vars["node_volumes"] = [TWO, ONE]
    single.up()
    assert [loop_of(volume) for volume in volumes] == devices[::-1]
    assert names(single) == ["one", "two"]


def test_a_larger_volume_grows_online_and_a_smaller_one_is_refused(single):
    boot = single.on("control-0", "systemctl show --property=InvocationID slurmctld")
    single.vars["home_volume_size"] = 3
    single.up()
    assert single.as_alice("df --output=size --block-size=G /home").split()[1] == "3G"
    assert single.on("control-0", "systemctl show --property=InvocationID slurmctld") == boot
    assert "cannot shrink to 2" in single.provision(ok=False, home_volume_size=2).words


def test_a_removed_volume_is_unmounted_and_kept_and_comes_back_whole(single):
    single.vars["node_volumes"] = [ONE]
    single.up()
    assert "/mnt/two" not in single.on("control-0", "cat /etc/fstab /proc/mounts")
    assert f"{single.name}-control-0-two (1 GB)" in single.provision().plan

    single.vars["node_volumes"] = [ONE, {**TWO, "filesystem": "xfs"}]
    single.provision()
    assert "stays ext4" in single.site().words
    assert names(single) == ["one", "two"]
    assert single.node_states() == {"control-0": "idle"}


def test_a_busy_volume_is_unmounted_only_from_a_server_that_goes(single):
    """The script is what OpenTofu's clouds run before a volume is detached."""
    device = f"/dev/disk/by-id/local-{single.volume('two')['id']}"
    script = (ROOT / "modules/converge/src/unmount.sh").read_text()
    single.on("control-0", "systemd-run --unit=writer sh -c 'trap \"\" TERM; exec sleep 600 >/mnt/two/open'")
    wait_for(lambda: "open" in single.on("control-0", "ls /mnt/two"))
    assert "busy" in single.ssh("control-0", f"sudo sh -s keep {device}", script).stderr
    assert single.on("control-0", "systemctl is-active writer") == "active"
    single.on("control-0", f"sh -s end {device}", script)
    assert "/mnt/two" not in single.on("control-0", "cat /proc/mounts")
    single.on("control-0", "systemctl reset-failed writer; mount /mnt/two")


def test_a_new_encrypted_volume_is_formatted_once_and_never_again(single):
    """Without its key, what was never written reads as noise."""
    single.vars["node_volumes"] = [ONE, TWO, {"label": "noise", "size": 1}]
    single.provision()
    device = f"/dev/disk/by-id/local-{single.volume('noise')['id']}"
    write_noise = (
        f"for at in $(seq 0 64 1023) 1023; do dd if=/dev/urandom of={device} bs=1M count=1 seek=$at conv=fsync; done"
    )
    single.on("control-0", write_noise)
    single.site("--tags=volumes")
    assert single.on("control-0", "findmnt --noheadings --output=FSTYPE /mnt/noise") == "xfs"

    checksum = f"head --bytes=1M {device} | cksum"
    for damage in (write_noise, f"blkdiscard --force {device}"):
        before = single.on("control-0", f"umount /mnt/noise || true; {damage}; {checksum}")
        assert "has had a file system" in single.site("--tags=volumes", ok=False).words
        assert single.on("control-0", checksum) == before

    single.vars["node_volumes"] = [ONE, TWO]
    single.provision(cluster_delete_volumes=[f"{single.name}-control-0-noise"])


@pytest.mark.slow
def test_a_volume_of_unknown_provenance_is_formatted_only_if_it_reads_as_zeros(single):
    single.vars["node_volumes"] = [ONE, TWO, {"label": "old", "size": 1}]
    single.provision()
    record = single.volume("old")
    del record["notes"]
    (single.folder / "record.json").write_text(json.dumps(record))
    as_root("cp", single.folder / "record.json", data_file(record).with_name("record.json"))
    device = f"/dev/disk/by-id/local-{record['id']}"
    single.on("control-0", f"dd if=/dev/urandom of={device} bs=1M count=1 conv=fsync")
    assert "holds data that is no known file system" in single.site("--tags=volumes", ok=False).words
    single.on("control-0", f"blkdiscard --force {device}")
    single.site("--tags=volumes")
    assert single.on("control-0", "findmnt --noheadings --output=FSTYPE /mnt/old") == "xfs"

    single.vars["node_volumes"] = [ONE, TWO]
    single.provision(cluster_delete_volumes=[f"{single.name}-control-0-old"])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("mkfs.xfs -q $device; dd if=/dev/zero of=$device bs=1M count=8", "data that is no known file system"),
        ("mkswap $device", "holds swap"),
    ],
)
def test_a_volume_that_is_not_blank_is_never_formatted(single, damage, words):
    single.vars["node_volumes"] = [ONE, TWO, {"label": "odd", "size": 1}]
    single.provision()
    device = f"/dev/disk/by-id/local-{single.volume('odd')['id']}"
    before = single.on("control-0", f"device={device}; ({damage}) >/dev/null 2>&1; cksum $device")
    assert words in single.site(ok=False).words
    assert single.on("control-0", f"cksum {device}") == before

    single.vars["node_volumes"] = [ONE, TWO]
    single.provision(cluster_delete_volumes=[f"{single.name}-control-0-odd"])
    assert {volume["key"]["label"] for volume in single.records("volumes")} == {"state", "home", "one", "two"}
