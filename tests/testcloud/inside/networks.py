"""The data plane.

A provider network is a bridge in the clients' namespace, which so reaches it. A tenant network is a bridge in a
namespace of its own, with an uplink to `public` that passes only connections to its floating IPs.
"""

import ipaddress
from pathlib import Path

from commands import run

NAMESPACES = Path("/run/netns")
PREFIX = "network-"
PUBLIC = "public"
PUBLIC_GATEWAY = "203.0.113.1/24"
# Without an address of its own, a bridge borrows one from its ports, and ARP entries go stale as they come and go.
BRIDGE = "address 02:00:00:00:00:01 up type bridge"

# Guests have no default route, so a connection from outside comes to them from their subnet's gateway.
RULES = """
table ip router {
  map floating { type ipv4_addr : ipv4_addr; }
  chain arrive { type nat hook prerouting priority dstnat; iifname uplink dnat to ip daddr map @floating; }
  chain pass { type filter hook forward priority filter; oifname uplink ct status ! dnat drop; }
  chain leave { type nat hook postrouting priority srcnat; ct status dnat masquerade; }
}
"""


def make_public():
    run(f"ip link add {PUBLIC} {BRIDGE}")
    run(f"ip address add {PUBLIC_GATEWAY} dev {PUBLIC}")


def tenant_networks():
    return [path.name.removeprefix(PREFIX) for path in NAMESPACES.glob(f"{PREFIX}*")]


def plug(vif, guest_namespace, device):
    network = vif["network"]
    if bridge := network["meta"].get("physical_network"):
        ip = "ip"
        run(f"ip link add {bridge} {BRIDGE}", check=False)
    else:
        ip, bridge = f"ip -n {PREFIX}{network['id']}", "tenant"
        if network["id"] not in tenant_networks():
            _make_tenant_network(network["id"])
    peer = f"{device} address {vif['address']} netns {guest_namespace}"
    run(f"{ip} link add {vif['devname']} up master {bridge} type veth peer {peer}")
    for subnet in network["subnets"]:
        length = ipaddress.ip_network(subnet["cidr"]).prefixlen
        if gateway := (subnet["gateway"] or {}).get("address"):
            run(f"{ip} address replace {gateway}/{length} dev {bridge}")
        for fixed in subnet["ips"]:
            run(f"ip -n {guest_namespace} address add {fixed['address']}/{length} dev {device}")
    # Announces the address, which another port may have had a moment ago.
    run(f"ip netns exec {guest_namespace} tee /proc/sys/net/ipv4/conf/{device}/arp_notify", stdin="1")
    run(f"ip -n {guest_namespace} link set {device} up")


def _make_tenant_network(network_id):
    name = PREFIX + network_id
    run(f"ip netns add {name}")
    run(f"ip -n {name} link add tenant {BRIDGE}")
    run(f"ip link add up{network_id[:13]} up master {PUBLIC} type veth peer uplink netns {name}")
    run(f"ip -n {name} link set uplink up")
    run(f"ip netns exec {name} tee /proc/sys/net/ipv4/ip_forward", stdin="1")
    run(f"ip netns exec {name} nft --file -", stdin=RULES)


def remove_tenant_network(network_id):
    run(f"ip netns delete {PREFIX}{network_id}")


def add_floating(network_id, floating, fixed):
    name = PREFIX + network_id
    run(f"ip netns exec {name} nft add element ip router floating {{ {floating} : {fixed} }}")
    run(f"ip -n {name} route replace {ipaddress.ip_interface(PUBLIC_GATEWAY).network} dev uplink")
    run(f"ip -n {name} address replace {floating}/32 dev uplink")
    run(f"ip neighbour flush to {floating}")


def remove_floating(network_id, floating):
    name = PREFIX + network_id
    run(f"ip -n {name} address delete {floating}/32 dev uplink", check=False)
    run(f"ip netns exec {name} nft delete element ip router floating {{ {floating} }}", check=False)
