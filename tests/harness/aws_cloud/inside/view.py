"""What the test's process may ask."""

import time

import images
from images import publish_debian  # noqa: F401
from instances import evict  # noqa: F401
from moto.sts.models import sts_backends
from world import ACCOUNT, REGION, changes, ec2, iam, root_of, tags_of


def _instances():
    return [it for it in ec2.all_instances() if it.state != "terminated"]


def _role_of(instance):
    association = ec2.iam_instance_profile_associations.get(instance.id)
    profile = association and association.iam_instance_profile
    return profile.roles[0] if profile in iam.instance_profiles.values() and profile.roles else None


def servers():
    return [
        {
            "host": tags.get("muster_host") or tags["Name"].removeprefix(f"{tags['muster_cluster']}-"),
            "id": it.id,
            "flavor": it.instance_type,
            "image": it.image_id,
            "is_pool": "muster_pool" in tags,
            "running": it.state == "running",
        }
        for it in _instances()
        for tags in [tags_of(it)]
    ]


def machines():
    def machine(instance):
        (interface,), root = instance.nics.values(), root_of(instance)
        public = [it.public_ip for it in ec2.addresses if it.eni is interface]
        attached = [ec2.get_volume(it.volume_id) for it in instance.block_device_mapping.values()]
        return {
            "id": instance.id,
            "address": interface.private_ip_address,
            "public_address": public[0] if public else None,
            "user_data": instance.user_data.decode(),
            "disk": root.id,
            "image": instance.image_id,
            "running": instance.state in ("pending", "running"),
            "volumes": [
                (f"by-id/nvme-Amazon_Elastic_Block_Store_{it.id.replace('-', '')}", it.id, it.size)
                for it in attached
                if it is not root
            ],
        }

    waits = [max(0, due - time.monotonic()) for due, _ in changes.values()]
    return {
        "machines": [machine(it) for it in _instances()],
        "images": images.sources,
        "next_change": min(waits, default=None),
    }


def keys(name):
    """The instance's role, and what the metadata service has for it."""
    if role := _role_of(ec2.get_instance(name)):
        session = sts_backends[ACCOUNT]["aws"].assume_role(REGION, name, role.arn, None, 6 * 3600, None)
        return role.name, {
            "Code": "Success",
            "Type": "AWS-HMAC",
            "AccessKeyId": session.access_key_id,
            "SecretAccessKey": session.secret_access_key,
            "Token": session.session_token,
            "Expiration": session.expiration.strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
    return None


def has_powers():
    return any(role.policies or role.managed_policies for role in map(_role_of, _instances()) if role)


def leftovers():
    return [it.id for it in ec2.volumes.values() if not it.attachment and "muster_cluster" not in tags_of(it)]


def resources():
    own = {it.id for it in ec2.vpcs.values() if not it.is_default}
    interfaces = [it for it in ec2.enis.values() if tags_of(it) or it.instance]
    made = [
        *_instances(),
        *interfaces,
        *ec2.volumes.values(),
        *ec2.addresses,
        *ec2.launch_templates.values(),
        *ec2.internet_gateways.values(),
        *[it for it in ec2.nat_gateways.values() if it.state != "deleted"],
    ]
    of_iam = [*iam.roles.values(), *iam.instance_profiles.values(), *iam.managed_policies.values()]
    return sorted([*own, *(it.id for it in made), *(it.arn for it in of_iam if ACCOUNT in it.arn)])
