"""What containers cannot show: the manifests on nodes that have a kernel, disks and a clock of their own."""

import re

import pytest

from harness.vm import Lab
from harness.vm_cluster import HOME_EXPORT, Cluster

NODE_IS_IDLE = 'test "$(sinfo --noheader --nodes=cpu-0 --format=%T)" = idle'
NO_CHANGE = {"control-0": [], "cpu-0": []}


@pytest.fixture(scope="module")
def cluster():
    with Lab() as lab:
        cluster = Cluster(lab)
        for machine in cluster.machines:
            machine.start()
        for machine in cluster.machines:
            machine.wait_for_boot()
        cluster.configure()
        yield cluster


def mounted(machine, path, column):
    return machine.sh(f"findmnt --noheadings --output={column} --mountpoint {path}")


def size_gb(machine, path):
    return round(int(machine.sh(f"df --block-size=1 --output=size {path}").split()[-1]) / 2**30)


def test_nodes_have_no_way_out_and_seek_no_metadata_service(cluster):
    for machine in cluster.machines:
        assert machine.sh("ip -4 route show default; ip -6 route show default") == ""
        assert machine.sh("cat /run/cloud-init/cloud-id") == "nocloud"
        assert "169.254" not in machine.sh("cat /var/log/cloud-init.log")


def test_a_second_run_changes_nothing(cluster):
    assert cluster.configure() == NO_CHANGE


def test_no_unit_has_failed(cluster):
    for machine in cluster.machines:
        assert machine.sh("systemctl --failed --no-legend") == ""


def test_homes_are_shared_over_nfs_4(cluster):
    assert mounted(cluster.compute, "/home", "FSTYPE") == "nfs4"
    assert {"hard", "nodev", "nosuid"} <= set(mounted(cluster.compute, "/home", "OPTIONS").split(","))
    assert "-3" in cluster.control.sh("cat /proc/fs/nfsd/versions").split()

    cluster.control.sh("echo there >~/from-control", user="alice")
    assert cluster.compute.sh("cat ~/from-control; echo back >~/from-compute", user="alice") == "there"
    assert cluster.control.sh("cat ~/from-compute", user="alice") == "back"
    assert cluster.control.sh(f"stat --format=%U {HOME_EXPORT}/alice/from-compute") == "alice"


def test_root_is_squashed_on_the_client(cluster):
    cluster.control.sh(f"install -d -m 1777 {HOME_EXPORT}/open")
    cluster.compute.sh("touch /home/open/by-root")
    assert cluster.control.sh(f"stat --format=%U {HOME_EXPORT}/open/by-root") == "nobody"
    assert b"Permission denied" in cluster.compute.run("touch /home/alice/by-root", check=False).stderr


def test_an_address_outside_the_exports_is_refused(cluster):
    listing = f"unshare --mount sh -ec 'mount -t nfs4 {cluster.control.address}:{HOME_EXPORT} /mnt; ls /mnt'"
    assert "alice" in cluster.compute.sh(listing).split()
    # Control is no client of its own.
    refused = cluster.control.run(listing, check=False)
    assert re.search(b"access denied|No such file or directory|Operation not permitted", refused.stderr), refused
    assert refused.stdout == b""


def test_a_job_runs_and_the_node_has_the_memory_that_slurm_expects(cluster):
    assert cluster.control.sh("cd; srun sh -c 'echo $SLURMD_NODENAME $PWD'", user="alice") == "cpu-0 /home/alice"
    offered = int(cluster.control.sh("sinfo --noheader --nodes=cpu-0 --format=%m"))
    measured = int(re.search(r"RealMemory=(\d+)", cluster.compute.sh("slurmd -C"))[1])
    assert measured / 2 < offered < measured
    assert cluster.control.sh("sinfo --noheader --list-reasons") == ""


