"""The one account and region, and what changes there by itself."""

import json
import time
from xml.sax.saxutils import escape

from moto.core.models import DEFAULT_ACCOUNT_ID as ACCOUNT
from moto.ec2.models import ec2_backends
from moto.ec2.responses import EC2Response
from moto.iam.models import iam_backends

REGION = "eu-west-1"
ec2, iam = ec2_backends[ACCOUNT][REGION], iam_backends[ACCOUNT]["aws"]
# How long everything takes that is not done at once, in seconds.
DELAY = 1.5
# By the id of what will change: when, and how.
changes = {}


class Refused(Exception):
    """`is_violation`: Muster should not have asked."""

    def __init__(self, code, message, status=400, is_violation=False):
        self.code, self.message, self.status, self.is_violation = code, message, status, is_violation

    def reply(self):
        headers = {"Muster-Violation": json.dumps(f"{self.code}: {self.message}")} if self.is_violation else {}
        error = f"<Error><Code>{self.code}</Code><Message>{escape(self.message)}</Message></Error>"
        return self.status, headers, f"<Response><Errors>{error}</Errors><RequestID>0</RequestID></Response>"


def soon(key, change):
    changes[key] = (time.monotonic() + DELAY, change)


def settle():
    for key, (due, change) in list(changes.items()):
        if due <= time.monotonic():
            del changes[key]
            change()


def is_muster(request):
    return request.headers.get("User-Agent", "").startswith("muster/")


def for_muster(action):
    """Puts the function in place of moto's of that name, which it is given. OpenTofu is spared the delays."""
    as_moto_does = getattr(EC2Response, action.__name__, None)

    def either(request):
        return action(request, as_moto_does) if is_muster(request) or not as_moto_does else as_moto_does(request)

    setattr(EC2Response, action.__name__, either)


def tags_of(resource):
    return {it["key"]: it["value"] for it in resource.get_tags()}


def root_of(instance):
    return ec2.get_volume(instance.block_device_mapping[instance.root_device_name].volume_id)
