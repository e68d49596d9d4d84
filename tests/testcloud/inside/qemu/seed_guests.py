"""Adds what virtual machines need: an image that boots, a flavor, and a volume type that is encrypted."""

import openstack

cloud = openstack.connect(cloud="admin")

with open("/srv/guest/image.qcow2", "rb") as data:
    formats = {"disk_format": "qcow2", "container_format": "bare"}
    cloud.image.create_image("debian-13-genericcloud", data=data, visibility="public", min_disk=3, **formats)

cloud.compute.create_flavor(name="guest", vcpus=1, ram=2048, disk=10)

encrypted = cloud.block_storage.create_type(name="encrypted")
cloud.block_storage.create_type_encryption(
    encrypted, provider="luks", cipher="aes-xts-plain64", key_size=256, control_location="front-end"
)
