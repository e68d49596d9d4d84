"""The region's sizes, quotas and marketplace."""

import re

from harness.azure_cloud.store import REGION, Refusal

CPUS = 2
FAMILIES = {"Standard_D2s_v5": "standardDSv5Family", "Standard_F2s_v2": "standardFSv2Family"}
QUOTAS = {
    "availabilitySets": "Availability Sets",
    "cores": "Total Regional vCPUs",
    "lowPriorityCores": "Total Regional Low-priority vCPUs",
    "standardDSv5Family": "Standard DSv5 Family vCPUs",
    "standardFSv2Family": "Standard FSv2 Family vCPUs",
}
DEBIAN = "Debian:debian-13:13-gen2"
VERSIONS = ["0.20261101.1", "0.20261201.1"]
IMAGE_PATH = "/publishers/(.+)/artifacttypes/vmimage/offers/(.+)/skus/(.+)/versions/?(.*)"


def sizes():
    has = [{"name": "vCPUs", "value": str(CPUS)}, {"name": "MemoryGB", "value": "2"}]
    size = {"resourceType": "virtualMachines", "locations": [REGION], "capabilities": has}
    others = [{"resourceType": "disks", "name": name} for name in ("Premium_LRS", "Standard_LRS")]
    return others + [size | {"name": name, "family": family} for name, family in FAMILIES.items()]


def usages(limits, used):
    return [
        {"name": {"value": name, "localizedValue": words}, "limit": limits[name], "currentValue": used(name)}
        for name, words in QUOTAS.items()
    ]


def quotas_of(server):
    if server["properties"].get("priority") == "Spot":
        return ["lowPriorityCores"]
    return ["cores", FAMILIES[server["properties"]["hardwareProfile"]["vmSize"]]]


def marketplace(path):
    """The list of an image's versions, or one of them."""
    *image, version = re.search(IMAGE_PATH, path, re.I).groups()
    if version:
        check_urn(":".join([*image, version]))
        return {"id": path, "name": version, "location": REGION}
    return [marketplace(f"{path}/{it}") for it in VERSIONS]


def check_urn(urn):
    if urn not in [f"{DEBIAN}:{it}" for it in VERSIONS]:
        raise Refusal(404, "PlatformImageNotFound", f"The platform image '{urn}' is not available.")
    return urn


def image_of(reference):
    """As Muster's tag has it."""
    if "id" not in reference:
        return check_urn(":".join(reference[it] for it in ("publisher", "offer", "sku", "version")))
    found = re.search(IMAGE_PATH, reference["id"], re.I)
    return check_urn(":".join(found.groups())) if found else reference["id"]
