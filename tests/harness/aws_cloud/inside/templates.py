"""moto copies a launch template's own tags into its data, where the provider then finds them as drift."""

from moto.ec2.models.launch_templates import LaunchTemplateBackend


def create(backend, name, description, data, tags, as_moto_does=LaunchTemplateBackend.create_launch_template):
    others = [it for it in data.pop("TagSpecifications", []) if it["ResourceType"] != "launch-template"]
    return as_moto_does(backend, name, description, data | ({"TagSpecifications": others} if others else {}), tags)


LaunchTemplateBackend.create_launch_template = create
