"""The test cloud of tests/testcloud, and projects in it.

The cloud listens only in a network namespace of its own, "the clients' network". pytest stays outside: commands go
in through `Cloud.prefix`, and this process's connections through `Cloud.socket`.
"""

import contextlib
import http.client
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from harness.waiting import wait_until

TESTCLOUD = Path(__file__).resolve().parents[1] / "testcloud" / "testcloud"
FOLDER = os.environ.get("MUSTER_TESTCLOUD", "/var/lib/muster-testcloud")
PORTS = {"identity": 5000, "compute": 8774, "network": 9696, "volume": 8776, "image": 9292, "placement": 8778}
BASES = {"identity": "/v3", "compute": "/v2.1", "network": "/v2.0", "volume": "/v3/{}", "image": "/v2", "placement": ""}
PORTS["dns"], BASES["dns"] = 9001, "/v2"
PORTS["key-manager"], BASES["key-manager"] = 9311, "/v1"
PORTS["share"], BASES["share"] = 8786, "/v2/{}"
MICROVERSIONS = {"compute": "2.96", "volume": "3.70", "placement": "1.39"}
USER_AGENT = "test-harness"

# In an order in which they can be deleted.
KINDS = {
    "servers": ("compute", "/servers", "/detail"),
    "server_groups": ("compute", "/os-server-groups", ""),
    "floatingips": ("network", "/floatingips", "?project_id={}"),
    "ports": ("network", "/ports", "?project_id={}"),
    "routers": ("network", "/routers", "?project_id={}"),
    "subnets": ("network", "/subnets", "?project_id={}"),
    "networks": ("network", "/networks", "?project_id={}"),
    "security_groups": ("network", "/security-groups", "?project_id={}"),
    "security_group_rules": ("network", "/security-group-rules", "?project_id={}"),
    "snapshots": ("volume", "/snapshots", "/detail"),
    "volumes": ("volume", "/volumes", "/detail"),
    "shares": ("share", "/shares", "/detail"),
}
# These differ after a change that was undone.
VOLATILE = {"updated", "updated_at", "revision_number"}

# A socket stays in the network in which it was made, whoever uses it.
SOCKET_MAKER = """
import socket
parent = socket.socket(fileno=0)
while parent.recv(1):
    with socket.socket() as made:
        socket.send_fds(parent, [b"."], [made.fileno()])
"""


class ApiError(Exception):
    def __init__(self, request, status, body):
        super().__init__(f"{request}: {status} {body}")
        self.status = status
        self.body = body


class Logged(NamedTuple):
    service: str
    method: str
    path: str
    status: int
    user_agent: str


