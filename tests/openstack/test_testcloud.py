"""The test cloud and its proxy do what the other tests rely on."""

import base64
import json
import subprocess
import sys

import pytest

from harness.openstack import USER_AGENT, ApiError
from harness.proxy import Proxy
from harness.sandbox import NODE
from harness.waiting import wait_until

pytestmark = pytest.mark.slow

CIDR = "10.7.0.0/24"
SSH_OPTIONS = ["BatchMode=yes", "ConnectTimeout=3", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"]
FETCH = """
import sys, urllib.request as web
direct = web.build_opener(web.ProxyHandler({}))
print(direct.open(web.Request(sys.argv[1], headers={"X-Auth-Token": sys.argv[2]})).read().decode())
"""


class Lab:
    """A project with an ssh key, and short ways to make things in it."""

    def __init__(self, project, folder):
        self.project, self.key = project, folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        keypair = {"name": "key", "public_key": (folder / "key.pub").read_text()}
        project.call("compute", "POST", "/os-keypairs", {"keypair": keypair})
        lists = [("image", "images"), ("compute", "flavors"), ("network", "networks")]
        listed = [it for service, kind in lists for it in project.call(service, "GET", f"/{kind}")[kind]]
        self.ids = {it["name"]: it["id"] for it in listed}

    def network(self, cidr=CIDR):
        network = self.project.create("networks")["id"]
        subnet = self.project.create("subnets", network_id=network, cidr=cidr, ip_version=4)["id"]
        router = self.project.create("routers", external_gateway_info={"network_id": self.ids["public"]})["id"]
        self.project.call("network", "PUT", f"/routers/{router}/add_router_interface", {"subnet_id": subnet})
        return network

    def port(self, network, address=None):
        fixed = {"fixed_ips": [{"ip_address": address}]} if address else {}
        return self.project.create("ports", network_id=network, **fixed)

    def floating(self, port):
        return self.project.create("floatingips", floating_network_id=self.ids["public"], port_id=port["id"])

    def volume(self, **fields):
        return self.project.wait_for("volumes", self.project.create("volumes", **fields)["id"], "available")["id"]

    def server(self, name, *ports, image="debian-13", volumes=(), **fields):
        """Without an image, it boots from the first volume."""
        disks = [{"uuid": self.ids[image], "source_type": "image", "destination_type": "local"}] if image else []
        disks += [{"uuid": volume, "source_type": "volume", "destination_type": "volume"} for volume in volumes]
        fields["block_device_mapping_v2"] = [disks[0] | {"boot_index": 0}, *disks[1:]]
        fields |= {"imageRef": self.ids.get(image, ""), "flavorRef": self.ids["small"], "key_name": "key"}
        networks = [{"port": port["id"]} for port in ports] or "none"
        return self.project.create("servers", name=name, networks=networks, **fields)["id"]

    def act(self, server, status, **action):
        self.project.call("compute", "POST", f"/servers/{server}/action", action)
        return self.project.wait_for("servers", server, status)

    def ssh(self, address, script, stdin=b""):
        options = [f"-o{option}" for option in SSH_OPTIONS]
        command = ["ssh", "-F", "/dev/null", "-i", self.key, *options, f"debian@{address}", script]
        prefix = self.project.cloud.prefix
        return subprocess.run([*prefix, *command], input=stdin, capture_output=True, timeout=120, check=False)

    def sh(self, address, script):
        """Waits for the guest to have booted, and runs the script as root."""
        wait_until(lambda: self.ssh(address, "systemctl is-system-running --wait").stdout, f"ssh to {address}")
        done = self.ssh(address, "sudo bash -es", script.encode())
        assert done.returncode == 0, done
        return done.stdout.decode().strip()

    def node_service(self, address, **args):
        self.ssh(address, "cat >/tmp/node && chmod +x /tmp/node", NODE.read_bytes())
        request = json.dumps({"_ansible_module_name": "node_service", **args}).encode()
        result = json.loads(self.ssh(address, "sudo /tmp/node -", request).stdout)
        assert not result.get("failed"), result
        return result["changed"]


@pytest.fixture
def lab(project, tmp_path):
    return Lab(project, tmp_path)


def address_of(port):
    return port["fixed_ips"][0]["ip_address"]


def device_of(volume):
    return f"/dev/disk/by-id/virtio-{volume[:20]}"


def test_networks(lab, project):
    before = project.resources()
    first, twin, campus = lab.network(), lab.network(), lab.port(lab.ids["campus"])
    ports = {"a": lab.port(first, "10.7.0.5"), "b": lab.port(first, "10.7.0.6"), "c": lab.port(twin, "10.7.0.5")}
    user_data = base64.b64encode(b"#!/bin/sh\necho hello >/greeting").decode()
    lab.server("a", ports["a"], user_data=user_data)
    b = lab.server("b", ports["b"], campus)
    lab.server("c", ports["c"])
    floating = lab.floating(ports["a"])
    a_ip, b_ip = floating["floating_ip_address"], address_of(campus)
    c_ip = lab.floating(ports["c"])["floating_ip_address"]

    assert [lab.sh(address, "hostname") for address in (a_ip, b_ip, c_ip)] == ["a", "b", "c"]
    assert lab.sh(a_ip, "cat /greeting; systemctl is-system-running; cloud-id") == "hello\nrunning\nconfigdrive"
    assert lab.sh(a_ip, "ip route show default; grep -F 169.254 /var/log/cloud-init.log || true") == ""
    assert lab.sh(a_ip, "head -c3 </dev/tcp/10.7.0.6/22") == "SSH"
    with pytest.raises(OSError, match="unreachable"):
        project.cloud.connect("10.7.0.5", 22)

    extra = lab.port(lab.network("10.8.0.0/24"), "10.8.0.9")
    project.call("compute", "POST", f"/servers/{b}/os-interface", {"interfaceAttachment": {"port_id": extra["id"]}})
    project.call("network", "PUT", f"/floatingips/{floating['id']}", {"floatingip": {"port_id": extra["id"]}})
    wait_until(lambda: lab.ssh(a_ip, "hostname").stdout == b"b\n", "the floating IP to move")
    project.call("compute", "DELETE", f"/servers/{b}/os-interface/{extra['id']}")
    wait_until(lambda: "10.8.0.9" not in lab.sh(b_ip, "ip address"), "the port to go")

    assert project.resources() != before
    project.purge()
    assert project.resources() == before | {"keypairs": {}}


def test_power_and_volumes(lab, project):
    port, data, extra = lab.port(lab.ids["campus"]), lab.volume(size=1, volume_type="fast"), lab.volume(size=1)
    server, address = lab.server("node", port, volumes=[data]), address_of(port)
    lab.sh(address, f"mkfs.xfs -q {device_of(data)}; mount {device_of(data)} /mnt; echo kept | tee /mnt/file /file")

    attachments = f"/servers/{server}/os-volume_attachments"
    project.call("compute", "POST", attachments, {"volumeAttachment": {"volumeId": extra}})
    project.wait_for("volumes", extra, "in-use")
    project.call("volume", "POST", f"/volumes/{extra}/action", {"os-extend": {"new_size": 2}})
    wait_until(lambda: lab.sh(address, f"blockdev --getsize64 {device_of(extra)}") == str(2 << 30), "the new size")
    project.call("compute", "DELETE", f"{attachments}/{extra}")
    project.wait_for("volumes", extra, "available")
    assert lab.sh(address, "ls /dev/disk/by-id/*") == device_of(data)

    def boots():
        return lab.ssh(address, "test -e /file && sudo journalctl --quiet --list-boots").stdout.count(b"\n")

    lab.ssh(address, "sudo reboot")
    wait_until(lambda: boots() == 2, "the reboot from inside")
    lab.act(server, "ACTIVE", reboot={"type": "SOFT"})
    wait_until(lambda: boots() == 3, "the reboot")
    lab.act(server, "SHUTOFF", **{"os-stop": None})
    assert boots() == 0
    lab.act(server, "ACTIVE", **{"os-start": None})
    wait_until(lambda: boots() == 4, "the start")
    for count, decision in [(6, "revertResize"), (7, "confirmResize")]:
        lab.act(server, "VERIFY_RESIZE", resize={"flavorRef": lab.ids["medium"]})
        lab.sh(address, "true")
        lab.act(server, "ACTIVE", **{decision: None})
        wait_until(lambda count=count: boots() == count, decision)

    rebuild = {"imageRef": lab.ids["debian-13"]}
    project.cloud.fail_spawns("node")
    lab.act(server, "ERROR", rebuild=rebuild)
    assert lab.sh(address, "cat /file") == "kept"
    lab.act(server, "ACTIVE", rebuild=rebuild)
    assert lab.sh(address, f"test ! -e /file; mount {device_of(data)} /mnt; cat /mnt/file") == "kept"


def test_a_volume_backed_server(lab):
    port, root = lab.port(lab.ids["campus"]), lab.volume(size=10, imageRef=lab.ids["debian-13"])
    server = lab.server("node", port, image=None, volumes=[root])
    lab.sh(address_of(port), "touch /file")
    lab.act(server, "ACTIVE", reboot={"type": "HARD"})
    lab.sh(address_of(port), "test -e /file")
    lab.act(server, "ACTIVE", rebuild={"imageRef": lab.ids["debian-13"]})
    lab.sh(address_of(port), "test ! -e /file")


def test_the_stand_in_for_nfs(lab):
    ports, home = [lab.port(lab.ids["campus"]) for _ in range(2)], lab.volume(size=1)
    lab.server("control", ports[0], volumes=[home])
    node = lab.server("client", ports[1])
    control, client = map(address_of, ports)
    lab.sh(control, f"mkfs.xfs -q {device_of(home)}")
    lab.sh(client, "true")
    server = {
        "packages": ["nfs-kernel-server"],
        "mounts": [{"path": "/exports/home", "volume_id": home}],
        "files": [{"path": "/etc/exports.d/muster.exports", "content": f"/exports/home {client}(rw,mountpoint)\n"}],
        "units": [{"name": "nfs-server", "port": 2049}],
    }
    share = {"path": "/srv", "source": f"{control}:/exports/home", "type": "nfs", "options": ["hard", "_netdev"]}
    for changed in (True, False):
        assert lab.node_service(control, name="nfs_server", **server) == changed
        assert lab.node_service(client, name="nfs", packages=["nfs-common"], mounts=[share]) == changed
    lab.sh(control, "echo shared >/exports/home/file")
    lab.act(node, "ACTIVE", reboot={"type": "SOFT"})
    assert lab.sh(client, "cat /srv/file") == "shared"
    assert "access denied" in lab.sh(control, f"mount -t nfs {share['source']} /mnt 2>&1 || true")


def test_failures_and_quotas(lab, project, cloud):
    cloud.fail_spawns("flaky", 1)
    for status in ("ERROR", "ACTIVE"):
        server = project.wait_for("servers", lab.server("flaky", image="image-a"), status)["id"]
    failing = {"metadata": {"testcloud_fail": "spawn"}}
    lab.act(server, "ERROR", rebuild={"imageRef": lab.ids["image-b"], **failing})
    project.wait_for("servers", lab.server("doomed", image="image-a", **failing), "ERROR")

    project.set_quota(instances=1, network=0, volumes=0)
    for make in (lambda: lab.server("more", image="image-a"), lab.network, lambda: lab.volume(size=1)):
        with pytest.raises(ApiError, match=r"(?i)quota|overLimit"):
            make()
    wait_until(lambda: ("compute", "POST", "/v2.1/servers", 403, USER_AGENT) in cloud.requests(), "the log")


def through(proxy, project, service, method, path, body=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers |= {"X-Auth-Token": project.token, "Content-Type": "application/json"}
    status, headers, reply = project.cloud.http(proxy.ports[service], method, path, body and json.dumps(body), headers)
    return status, headers, json.loads(reply)


def test_the_proxy_injects_faults(proxy, project):
    def create():
        return through(proxy, project, "network", "POST", "/v2.0/networks", {"network": {}})

    def count(_):
        counts.append(len(project.list("networks")))

    counts = []
    proxy.when(position=0).answer(429, retry_after=3)
    proxy.when("POST", "/networks$").reset()
    proxy.when("POST", "/networks$").drop_reply()
    proxy.when(service="network").before(count).after(count)
    status, headers, _ = create()
    assert (status, headers["Retry-After"]) == (429, "3")
    for _ in range(2):
        with pytest.raises(ConnectionResetError):
            create()
    assert create()[0] == 201
    assert counts == [1, 2]
    assert [(it.forwarded, it.status) for it in proxy.requests] == [(False, 429), (False, None), *[(True, 201)] * 2]

    proxy.when().hang()
    with project.cloud.connect("127.0.0.1", proxy.ports["compute"], timeout=0.5) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with pytest.raises(OSError, match="timed out"):
            connection.recv(1)


def test_the_proxy_shows_an_older_cloud_with_small_pages(proxy, project):
    proxy.max_versions = {"compute": "2.60", "volume": "3.40"}
    proxy.page_size = 2
    assert through(proxy, project, "compute", "GET", "/v2.1/")[2]["version"]["version"] == "2.60"
    assert through(proxy, project, "volume", "GET", "/")[2]["versions"][0]["version"] == "3.40"
    assert through(proxy, project, "compute", "GET", "/v2.1/flavors", OpenStack_API_Version="compute 2.61")[0] == 406
    page = through(proxy, project, "compute", "GET", "/v2.1/flavors", OpenStack_API_Version="compute 2.60")[2]
    assert len(page["flavors"]) == 2
    assert page["flavors_links"][0]["href"].startswith(proxy.url("compute"))


def test_the_proxy_serves_tls_and_keeps_clients_on_it(cloud, project):
    with Proxy(cloud, tls=True) as proxy:
        entry = proxy.auth(project)
        command = [sys.executable, "-c", FETCH, entry["auth"]["auth_url"] + "/auth/catalog", project.token]
        trusting = subprocess.check_output([*cloud.prefix, "env", f"SSL_CERT_FILE={entry['cacert']}", *command])
        assert b"CERTIFICATE_VERIFY_FAILED" in subprocess.run([*cloud.prefix, *command], capture_output=True).stderr
    ours = tuple(map(proxy.url, proxy.ports))
    assert all(it["url"].startswith(ours) for kind in json.loads(trusting)["catalog"] for it in kind["endpoints"])
