"""The stand-in for Google Cloud refuses what breaks Google's description of its API."""

import json

import pytest

from harness.gcp_cloud import Cloud

ZONE = "/compute/v1/projects/research/zones/europe-west4-a"
DISK = {"name": "data", "sizeGb": "10"}
SERVER = {"name": "node", "machineType": "zones/europe-west4-a/machineTypes/n2-highcpu-2"}


class NoMachines:
    def sync(self, machines):
        assert not machines


@pytest.fixture
def google():
    return Cloud(NoMachines())


def ask(google, verb, path, query, body):
    token = google.tokens.issue(None)["access_token"]
    return google.answer(verb, f"{ZONE}/{path}", query, json.dumps(body), f"Bearer {token}")


def test_a_request_that_is_repeated_gets_its_first_operation(google):
    query = {"requestId": "00000000-0000-4000-a000-000000000001"}
    (status, first), (_, second) = (ask(google, "POST", "disks", query, DISK) for _ in range(2))
    assert status == 200 and first["name"] == second["name"]
    assert ask(google, "POST", "disks", {}, DISK)[0] == 409
    assert google.violations == []


@pytest.mark.parametrize(
    ("verb", "path", "query", "body", "words"),
    [
        ("POST", "discs", {}, DISK, "No method"),
        ("PUT", "disks", {}, DISK, "No method"),
        ("GET", "disks/Data", {}, None, "field 'disk'"),
        ("GET", "disks", {"pagetoken": "a"}, None, "no parameter pagetoken"),
        ("GET", "disks", {"maxResults": "many"}, None, "maxResults"),
        ("POST", "disks", {"requestId": "1"}, DISK, "requestId"),
        ("POST", "instances/node/detachDisk", {}, None, "deviceName is required"),
        ("POST", "instances/node/start", {}, DISK, "takes no body"),
        ("POST", "disks", {}, {"sizeGb": "10"}, "'resource.name' is required"),
        ("POST", "disks", {}, DISK | {"size": "10"}, "no field 'resource.size'"),
        ("POST", "disks", {}, DISK | {"sizeGb": "10GB"}, "resource.sizeGb"),
        ("POST", "disks", {}, DISK | {"name": "a" * 64}, "resource.name"),
        ("POST", "instances", {}, SERVER | {"disks": [{"boot": "true"}]}, "is no boolean"),
        ("POST", "instances", {}, SERVER | {"scheduling": {"provisioningModel": "spot"}}, "provisioningModel"),
        ("POST", "instances", {}, SERVER | {"metadata": {"items": [{"key": "a.b", "value": "c"}]}}, "items[0].key"),
    ],
)
def test_a_request_that_breaks_the_description_is_refused(google, verb, path, query, body, words):
    status, reply = ask(google, verb, path, query, body)
    assert status in (400, 404) and words in reply["error"]["message"]
    assert len(google.violations) == 1 and google.resources() == []
