"""Addresses, and what keeps a network's resources from being deleted."""

import ipaddress
import itertools
import time

from harness.azure_cloud.store import Kind, Refusal

INTERFACES = "Microsoft.Network/networkInterfaces"
SUBNETS = "Microsoft.Network/virtualNetworks/subnets"


class Used(Kind):
    def release(self, resource):
        if users := self.store.users(resource["id"]):
            raise Refusal(400, "InUseResourceCannotBeDeleted", f"{resource['id']} is in use by {users[0]['id']}.")


class Network(Kind):
    def admit(self, new, old):
        new["properties"].pop("subnets", None)

    def show(self, resource, query):
        resource["properties"]["subnets"] = self.store.all(SUBNETS, resource["id"])

    def release(self, resource):
        for subnet in self.store.all(SUBNETS, resource["id"]):
            Used(self.store).release(subnet)


class PublicAddress(Used):
    def __init__(self, store):
        super().__init__(store)
        self._numbers = itertools.count(10)

    def admit(self, new, old):
        new["properties"]["ipAddress"] = old["properties"]["ipAddress"] if old else f"192.0.2.{next(self._numbers)}"


class Interface(Kind):
    def __init__(self, store):
        super().__init__(store)
        self._reserved = {}

    def admit(self, new, old):
        new["properties"].pop("virtualMachine", None)
        (configuration,) = new["properties"]["ipConfigurations"]
        configuration["id"] = f"{new['id']}/ipConfigurations/{configuration['name']}"
        settings = configuration["properties"]
        settings["primary"] = True
        if settings["privateIPAllocationMethod"] == "Dynamic":
            settings["privateIPAddress"] = address_of(old) if old else self._free(settings["subnet"]["id"])

    def _free(self, subnet):
        settings = self.store.get(subnet)["properties"]
        network = ipaddress.ip_network(settings.get("addressPrefix") or settings["addressPrefixes"][0])
        # The machines of all networks share one bridge. Azure keeps a subnet's first four addresses.
        taken = set(map(address_of, self.store.all(INTERFACES)))
        return next(str(it) for it in itertools.islice(network, 4, None) if str(it) not in taken)

    def show(self, resource, query):
        for server in self.store.users(resource["id"]):
            resource["properties"]["virtualMachine"] = {"id": server["id"]}

    def claim(self, id, server):
        self._check_is_free(id, server)
        self._reserved[id.lower()] = (server.lower(), time.monotonic() + 180)

    def attach(self, id):
        """Until then it stays reserved, even if the request for its server is refused."""
        self._reserved.pop(id.lower(), None)

    def release(self, resource):
        self._check_is_free(resource["id"], "")

    def _check_is_free(self, id, server):
        if users := self.store.users(id):
            raise Refusal(400, "NicInUse", f"Network Interface {id} is used by existing resource {users[0]['id']}.")
        holder, until = self._reserved.get(id.lower(), (None, 0))
        if holder != server.lower() and time.monotonic() < until:
            message = "Nic(s) in request is reserved for another Virtual Machine for 180 seconds."
            raise Refusal(400, "NicReservedForAnotherVm", message)


def settings_of(interface):
    return interface["properties"]["ipConfigurations"][0]["properties"]


def address_of(interface):
    return settings_of(interface)["privateIPAddress"]


def teach(store):
    store.teach("Microsoft.Network/virtualNetworks", Network(store))
    store.teach("Microsoft.Network/publicIPAddresses", PublicAddress(store))
    store.teach(INTERFACES, Interface(store))
    for kind in ("virtualNetworks/subnets", "natGateways", "networkSecurityGroups", "applicationSecurityGroups"):
        store.teach(f"Microsoft.Network/{kind}", Used(store))
