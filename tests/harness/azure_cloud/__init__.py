"""A stand-in for Azure, which serves the real provider and Muster's client. Its servers are local nodes."""

import collections
import json
import tempfile
import threading
import time
import uuid
from email.utils import formatdate
from pathlib import Path
from urllib.parse import parse_qsl

from harness.azure_cloud import catalog, network, web
from harness.azure_cloud.access import ASSIGNMENTS, READER, TENANT, Access
from harness.azure_cloud.disks import DISKS, VERSIONS, Disk, Gallery, Version, source_of
from harness.azure_cloud.manager import Manager, later
from harness.azure_cloud.servers import SERVERS, Servers
from harness.azure_cloud.store import REGION, SUBSCRIPTION, Store, is_within
from harness.azure_cloud.tokens import ADMIN, SECRET, Tokens
from harness.machines import MachineCluster

# The provider insists on TLS, and control would not trust the test's certificate.
SECURE_PORT, PLAIN_PORT, METADATA_PORT = 8443, 8080, 8169
PLAIN, METADATA = f"http://127.0.0.1:{PLAIN_PORT}", f"http://127.0.0.1:{METADATA_PORT}"
IMAGES_GROUP = f"{SUBSCRIPTION}/resourceGroups/muster-images"
TOKEN_URL = f"{METADATA}/metadata/identity/oauth2/token?api-version=2018-02-01&resource={PLAIN}/"


class Cloud:
    flavors = tuple(catalog.FAMILIES)
    token_command = (
        "python3 -c 'import urllib.request as it; "
        f'print(it.urlopen(it.Request("{TOKEN_URL}", headers=dict(Metadata="true")), timeout=5).read())\''
    )

    def __init__(self, machines):
        self._machines, self._is_open = machines, False
        self.lock, self.store = threading.RLock(), Store()
        self.virtual_machines, self.access = Servers(self.store), Access(self.store)
        self.tokens = Tokens(self.store, self.virtual_machines, self.lock)
        network.teach(self.store)
        self.store.teach(SERVERS, self.virtual_machines)
        self.store.teach(DISKS, Disk(self.store))
        self.store.teach("Microsoft.Compute/galleries", Gallery(self.store))
        self.store.teach(VERSIONS, Version(self.store, self.virtual_machines, machines))
        self.no_room, self.intercept, self.violations = self.virtual_machines.no_room, None, []
        # The operations whose next reply to Muster is lost.
        self.loses = set()
        # How often Muster was throttled, was given a page, and so on.
        self.seen = collections.Counter()
        self._manager, self._synced = Manager(self), []

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        context, self._authority = web.certificate(Path(self._folder.name))
        self._machines.serve(SECURE_PORT, web.app(self._answer), context)
        self._machines.serve(PLAIN_PORT, web.app(self._answer))
        self._machines.serve(METADATA_PORT, web.app(self.tokens.metadata))
        self._is_open = True
        return self

    def __exit__(self, *_):
        with self.lock:
            self._is_open = False
        self._folder.cleanup()

    def _answer(self, request):
        if request.path == "/metadata/endpoints":
            signing_in = {"loginEndpoint": request.base, "audiences": [request.base], "identityProvider": "AAD"}
            cloud = {"name": "StandIn", "resourceManager": request.base, "microsoftGraphResourceId": request.base}
            # The provider insists on these, and uses neither.
            cloud["suffixes"] = {"storage": "storage.invalid", "keyVaultDns": "vault.invalid"}
            return 200, cloud | {"authentication": signing_in | {"tenant": "common"}}, {}
        return self.tokens.sign_in(request) if "/oauth2/" in request.path else self._manager.answer(request)

    def sync(self):
        servers = self.virtual_machines
        wanted = [servers.machine(it) for it in self.store.all(SERVERS) if servers.inner(it).power]
        if self._is_open and wanted != self._synced:
            self._machines.sync(wanted)
            self._synced = wanted

    def cluster(self, parent, **variables):
        environment = {
            "ARM_METADATA_HOSTNAME": f"127.0.0.1:{SECURE_PORT}",
            "ARM_TENANT_ID": TENANT,
            "ARM_CLIENT_ID": ADMIN,
            "ARM_CLIENT_SECRET": SECRET,
            # It would ask for the lists of regions and resource providers.
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
            "SSL_CERT_FILE": str(self._authority),
        }
        defaults = {
            "cluster_cloud": SUBSCRIPTION.split("/")[2],
            "cluster_region": REGION,
            "cluster_endpoints": {"compute": PLAIN, "sign_in": PLAIN, "metadata": METADATA},
            "node_flavor_name": self.flavors[0],
        }
        return MachineCluster(parent, "azure", self._machines, environment, **defaults | variables)

    def ask(self, method, target, body=None, principal=ADMIN):
        """A test's own request. Returns the status and the body."""
        path, _, query = target.partition("?")
        content = b"" if body is None else json.dumps(body).encode()
        headers = {"authorization": f"Bearer {self.tokens.issue(principal, PLAIN)}", "content-length": len(content)}
        request = web.Request(method, path, dict(parse_qsl(query)), headers, content, PLAIN)
        while (reply := self._manager.answer(request))[0] == 429:
            time.sleep(int(reply[2]["Retry-After"]))
        return reply[:2]

    def server(self, host):
        with self.lock:
            (found,) = [it for it in self.store.all(SERVERS) if _host_of(it) == host]
            return found

    def servers(self):
        with self.lock:
            return {
                _host_of(it): {
                    "id": it["properties"]["vmId"],
                    "flavor": it["properties"]["hardwareProfile"]["vmSize"],
                    "image": catalog.image_of(source_of(self.virtual_machines.root_of(it))),
                    "is_pool": "muster_pool" in it.get("tags", {}),
                    "running": self.virtual_machines.inner(it).power == "running",
                }
                for it in self.store.all(SERVERS)
            }

    def leftovers(self):
        with self.lock:
            return [it["id"] for it in self.store.all(DISKS) if source_of(it) and not self.store.users(it["id"])]

    def resources(self):
        with self.lock:
            ids = [it["id"] for it in self.store.all() if it["id"] != READER and it["type"] != VERSIONS]
        return [it for it in ids if not is_within(it, IMAGES_GROUP) or ASSIGNMENTS in it]

    def has_powers(self):
        with self.lock:
            principals = set(map(self.tokens.principal_of, self.store.all(SERVERS)))
            return any(it["properties"]["principalId"] in principals for it in self.store.all(ASSIGNMENTS))

    def evict(self, host, after=10):
        server = self.server(host)
        assert server["properties"].get("priority") == "Spot", f"{host} is no spot server"
        inner = self.virtual_machines.inner(server)

        def take():
            with self.lock:
                if server["properties"]["evictionPolicy"] == "Deallocate":
                    inner.power, inner.eviction = "deallocated", None
                elif (now := self.store.find(server["id"])) and self.virtual_machines.inner(now) is inner:
                    self.store.remove(server["id"])
                self.sync()

        if not after:
            return take()
        inner.eviction = {
            "EventId": str(uuid.uuid4()),
            "EventType": "Preempt",
            "ResourceType": "VirtualMachine",
            "Resources": [server["name"]],
            "EventStatus": "Scheduled",
            "NotBefore": formatdate(time.time() + after, usegmt=True),
            "EventSource": "Platform",
        }
        return later(after, take)


def _host_of(server):
    return server["properties"]["osProfile"]["computerName"]