class Cloud:
    """Starts the cloud and stops it; one that is already running is used, and left running."""

    def __init__(self, folder=FOLDER, options=()):
        self._testcloud = [str(TESTCLOUD), *options, str(folder)]
        self.logs = Path(folder) / "state" / "log"
        self.prefix = [*self._testcloud, "run"]
        self._lock = threading.Lock()
        self.has_shares = False

    def __enter__(self):
        self._is_ours = subprocess.run([*self._testcloud, "status"], check=False).returncode != 0
        if self._is_ours:
            self._control("start")
        self._channel, theirs = socket.socketpair()
        with theirs:
            # Without a terminal, sudo hands standard input on as it is.
            command = [*self.prefix, sys.executable, "-c", SOCKET_MAKER]
            self._maker = subprocess.Popen(command, stdin=theirs, start_new_session=True)
        try:
            self.admin = Project(self, "admin", "test")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._channel.close()
        self._maker.wait(timeout=30)
        if self._is_ours:
            self._control("stop")

    def _control(self, *arguments):
        subprocess.run([*self._testcloud, *arguments], stdout=subprocess.DEVNULL, check=True)

    def socket(self):
        """A new TCP socket in the clients' network."""
        with self._lock:
            self._channel.send(b".")
            _, (handle,), _, _ = socket.recv_fds(self._channel, 1, 1)
        os.set_inheritable(handle, False)
        return socket.socket(fileno=handle)

    def connect(self, address, port, timeout=120):
        connection = self.socket()
        connection.settimeout(timeout)
        try:
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection

    def http(self, port, method, path, body=None, headers=None):
        """One request to a port on the clients' loopback: the reply's status, headers and body."""
        client = http.client.HTTPConnection("127.0.0.1", port)
        with self.connect("127.0.0.1", port) as client.sock:
            client.request(method, path, body, headers or {})
            with client.getresponse() as reply:
                return reply.status, reply.headers, reply.read()

    def new_project(self):
        """An empty project with one member, who has the project's name."""
        named = {"name": f"test-{secrets.token_hex(4)}", "domain_id": "default"}
        project = self.admin.call("identity", "POST", "/projects", {"project": named})["project"]
        return self.new_member(project["id"], project["name"], project["name"])

    def new_member(self, project_id, project_name, name, roles=("member", "creator")):
        """The project, as a new member sees it. Once there is Barbican, the member may use that too."""
        call, password = self.admin.call, secrets.token_hex(12)
        user = {"name": name, "domain_id": "default", "password": password}
        user = call("identity", "POST", "/users", {"user": user})["user"]
        for role in call("identity", "GET", "/roles")["roles"]:
            if role["name"] in roles:
                call("identity", "PUT", f"/projects/{project_id}/users/{user['id']}/roles/{role['id']}")
        return Project(self, project_name, password, name)

    def _start_extra(self, action, service):
        def answers():
            with contextlib.suppress(OSError):
                return self.http(PORTS[service], "GET", "/")

        self._control(action)
        wait_until(answers, f"the service {service}")

    def start_dns(self):
        self._start_extra("dns", "dns")

    def start_keys(self):
        """Barbican, which from then on is in the catalog. Its default policy asks for the role `creator`."""
        self._start_extra("keys", "key-manager")
        if self._add_to_catalog("barbican", "key-manager", PORTS["key-manager"]):
            self.admin.call("identity", "POST", "/roles", {"role": {"name": "creator"}})

    def start_shares(self):
        """Manila, which from then on is in the catalog. The type `standard` is its default."""
        self._start_extra("shares", "share")
        call = self.admin.call
        self._add_to_catalog("manilav2", "sharev2", f"{PORTS['share']}/v2/$(project_id)s")
        for name, has_servers in ("standard", False), ("private", True):
            share_type = {"name": name, "extra_specs": {"driver_handles_share_servers": has_servers}}
            # Another worker may have been first.
            with contextlib.suppress(ApiError):
                call("share", "POST", "/types", {"share_type": share_type})

        def has_room():
            """The API's list of pools will not do: asked before a back end has reported, it stays empty."""
            log = (self.logs / "manila-scheduler.log").read_text()
            offered = re.findall(r"service update from .*'storage_protocol': '(\w+)'", log)
            return {"NFS", "CEPHFS"} <= set("_".join(offered).split("_"))

        try:
            wait_until(has_room, "Manila's back ends", 600)
        except AssertionError as error:
            logs = [log.read_text()[-3000:] for log in self.logs.glob("manila-s*.log")]
            raise AssertionError("\n".join([str(error), *logs])) from None
        self.has_shares = True

    def _add_to_catalog(self, name, kind, address):
        """Returns whether it was missing."""
        call = self.admin.call
        if call("identity", "GET", f"/services?type={kind}")["services"]:
            return False
        service = call("identity", "POST", "/services", {"service": {"name": name, "type": kind}})["service"]
        endpoint = {"service_id": service["id"], "interface": "public", "region_id": "RegionOne"}
        call("identity", "POST", "/endpoints", {"endpoint": endpoint | {"url": f"http://127.0.0.1:{address}"}})
        return True

    @contextlib.contextmanager
    def second_zone(self):
        """Nova and Cinder have the zone `annex` beside `nova`. Its servers must boot nothing."""
        call = self.admin.call

        def is_up():
            pools = call("volume", "GET", "/scheduler-stats/get_pools")["pools"]
            return any(it["name"].startswith("annex@") for it in pools) and self._hypervisor("annex")

        def enable(is_on):
            self.enable_hypervisor("annex", is_on)
            service = {"host": "annex@testcloud", "binary": "cinder-volume"}
            call("volume", "PUT", f"/os-services/{'enable' if is_on else 'disable'}", service)

        if call("compute", "GET", "/os-aggregates")["aggregates"]:
            enable(True)
        self._control("zone")
        wait_until(is_up, "the second zone", 300)
        if not call("compute", "GET", "/os-aggregates")["aggregates"]:
            made = call(
                "compute", "POST", "/os-aggregates", {"aggregate": {"name": "annex", "availability_zone": "annex"}}
            )
            call("compute", "POST", f"/os-aggregates/{made['aggregate']['id']}/action", {"add_host": {"host": "annex"}})
        try:
            yield
        finally:
            enable(False)

    def _hypervisor(self, host):
        """Nova lists it once its host is mapped to a cell."""
        found = self.admin.call("compute", "GET", "/os-hypervisors/detail")["hypervisors"]
        return next((it for it in found if it["service"]["host"] == host), None)

    def enable_hypervisor(self, host, is_on):
        service = self._hypervisor(host)["service"]["id"]
        self.admin.call("compute", "PUT", f"/os-services/{service}", {"status": "enabled" if is_on else "disabled"})

    def fail_spawns(self, server_name, count=1):
        """The next creates or rebuilds of servers of that name, in any project, end in ERROR."""
        self._control("fail", server_name, str(count))

    def requests(self):
        """Every request since the start, also those between services; each is logged just after its reply."""
        services = {"keystone": "identity", "nova": "compute", "neutron": "network", "cinder": "volume"}
        services |= {"glance": "image", "placement": "placement", "barbican": "key-manager", "manila": "share"}
        lines = (self.logs / "requests.log").read_text().split("\n")[:-1]
        return [
            Logged(services[service], method, path, int(status), agent)
            for _, service, method, path, status, _, agent in (line.split(" ", 6) for line in lines)
        ]