def test_a_job_over_its_memory_is_killed(cluster):
    assert mounted(cluster.compute, "/sys/fs/cgroup", "FSTYPE") == "cgroup2"
    fill = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    cluster.control.sh(f"srun --mem=400 {fill}", user="alice")
    killed = cluster.control.run(f"srun --mem=100 {fill}", user="alice", check=False)
    assert killed.returncode != 0
    assert b"oom_kill" in killed.stderr


def test_the_compute_node_has_its_time_from_control(cluster):
    cluster.compute.wait_until("chronyc waitsync 1")
    _, source, stratum, *_ = cluster.compute.sh("chronyc -c -n tracking").split(",")
    assert (source, stratum) == (cluster.control.address, "11")
    # As in a container, it would only watch the clock.
    assert "-x" not in cluster.compute.sh("ps -o args= -C chronyd").split()


@pytest.mark.parametrize("path", [HOME_EXPORT, "/data"], ids=["xfs", "ext4"])
def test_a_volume_grows_while_it_is_in_use(cluster, path):
    machine, volume, filesystem = cluster.volumes[path]
    assert (mounted(machine, path, "FSTYPE"), size_gb(machine, path)) == (filesystem, 1)
    # Its working folder keeps the volume from being unmounted.
    machine.sh(f"echo kept >{path}/file; systemd-run --unit=busy --working-directory={path} sleep infinity")

    machine.extend(volume, 3)
    cluster.configure(tags=["volumes"])

    assert size_gb(machine, path) == 3
    assert machine.sh(f"cat {path}/file; systemctl is-active busy; systemctl stop busy").split() == ["kept", "active"]
    assert cluster.configure(tags=["volumes"]) == NO_CHANGE


def test_the_cluster_returns_by_itself_with_its_disks_in_another_order_and_control_late(cluster):
    control, compute = cluster.control, cluster.compute
    devices = {path: mounted(machine, path, "SOURCE") for path, (machine, *_) in cluster.volumes.items()}
    control.sh("echo kept >~/before-reboot", user="alice")
    for machine in compute, control:
        machine.power_off()
        machine.volumes.reverse()

    compute.start()
    compute.wait_for_boot()
    # Control is so late that the boot's own attempt at the homes has given up.
    compute.wait_until("journalctl --boot --unit=home.mount --grep='Failed with result'")
    control.start()
    control.wait_for_boot()
    compute.wait_until("systemctl is-active slurmd")
    control.wait_until(NODE_IS_IDLE)

    for path, (machine, volume, _) in cluster.volumes.items():
        device = mounted(machine, path, "SOURCE")
        assert device != devices[path]
        assert machine.sh(f"lsblk --noheadings --output=SERIAL {device}") == volume.serial
    assert mounted(control, "/home", "SOURCE") == mounted(control, HOME_EXPORT, "SOURCE")
    assert mounted(compute, "/home", "SOURCE") == f"{control.address}:{HOME_EXPORT}"
    assert control.sh("cd; srun cat before-reboot", user="alice") == "kept"
    assert cluster.configure() == NO_CHANGE


def test_a_client_recovers_after_the_server_is_rebuilt(cluster):
    control, compute = cluster.control, cluster.compute
    # It keeps one file open throughout, and blocks while the server is away.
    writer = "exec >~/ticks; until [ -e ~/stop ]; do echo tick; sync ~/ticks; sleep 1; done; echo end"
    compute.sh(f"systemd-run --uid=alice --unit=writer bash -ec '{writer}'")
    control.wait_until("test -s /home/alice/ticks")
    mount = mounted(compute, "/home", "ID")
    control.power_off()
    control.wipe_root_disk()
    control.start()
    control.wait_for_boot()
    cluster.configure(machines=[control])

    control.sh("touch ~/stop", user="alice")
    control.wait_until("grep -x end /home/alice/ticks")
    assert mounted(compute, "/home", "ID") == mount
    assert b"Permission denied" in compute.run("touch /home/alice/by-root", check=False).stderr
