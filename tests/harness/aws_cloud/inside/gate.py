"""What AWS checks before it acts: the signature, the parameters, the policy and the rate."""

import json
import time

import botocore.session
import flask
import policy
from botocore.serialize import EC2Serializer
from botocore.validate import ParamValidator
from moto.iam.access_control import IAMRequest
from werkzeug.exceptions import HTTPException
from world import ACCOUNT, Refused, iam, is_muster

MODEL = botocore.session.get_session().get_service_model("ec2")
# How many at once, and how many more each second.
RATES = {"RunInstances": (5, 2), "StartInstances": (5, 2)}
buckets = {}


def admit_admin():
    iam.create_user("eu-west-1", "admin")
    key = iam.create_access_key("admin")
    key.access_key_id = key.secret_access_key = "testing"


def mischief(request, name):
    return json.loads(request.headers.get("Muster-Mischief", "{}")).get(name)


def admit(request):
    has_role = "X-Amz-Security-Token" in request.headers and request.current_account == ACCOUNT
    if not has_role and not is_muster(request):
        return
    action = request._get_action()
    # moto encodes a form anew, and so a space may differ from the one that was signed.
    body = flask.request.environ["muster.body"]
    try:
        signed = IAMRequest(ACCOUNT, request.method, request.raw_path, request.data, body, request.headers, action)
        signed.check_signature()
    except HTTPException:
        raise Refused("AuthFailure", f"The keys or the signature of {action} are wrong", 401, True) from None
    if signed._service == "ec2":
        check_parameters(action, request)
    if has_role:
        policy.enforce(signed._access_key, signed._service, action, request.params)
    if mischief(request, "is_throttled") or not take_turn(action):
        raise Refused("RequestLimitExceeded", "Request limit exceeded.", 503)


def check_parameters(action, request):
    """moto ignores a parameter that it does not know, so what it has read must give the same names again."""
    operation = MODEL.operation_model(action)
    report = ParamValidator().validate(request.params, operation.input_shape)
    if report.has_errors():
        raise Refused("InvalidParameterValue", f"{action}: {report.generate_report()}", is_violation=True)
    known = EC2Serializer().serialize_to_request(request.params, operation)["body"]
    if unknown := set(request.data) - set(known):
        raise Refused("UnknownParameter", f"{action} has no {sorted(unknown)}", is_violation=True)


def take_turn(action):
    most, each_second = RATES.get(action, (100, 10))
    now = time.monotonic()
    left, then = buckets.get(action, (most, now))
    left = min(most, left + (now - then) * each_second)
    buckets[action] = (left - 1 if left >= 1 else left, now)
    return left >= 1
