"""What a project has before anything is made in it."""

import re

PROJECT_ID = "research"
PROJECT = f"projects/{PROJECT_ID}"
REGION = "europe-west4"
ZONES = [f"{PROJECT}/zones/{REGION}-{letter}" for letter in "abc"]
LINK = "https://www.googleapis.com/compute/v1/"
# CPUs, MiB and GPUs.
MACHINE_TYPES = {
    "n2-highcpu-2": (2, 2048, 0),
    "n4-highcpu-2": (2, 4096, 0),
    "e2-highcpu-2": (2, 2048, 0),
    "g2-standard-4": (4, 16384, 1),
}
QUOTAS = {"CPUS": 24, "N2_CPUS": 24, "PREEMPTIBLE_CPUS": 0, "NVIDIA_L4_GPUS": 1}


def path_of(link):
    return link[link.find("projects/") :] if "projects/" in link else f"{PROJECT}/{link}"


def last_part(link):
    return link.rsplit("/", 1)[-1]


def entry(path, **fields):
    return {"name": last_part(path), "selfLink": LINK + path, **fields}


def machine_type(path, cpus, memory, gpus):
    accelerators = {"accelerators": [{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": gpus}]}
    return entry(path, guestCpus=cpus, memoryMb=memory, **(accelerators if gpus else {}))


def unlisted(path):
    """A custom machine type."""
    size = re.fullmatch(r".*/machineTypes/(?:n2-|e2-)?custom-(\d+)-(\d+)", path)
    return size and machine_type(path, int(size[1]), int(size[2]), 0)


def takes_disk(flavor, disk_type):
    return disk_type.startswith("hyperdisk-") == flavor.startswith("n4-")


def stock():
    region = f"{PROJECT}/regions/{REGION}"
    quotas = [{"metric": metric, "limit": float(limit)} for metric, limit in QUOTAS.items()]
    entries = [
        entry(PROJECT, quotas=[{"metric": "CPUS_ALL_REGIONS", "limit": 32.0}]),
        entry(region, zones=[LINK + it for it in ZONES], quotas=quotas, status="UP"),
    ]
    for zone in ZONES:
        entries.append(entry(zone, region=LINK + region, status="UP"))
        entries += [machine_type(f"{zone}/machineTypes/{name}", *size) for name, size in MACHINE_TYPES.items()]
        entries += [entry(f"{zone}/diskTypes/{it}") for it in ("pd-standard", "pd-balanced", "hyperdisk-balanced")]
    for month in (7, 8, 9):
        path = f"projects/debian-cloud/global/images/debian-13-trixie-v20260{month}01"
        created = f"2026-0{month}-01T00:00:00.000-07:00"
        entries.append(entry(path, family="debian-13", creationTimestamp=created, diskSizeGb="10", status="READY"))
    return {path_of(it["selfLink"]): it for it in entries}
