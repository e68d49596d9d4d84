"""Managed disks, and the images that are made of them."""

import uuid

from harness.azure_cloud import catalog
from harness.azure_cloud.store import Kind, Refusal, parent_of

DISKS = "Microsoft.Compute/disks"
VERSIONS = "Microsoft.Compute/galleries/images/versions"
IMAGE_GB = 30


class Disk(Kind):
    def admit(self, new, old):
        settings = new["properties"]
        settings["uniqueId"] = old["properties"]["uniqueId"] if old else str(uuid.uuid4())
        if settings["creationData"]["createOption"] != "FromImage":
            return
        reference = source_of(new)
        if not reference or ("galleryImageReference" in settings["creationData"]) != ("/galleries/" in reference["id"]):
            raise Refusal(400, "InvalidParameter", "The value of parameter imageReference is invalid.")
        catalog.image_of(reference)
        if settings.setdefault("diskSizeGB", IMAGE_GB) < IMAGE_GB:
            raise Refusal(409, "OperationNotAllowed", "The disk is smaller than the image's.")
        can = {"diskControllerTypes": "SCSI, NVMe", "acceleratedNetwork": True, "architecture": "x64"}
        settings |= {"osType": "Linux", "hyperVGeneration": "V2", "supportedCapabilities": can}

    def show(self, resource, query):
        resource["properties"]["diskState"] = "Unattached"
        for server in self.store.users(resource["id"]):
            resource["managedBy"], resource["properties"]["diskState"] = server["id"], "Attached"

    def release(self, resource):
        if users := self.store.users(resource["id"]):
            raise Refusal(409, "OperationNotAllowed", f"Disk {resource['name']} is attached to VM {users[0]['id']}.")


class Gallery(Kind):
    def admit(self, new, old):
        if "-" in new["name"]:
            raise Refusal(400, "InvalidParameter", "Gallery name is invalid.")
        if any(it["name"] == new["name"] and it is not old for it in self.store.all(new["type"])):
            raise Refusal(409, "Conflict", "The gallery name is not unique within the subscription.")


class Version(Kind):
    def __init__(self, store, servers, machines):
        super().__init__(store)
        self._servers, self._machines = servers, machines

    def admit(self, new, old):
        server = self.store.get(new["properties"]["storageProfile"]["source"]["virtualMachineId"])
        definition = self.store.get(parent_of(new["id"]))["properties"]
        disk = self._servers.root_of(server)["properties"]
        if self._servers.inner(server).is_generalized != (definition["osState"] == "Generalized"):
            raise Refusal(409, "Conflict", "The OS State in the parent gallery image is not that of the source.")
        if definition.get("hyperVGeneration", "V1") != disk["hyperVGeneration"]:
            raise Refusal(409, "Conflict", "The source has a different Hypervisor generation than the gallery image.")
        if not old:
            self._machines.save_image(server["properties"]["vmId"], new["id"])
        # The image does not need its source any longer.
        new["properties"]["storageProfile"] = {}


def source_of(disk):
    made = disk["properties"]["creationData"]
    return made.get("imageReference") or made.get("galleryImageReference")
