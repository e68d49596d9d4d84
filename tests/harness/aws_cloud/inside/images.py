"""Images that have a size, take time, and have a name to themselves."""

from moto.ec2.models.amis import Ami
from world import Refused, ec2, for_muster, root_of, soon

# By image: the instance that it was made of.
sources = {}


def mappings(self, as_moto_has=Ami.block_device_mappings.fget):
    (root,) = as_moto_has(self)
    return [root | {"Ebs": root["Ebs"] | {"VolumeSize": self.size}}]


Ami.size, Ami.block_device_mappings = 8, property(mappings)


def publish_debian():
    debian = {"name": "debian-13-amd64-20260101-1", "owner_id": "136693071363", "public": True}
    image = Ami(ec2, "ami-0deb13", root_device_type="ebs", root_device_name="/dev/xvda", **debian)
    ec2.amis[image.id] = image


@for_muster
def create_image(request, as_moto_does):
    instance = ec2.get_instance(request.params["InstanceId"])
    if any(it.name == request.params["Name"] for it in ec2.amis.values()):
        raise Refused("InvalidAMIName.Duplicate", "The AMI name is already in use")
    left_out = {it["DeviceName"] for it in request.params.get("BlockDeviceMappings", []) if "NoDevice" in it}
    if set(instance.block_device_mapping) - left_out != {instance.root_device_name}:
        raise Refused("Unsupported", "The image would hold data volumes", is_violation=True)
    reply = as_moto_does(request)
    image = ec2.amis[reply.result["ImageId"]]
    image.root_device_type, image.root_device_name = "ebs", instance.root_device_name
    image.size, image.state, sources[image.id] = root_of(instance).size, "pending", instance.id
    soon(image.id, lambda: setattr(image, "state", "available"))
    return reply
