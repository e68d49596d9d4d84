"""Virtual machines."""

import base64
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

from harness.azure_cloud import catalog
from harness.azure_cloud.disks import source_of
from harness.azure_cloud.network import address_of, settings_of
from harness.azure_cloud.store import REGION, SUBSCRIPTION, Kind, Refusal, parent_of
from harness.machines import Machine

SERVERS = "Microsoft.Compute/virtualMachines"
LONGEST_USER_DATA = 87380


@dataclass
class Inner:
    """What a server's model does not show."""

    custom_data: str
    # Custom data is on a disc that only the first root disk sees.
    first_disk: str
    power: str | None = None
    started: str | None = None
    failure: dict | None = None
    is_generalized: bool = False
    eviction: dict | None = None


class Servers(Kind):
    def __init__(self, store):
        super().__init__(store)
        self.no_room, self._inner = set(), {}
        self.limits = dict.fromkeys(catalog.QUOTAS, 100)

    def inner(self, server):
        return self._inner[server["properties"]["vmId"]]

    def root_of(self, server):
        return self.store.get(server["properties"]["storageProfile"]["osDisk"]["managedDisk"]["id"])

    def used(self, quota):
        return catalog.CPUS * sum(quota in catalog.quotas_of(it) for it in self.store.all(SERVERS))

    def admit(self, new, old):
        settings = new["properties"]
        settings.pop("instanceView", None)
        new.pop("resources", None)
        if not settings.get("additionalCapabilities"):
            settings.pop("additionalCapabilities", None)
        custom_data = settings["osProfile"].pop("customData", None)
        if max(len(custom_data or ""), len(settings.get("userData") or "")) > LONGEST_USER_DATA:
            raise Refusal(400, "InvalidParameter", f"Custom data has a maximum length of {LONGEST_USER_DATA}.")
        if (size := settings["hardwareProfile"]["vmSize"]) not in catalog.FAMILIES:
            raise Refusal(400, "InvalidParameter", f"The value {size} provided for the VM size is not valid.")
        # A request without one leaves it as it is.
        identity = new.pop("identity", None) or (old or {}).get("identity")
        if identity and identity["type"] != "None":
            new["identity"] = identity
        if old:
            self._change(new, old, custom_data)
        else:
            self._create(new, custom_data)
        for disk in settings["storageProfile"].setdefault("dataDisks", []):
            if any(it is not old for it in self.store.users(disk["managedDisk"]["id"])):
                raise Refusal(409, "ConflictingUserInput", "The disk is already owned by another VM.")
        settings["provisioningState"] = "Updating" if old else "Creating"

    def _create(self, new, custom_data):
        settings, storage = new["properties"], new["properties"]["storageProfile"]
        size, linux = settings["hardwareProfile"]["vmSize"], settings["osProfile"].get("linuxConfiguration", {})
        if not linux.get("ssh", {}).get("publicKeys") and not settings["osProfile"].get("adminPassword"):
            raise Refusal(400, "InvalidParameter", "Authentication using either SSH or a password must be enabled.")
        if settings.get("priority") != "Spot" and settings.get("evictionPolicy"):
            raise Refusal(400, "EvictionPolicyCanBeSetOnlyOnAzureSpotVirtualMachines", "It is no spot VM.")
        image = catalog.image_of(storage["imageReference"])
        interface = interface_of(new)
        self.store.rules(interface).claim(interface, new["id"])
        if size in self.no_room and settings.get("priority") == "Spot":
            message = f"Following SKUs have failed for Capacity Restrictions: {size}' is currently not available."
            raise Refusal(409, "SkuNotAvailable", message)
        for quota in catalog.quotas_of(new):
            if self.used(quota) + catalog.CPUS > self.limits[quota]:
                message = f"Operation could not be completed as it results in exceeding approved {quota} quota."
                raise Refusal(409, "OperationNotAllowed", message)
        self.store.rules(interface).attach(interface)
        settings |= {"vmId": str(uuid.uuid4()), "timeCreated": datetime.now(UTC).isoformat()}
        root = storage["osDisk"]
        root["name"] = root.get("name") or f"{new['name']}_OsDisk_1_{uuid.uuid4().hex}"
        made = {"galleryImageReference": {"id": image}} if image[0] == "/" else {"imageReference": {"id": _path(image)}}
        disk = {
            "location": REGION,
            "zones": new.get("zones"),
            "tags": new.get("tags"),
            "sku": {"name": root["managedDisk"]["storageAccountType"]},
            "properties": {"creationData": {"createOption": "FromImage"} | made, "diskSizeGB": root["diskSizeGB"]},
        }
        disk = self.store.put(f"{parent_of(new['id'])}/providers/Microsoft.Compute/disks/{root['name']}", disk)
        root["managedDisk"]["id"] = disk["id"]
        self._inner[settings["vmId"]] = Inner(custom_data or "", disk["id"])

    def _change(self, new, old, custom_data):
        settings, before = new["properties"], old["properties"]
        if before["provisioningState"] == "Deleting":
            raise Refusal(409, "OperationNotAllowed", "The VM is marked for deletion.")
        if custom_data not in (None, self.inner(old).custom_data):
            raise Refusal(409, "PropertyChangeNotAllowed", "Changing property 'customData' is not allowed.")
        if settings["storageProfile"]["imageReference"] != before["storageProfile"]["imageReference"]:
            raise Refusal(409, "PropertyChangeNotAllowed", "Changing property 'imageReference' is not allowed.")
        settings |= {
            name: before[name] for name in ("vmId", "timeCreated", "userData") if name in before.keys() - settings
        }
        disk, had = self.root_of(new), self.root_of(old)
        if disk is had:
            return
        if disk["name"] != settings["storageProfile"]["osDisk"]["name"]:
            raise Refusal(409, "PropertyChangeNotAllowed", "Changing property 'osDisk.name' is not allowed.")
        traits = [
            (it.get("zones") or [], it["properties"]["diskSizeGB"], it["properties"].get("osType"))
            for it in (disk, had)
        ]
        if traits[0] != traits[1] or self.store.users(disk["id"]):
            raise Refusal(409, "OperationNotAllowed", "The disk is in use, or differs in zone, size or system.")

    def finish(self, resource):
        settings, inner = resource["properties"], self.inner(resource)
        if settings["provisioningState"] == "Deleting":
            raise Refusal(409, "OperationPreempted", "Operation execution has been preempted by a more recent one.")
        if inner.power is None:
            self._allocate(resource)
        settings["provisioningState"] = "Succeeded"

    def _allocate(self, server):
        settings, inner = server["properties"], self.inner(server)
        if settings["hardwareProfile"]["vmSize"] in self.no_room:
            code = "ZonalAllocationFailed" if server.get("zones") else "AllocationFailed"
            refusal = Refusal(409, code, "Allocation failed. We do not have sufficient capacity for the VM size.")
            settings["provisioningState"], inner.failure = "Failed", refusal.error
            raise refusal
        settings["provisioningState"], inner.power, inner.failure = "Succeeded", "running", None
        inner.started = datetime.now(UTC).isoformat()

    def act(self, id, action):
        """Returns the operation's end."""
        server = self.store.get(id)
        inner = self.inner(server)
        if action == "generalize":
            if inner.power not in ("stopped", "deallocated"):
                raise Refusal(409, "OperationNotAllowed", "The VM is not stopped.")
            inner.is_generalized = True
            return None
        if action == "start" and inner.is_generalized:
            raise Refusal(409, "OperationNotAllowed", "Operation 'start' is not allowed since the VM is generalized.")
        if action == "start":
            return lambda: self._allocate(server)
        if inner.power != "deallocated":
            inner.power = {"deallocate": "deallocating", "powerOff": "stopping"}[action]
        return lambda: setattr(inner, "power", "stopped" if inner.power == "stopping" else "deallocated")

    def view(self, server):
        inner, state = self.inner(server), server["properties"]["provisioningState"].lower()
        statuses = [{"code": f"ProvisioningState/{state}", "time": inner.started}]
        if state == "failed":
            statuses = [
                {"code": f"ProvisioningState/failed/{inner.failure['code']}", "message": inner.failure["message"]}
            ]
        return {"statuses": statuses + ([{"code": f"PowerState/{inner.power}"}] if inner.power else [])}

    def show(self, resource, query):
        wanted = query.get("$expand")
        if wanted != "userData":
            resource["properties"].pop("userData", None)
        if wanted == "instanceView":
            resource["properties"]["instanceView"] = self.view(resource)

    def removed(self, resource):
        storage = resource["properties"]["storageProfile"]
        for disk in [storage["osDisk"], *storage["dataDisks"]]:
            if disk.get("deleteOption") == "Delete":
                self.store.remove(disk["managedDisk"]["id"])
        for interface in resource["properties"]["networkProfile"]["networkInterfaces"]:
            if interface.get("properties", {}).get("deleteOption") == "Delete":
                self.store.remove(interface["id"])

    def machine(self, server):
        settings, inner, root = server["properties"], self.inner(server), self.root_of(server)
        interface = self.store.get(interface_of(server))
        public = settings_of(interface).get("publicIPAddress")
        # cloud-init takes the metadata service's user data when there is no custom data.
        user_data = (root["id"] == inner.first_disk and inner.custom_data) or settings.get("userData", "")
        disks = {
            it["lun"]: self.store.get(it["managedDisk"]["id"])["properties"]
            for it in settings["storageProfile"]["dataDisks"]
        }
        return Machine(
            id=settings["vmId"],
            address=address_of(interface),
            user_data=base64.b64decode(user_data).decode(),
            disk=root["properties"]["uniqueId"],
            image=catalog.image_of(source_of(root)),
            public_address=public and self.store.get(public["id"])["properties"]["ipAddress"],
            volumes=tuple((f"azure/scsi1/lun{lun}", it["uniqueId"], it["diskSizeGB"]) for lun, it in disks.items()),
            running=inner.power == "running",
        )


def interface_of(server):
    (interface,) = server["properties"]["networkProfile"]["networkInterfaces"]
    return interface["id"]


def _path(urn):
    template = "/locations/{}/publishers/{}/artifacttypes/vmimage/offers/{}/skus/{}/versions/{}"
    return f"{SUBSCRIPTION}/providers/Microsoft.Compute{template.format(REGION, *urn.split(':'))}"
