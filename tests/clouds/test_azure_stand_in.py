"""Azure's stand-in refuses what Microsoft's description of the API does not have."""

import pytest

from harness.azure_cloud import Cloud
from harness.azure_cloud.store import REGION, SUBSCRIPTION

GROUP = f"{SUBSCRIPTION}/resourceGroups/hpc"
DISK = f"{GROUP}/providers/Microsoft.Compute/disks/data"
VERSION = "api-version=2023-04-02"


def disk(**settings):
    return {"location": REGION, "properties": {"creationData": {"createOption": "Empty"}, "diskSizeGB": 1} | settings}


@pytest.fixture
def cloud():
    """No server boots, so it needs no machines."""
    cloud = Cloud(machines=None)
    assert cloud.ask("PUT", f"{GROUP}?api-version=2022-09-01", {"location": REGION})[0] == 201
    return cloud


def test_a_request_that_keeps_to_it_is_carried_out(cloud):
    assert cloud.ask("PUT", f"{DISK}?{VERSION}", disk())[0] == 200
    assert (cloud.resources(), cloud.violations) == ([GROUP, DISK], [])


@pytest.mark.parametrize(
    ("method", "target", "body", "words"),
    [
        ("PUT", DISK, disk(), "no api-version"),
        ("PUT", f"{DISK}?api-version=2023-04-03", disk(), "no API version"),
        ("PUT", f"{DISK}?api-version=2024-03-01", disk(), "no such operation"),
        ("POST", f"{DISK}?{VERSION}", disk(), "no such operation"),
        ("PUT", f"{DISK}?{VERSION}&force=true", disk(), "takes no force"),
        ("DELETE", f"{DISK}?{VERSION}", disk(), "takes no body"),
        ("PUT", f"{DISK}?{VERSION}", None, "the body is no Disk"),
        ("PUT", f"{DISK}?{VERSION}", disk(diskSizeGb=1), "properties.diskSizeGb, which Disk has not"),
        ("PUT", f"{DISK}?{VERSION}", disk(diskSizeGB="1"), "diskSizeGB is no int"),
        ("PUT", f"{DISK}?{VERSION}", disk(creationData={}), "lacks createOption"),
        ("PUT", f"{DISK}?{VERSION}", disk(creationData={"createOption": "Blank"}), "not one of Empty"),
        ("PUT", f"{DISK}?{VERSION}", disk(uniqueId="mine"), "read-only"),
    ],
)
def test_a_request_that_breaks_it_is_refused(cloud, method, target, body, words):
    status, reply = cloud.ask(method, target, body)
    assert status == 400 and words in reply["error"]["message"]
    assert cloud.resources() == [GROUP] and len(cloud.violations) == 1
