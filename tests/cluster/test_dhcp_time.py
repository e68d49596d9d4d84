"""Control follows the time servers that DHCP names. Its systemd-networkd gets a lease from dnsmasq."""

import pytest

from harness import packages
from harness.cluster import wait_for

pytestmark = pytest.mark.slow

CLIENT = "[Match]\nName=campus\n[Network]\nDHCP=ipv4\n"
# The server is in a network namespace of its own, and names no router.
SERVER = """
systemctl stop campus-dhcp 2>/dev/null || true
while ip link show campus &>/dev/null; do sleep 0.1; done
systemd-run --unit=campus-dhcp unshare --net sh -ec '
  ip link add server up type veth peer campus netns 1
  ip address add 198.51.100.1/24 dev server
  exec dnsmasq --no-daemon --port=0 --no-ping --leasefile-ro --dhcp-range=198.51.100.50,198.51.100.60 \\
    --dhcp-option=option:router --dhcp-option=option:ntp-server,{}'
"""


def sources(cluster):
    return set(cluster.on("control-0", "chronyc -n -c sources | cut -d, -f3").split())


def test_control_follows_dhcp_unless_the_inventory_names_servers(new_cluster):
    cluster = new_cluster(compute=())
    cluster.provision()
    cluster.await_boot("control-0")
    packages.install(cluster, "control-0", ["dnsmasq-base"])
    cluster.on("control-0", "cat >/etc/systemd/network/05-campus.network; networkctl reload", CLIENT)
    cluster.on("control-0", SERVER.format("198.51.100.7,198.51.100.8"))
    wait_for(lambda: "198.51.100.8" in cluster.on("control-0", "networkctl status campus || true"))
    cluster.site()
    wait_for(lambda: sources(cluster) == {"198.51.100.7", "198.51.100.8"}, 20)

    cluster.restart("control-0")
    cluster.on("control-0", SERVER.format("198.51.100.9"))
    assert cluster.on("control-0", "systemctl is-system-running --wait || systemctl --failed") == "running"
    wait_for(lambda: sources(cluster) == {"198.51.100.9"}, 30)
    assert not cluster.site().changed

    cluster.site(chrony_servers=["198.51.100.20"])
    assert sources(cluster) == {"198.51.100.20"}
