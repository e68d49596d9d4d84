"""MPI over soft RoCE. The tests go in order."""

import pytest

from harness.guest_cloud import await_success

HOSTS = ["control-0", "login-0"]
# It stands where a real cluster has a card, on the cluster's own network.
SOFT_ROCE = """[Unit]
Wants=network-online.target
After=network-online.target
Before=slurmd.service
ConditionKernelVersion=!*-cloud-*
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=modprobe rdma_rxe
ExecStart=/bin/sh -c 'rdma link add rxe0 type rxe netdev $(ip r get 10.20.0.1 | sed -n "s,.* dev ,,p" | cut -d" " -f1)'
ExecStop=rdma link delete rxe0
[Install]
WantedBy=multi-user.target
"""
STATE = 'test "$(sinfo --noheader --nodes=login-0 --format=%T)" = {}'


@pytest.fixture(scope="module")
def fabric(cluster):
    for host in HOSTS:
        cluster.on(host, "cat >/etc/systemd/system/soft-roce.service; systemctl enable soft-roce", SOFT_ROCE)
        # With that check, UCX drops every datagram that soft RoCE delivers.
        cluster.on(host, "mkdir -p /etc/ucx; echo UCX_UD_VERBS_ETH_DGID_CHECK=n >/etc/ucx/ucx.conf")
    cluster.join("rdma", "compute")
    return cluster


def test_a_partition_that_is_partly_on_the_fabric_is_refused(fabric):
    whole, fabric.inventory["rdma"] = fabric.inventory["rdma"], {"hosts": {"login-0": {}}}
    words = fabric.site(ok=False).words
    fabric.inventory["rdma"] = whole
    assert "the partition cpu also has control-0" in words


def test_the_cloud_kernel_is_replaced_at_the_next_boot(fabric):
    assert "none of its RDMA links is up: run adhoc/reboot.yml" in fabric.site(ok=False).words
    fabric.adhoc("reboot", "--limit=rdma")
    for host in HOSTS:
        assert "cloud" not in fabric.on(host, "modinfo --filename ib_ipoib")
    fabric.site()
    assert not fabric.site().changed


def test_jobs_and_ssh_sessions_may_lock_all_memory(fabric):
    assert fabric.as_alice("ulimit -l; ulimit -S -l 64; srun bash -c 'ulimit -l'").split() == ["unlimited"] * 2


def test_mpi_runs_over_rdma(fabric):
    assert "went over RDMA on rxe0" in fabric.adhoc("hpctests", hpctests_hpl_size=200).words


def test_a_node_without_its_link_gets_no_jobs(fabric):
    fabric.on("login-0", "systemctl stop soft-roce")
    await_success(fabric, "control-0", STATE.format("drained"))
    assert "rxe0:1 is down" in fabric.reasons()
    fabric.on("login-0", "systemctl start soft-roce")
    await_success(fabric, "control-0", STATE.format("idle"))


def test_it_is_switched_off_again(fabric):
    del fabric.inventory["rdma"]
    assert "switch off rdma" in fabric.site().plan
    assert fabric.on("login-0", "grep ^pml /etc/openmpi/openmpi-mca-params.conf") == "pml = ^ucx"
