"""Instances as EC2 has them, where moto is kinder: they take time, are listed late, and refuse the wrong state."""

import base64
import copy
import ipaddress
import itertools

from gate import mischief
from moto.core.responses import ActionResult
from moto.core.types import Base64EncodedString
from moto.ec2.models import elastic_ip_addresses, elastic_network_interfaces
from moto.ec2.models.instances import Instance, InstanceState, StateReason
from world import Refused, changes, ec2, for_muster, root_of, soon

CODES = {"pending": 0, "running": 16, "shutting-down": 32, "stopping": 64}
PAGE = 2
# By ClientToken: the request, and its reply.
answered = {}
tasks = []
unlisted = set()

# moto draws addresses by chance, and public ones from 127/8. A Machines has one network for all.
public, private = itertools.count(10), itertools.count(10)
elastic_ip_addresses.random_ip = lambda: f"203.0.113.{next(public)}"
elastic_network_interfaces.random_private_ip = lambda cidr, ipv6=False: str(ipaddress.ip_network(cidr)[next(private)])


def terminate(self, as_moto_does=Instance.terminate):
    """AWS frees the interfaces of a terminated server, and moto leaves them attached."""
    changes.pop(self.id, None)
    if self.state == "terminated":
        return self.instance_state
    state = as_moto_does(self)
    as_they_were = {index: copy.copy(interface) for index, interface in self.nics.items()}
    for interface in list(self.nics.values()):
        self.detach_eni(interface)
    self.nics = as_they_were
    return state


Instance.terminate = terminate


def pass_through(instance, state, arrive):
    instance._state = InstanceState(state, CODES[state])
    soon(instance.id, arrive)


def once(request, act):
    if not (token := request.params.get("ClientToken")):
        return act()
    if token not in answered:
        answered[token] = (copy.deepcopy(request.params), act())
    asked, reply = answered[token]
    if asked != request.params:
        raise Refused("IdempotentParameterMismatch", "The token was used with other parameters", is_violation=True)
    return reply


def in_state(name, *states):
    instance = ec2.get_instance(name)
    if instance.state not in states:
        raise Refused("IncorrectInstanceState", f"The instance '{name}' is {instance.state}")
    return instance


def check_user_data(decoded):
    if len(decoded) > 16384:
        raise Refused("InvalidParameterValue", "User data is limited to 16384 bytes", is_violation=True)


def check_tags(tags):
    if len(tags) > 50 or any(len(it["Key"]) > 128 or len(it.get("Value", "")) > 256 for it in tags):
        raise Refused("InvalidParameterValue", "There are too many tags, or one is too long", is_violation=True)


@for_muster
def run_instances(request, as_moto_does):
    def launch():
        given = request.params
        check_user_data(base64.b64decode(given["UserData"]))
        check_tags(given["TagSpecifications"][0]["Tags"])
        interface = ec2.get_network_interface(given["NetworkInterfaces"][0]["NetworkInterfaceId"])
        if interface.instance:
            raise Refused("InvalidNetworkInterface.InUse", f"Interface: [{interface.id}] in use.")
        if (flavor := given["InstanceType"]) in (mischief(request, "no_room") or []):
            message = f"We currently do not have sufficient {flavor} capacity in the Availability Zone you requested."
            raise Refused("InsufficientInstanceCapacity", message, 500)
        reply = as_moto_does(request)
        (instance,) = reply.result.instances
        if ec2._get_template_from_args(given["LaunchTemplate"]).data.get("InstanceMarketOptions"):
            instance.lifecycle = "spot"
        unlisted.add(instance.id)
        soon(("listed", instance.id), lambda: unlisted.remove(instance.id))
        pass_through(instance, "pending", lambda: soon(instance.id, instance.start))
        return reply

    return once(request, launch)


@for_muster
def describe_instances(request, _):
    found = ec2.describe_instances(filters=request._filters_from_querystring())
    found = [it for it in found if it.instances[0].id not in unlisted]
    start = int(request.params.get("NextToken", 0))
    token = str(start + PAGE) if found[start + PAGE :] else None
    return ActionResult({"Reservations": found[start : start + PAGE], "NextToken": token})


@for_muster
def create_tags(request, as_moto_does):
    check_tags(request.params["Tags"])
    return as_moto_does(request)


@for_muster
def terminate_instances(request, _):
    for instance in ec2.get_multi_instances_by_id(request.params["InstanceIds"]):
        if instance.state not in ("shutting-down", "terminated"):
            pass_through(instance, "shutting-down", instance.terminate)
    return ActionResult({})


@for_muster
def stop_instances(request, _):
    for name in request.params["InstanceIds"]:
        if (instance := in_state(name, "running", "stopping", "stopped")).state == "running":
            pass_through(instance, "stopping", instance.stop)
    return ActionResult({})


@for_muster
def start_instances(request, _):
    for name in request.params["InstanceIds"]:
        if (instance := in_state(name, "stopped", "pending", "running")).state == "stopped":
            pass_through(instance, "pending", instance.start)
    return ActionResult({})


@for_muster
def modify_instance_attribute(request, _):
    """moto would decode the user data twice."""
    instance, (encoded,) = in_state(request.params["InstanceId"], "stopped"), request.data["UserData.Value"]
    check_user_data(base64.b64decode(encoded, validate=True))
    instance.user_data = Base64EncodedString(encoded)
    return ActionResult({})


@for_muster
def create_replace_root_volume_task(request, _):
    def begin():
        instance = in_state(request.params["InstanceId"], "running")
        old, device, image = root_of(instance), instance.root_device_name, request.params.get("ImageId")
        size = ec2.amis[image].size if image else old.size
        if size < old.size:
            raise Refused("InvalidParameterValue", "The image's root volume is too small", is_violation=True)
        if any(it["InstanceId"] == instance.id and it["TaskState"] == "in-progress" for it in tasks):
            raise Refused("InvalidParameterValue", "The root volume is being replaced", is_violation=True)
        name = f"replacevol-{len(tasks):017x}"
        task = {"ReplaceRootVolumeTaskId": name, "InstanceId": instance.id, "TaskState": "in-progress"}
        deletes = request.params.get("DeleteReplacedRootVolume")

        def replace():
            task["TaskState"] = "succeeded" if instance.state == "running" else "failed"
            if instance.state != "running":
                return
            ec2.detach_volume(old.id, instance.id, device)
            instance.add_block_device(size, device, None, old.encrypted, True, None, old.volume_type)
            instance.image_id = image or instance.image_id
            if deletes:
                ec2.delete_volume(old.id)

        tasks.append(task)
        soon(name, replace)
        return ActionResult({"ReplaceRootVolumeTask": task})

    return once(request, begin)


@for_muster
def describe_replace_root_volume_tasks(request, _):
    if not 1 <= request.params.get("MaxResults", 1) <= 50:
        raise Refused("InvalidParameterValue", "MaxResults is from 1 to 50", is_violation=True)
    names = request._filters_from_querystring()["instance-id"]
    return ActionResult({"ReplaceRootVolumeTasks": [it for it in tasks if it["InstanceId"] in names]})


def evict(name):
    if (instance := ec2.get_instance(name)).state != "terminated":
        assert instance.lifecycle == "spot", f"{name} is no spot server"
        instance.terminate()
        code = "Server.SpotInstanceTermination"
        instance.state_reason = StateReason(f"{code}: Spot instance termination", code)