class Project:
    def __init__(self, cloud, name, password, user=None):
        self.cloud = cloud
        self.name, self.user = name, user or name
        self.password = password
        domain = {"domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": {"name": self.user, "password": password, **domain}}}
        request = {"auth": {"identity": identity, "scope": {"project": {"name": name, **domain}}}}
        headers, reply = self._send("identity", "POST", "/v3/auth/tokens?nocatalog", request, {})
        self.token = headers["X-Subject-Token"]
        self.id = reply["token"]["project"]["id"]
        self.user_id = reply["token"]["user"]["id"]

    @property
    def auth(self):
        """An entry for clouds.yaml."""
        return {
            "region_name": "RegionOne",
            "auth": {
                "auth_url": f"http://127.0.0.1:{PORTS['identity']}/v3",
                "username": self.user,
                "password": self.password,
                "project_name": self.name,
                "user_domain_name": "Default",
                "project_domain_name": "Default",
            },
        }

    def call(self, service, method, path, body=None, microversion=None):
        """The reply's JSON, or ApiError. `path` is what follows the API's version: `/servers`, `/ports`."""
        headers = {"X-Auth-Token": self.token}
        if version := microversion or MICROVERSIONS.get(service):
            headers["OpenStack-API-Version"] = f"{service} {version}"
        if service == "share":
            headers["X-OpenStack-Manila-API-Version"] = "2.46"
        if (service, method) == ("image", "PATCH"):
            headers["Content-Type"] = "application/openstack-images-v2.1-json-patch"
        return self._send(service, method, BASES[service].format(self.id) + path, body, headers)[1]

    def _send(self, service, method, path, body, headers):
        usual = {"User-Agent": USER_AGENT, "Accept": "application/json", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body)
        status, headers, reply = self.cloud.http(PORTS[service], method, path, data, usual | headers)
        if status >= 400:
            raise ApiError(f"{service} {method} {path}", status, reply.decode())
        return headers, json.loads(reply) if reply and "json" in headers.get("Content-Type", "") else None

    def list(self, kind):
        """The project's own resources of one of KINDS."""
        if kind == "shares" and not self.cloud.has_shares:
            return []
        service, path, query = KINDS[kind]
        return self.call(service, "GET", path + query.format(self.id))[kind]

    def create(self, kind, **fields):
        """Makes one of KINDS, and does not wait for it."""
        service, path, _ = KINDS[kind]
        return self.call(service, "POST", path, {kind[:-1]: fields})[kind[:-1]]

    def new_image(self, name, **properties):
        formats = {"disk_format": "raw", "container_format": "bare"}
        image = self.call("image", "POST", "/images", {"name": name, **formats, **properties})["id"]
        headers = {"X-Auth-Token": self.token, "Content-Type": "application/octet-stream"}
        status, _, reply = self.cloud.http(PORTS["image"], "PUT", f"/v2/images/{image}/file", bytes(1024), headers)
        assert status == 204, reply
        return image

    def wait_for(self, kind, resource_id, status):
        """The server, volume or share, once it has that status and no task."""
        service, path, _ = KINDS[kind]

        def settled():
            found = self.call(service, "GET", f"{path}/{resource_id}")[kind[:-1]]
            if found.get("OS-EXT-STS:task_state"):
                return None
            assert found["status"] == status or not found["status"].lower().startswith("error"), found
            return found["status"] == status and found

        return wait_until(settled, f"{resource_id} to be {status}")

    def new_share(self, name, protocol):
        return self.wait_for(
            "shares", self.create("shares", name=name, share_proto=protocol, size=1)["id"], "available"
        )

    def access_rules(self, share_id):
        return self.call("share", "GET", f"/share-access-rules?share_id={share_id}")["access_list"]

    def allow(self, share_id, kind, client, level="rw"):
        rule = {"access_type": kind, "access_to": client, "access_level": level}
        self.call("share", "POST", f"/shares/{share_id}/action", {"allow_access": rule})
        wait_until(lambda: all(it["state"] == "active" for it in self.access_rules(share_id)), "the rule")

    def resources(self):
        """Everything in the project, as {kind: {id: fields}}."""
        found = {kind: {it["id"]: _comparable(it) for it in self.list(kind)} for kind in KINDS}
        for floating in found["floatingips"].values():
            # It follows `port_id` after a moment.
            del floating["status"]
        for share in found["shares"].values():
            share["rules"] = _comparable(self.access_rules(share["id"]))
        keypairs = self.call("compute", "GET", "/os-keypairs")["keypairs"]
        return found | {"keypairs": {it["keypair"]["name"]: it["keypair"] for it in keypairs}}

    def set_quota(self, **limits):
        """By each service's own names: `instances`, `cores`, `port`, `floatingip`, `volumes`, `gigabytes`..."""
        admin = self.cloud.admin
        places = [("compute", "os-quota-sets", "quota_set"), ("volume", "os-quota-sets", "quota_set")]
        for service, collection, key in [*places, ("network", "quotas", "quota")]:
            path = f"/{collection}/{self.id}"
            known = admin.call(service, "GET", path)[key]
            if mine := {name: limits.pop(name) for name in known if name in limits}:
                # Or these two refuse a limit below what is in use.
                force = {} if service == "volume" else {"force": True}
                admin.call(service, "PUT", path, {key: mine | force})
        assert not limits, f"no service has the quotas {list(limits)}"

    def purge(self):
        """Deletes everything in the project but its default security group."""
        for kind in KINDS:
            if kind != "security_group_rules":
                wait_until(lambda kind=kind: not self._delete_all(kind), f"the {kind} to go")
        for it in self.call("compute", "GET", "/os-keypairs")["keypairs"]:
            self.call("compute", "DELETE", "/os-keypairs/" + quote(it["keypair"]["name"]))
        for image in self.call("image", "GET", f"/images?owner={self.id}&limit=1000")["images"]:
            self.call("image", "DELETE", f"/images/{image['id']}")

    def _delete_all(self, kind):
        """Returns what it found. What is busy now goes in a later round."""
        service, path, _ = KINDS[kind]
        found = [it for it in self.list(kind) if (kind, it.get("name")) != ("security_groups", "default")]
        for it in found:
            try:
                if it.get("locked"):
                    self.call(service, "POST", f"{path}/{it['id']}/action", {"unlock": None})
                if it.get("device_owner") == "network:router_interface":
                    interface = {"port_id": it["id"]}
                    self.call(service, "PUT", f"/routers/{it['device_id']}/remove_router_interface", interface)
                elif not {"deleting", "DELETED"} & {it.get("status"), it.get("OS-EXT-STS:task_state")}:
                    self.call(service, "DELETE", f"{path}/{it['id']}")
            except ApiError as error:
                if error.status not in (400, 404, 409):
                    raise
        return found


def _comparable(value):
    """Without volatile fields, and with lists sorted, as the database orders them as it likes."""
    if isinstance(value, dict):
        return {key: _comparable(inner) for key, inner in value.items() if key not in VOLATILE}
    if isinstance(value, list):
        return sorted(map(_comparable, value), key=lambda it: json.dumps(it, sort_keys=True))
    return value
