"""Guests for the servers of another cloud's stand-in. harness/machines sends its calls on standard input."""

import hashlib
import ipaddress
import itertools
import json
import os
import socket
import traceback
from pathlib import Path

import networks
import volumes
from commands import run
from guest import Guest

STOCK_IMAGE = "/srv/guest"
NETWORK = "machines"
POWER_OFF_SECONDS = 20
LONGEST_MESSAGE = 1 << 18
# The stand-ins give out the blocks that are meant for examples, from their first address.
networks.PUBLIC_GATEWAY = "198.18.0.1/24"


def file_name(cloud_id):
    """Some clouds' ids are paths."""
    return hashlib.sha256(cloud_id.encode()).hexdigest()[:16]


def config_drive(machine):
    return [
        ("openstack/latest/user_data", machine["user_data"]),
        ("openstack/latest/meta_data.json", json.dumps({"uuid": file_name(machine["id"])})),
    ]


def port(name, address):
    """All of a network's subnets are on one link."""
    subnet = ipaddress.ip_interface(f"{address}/16").network
    subnets = [{"cidr": str(subnet), "gateway": {"address": str(subnet[1])}, "ips": [{"address": address}]}]
    hardware = "02:01:" + ipaddress.ip_address(address).packed.hex(":")
    return {
        "id": name,
        "devname": name,
        "address": hardware,
        "network": {"id": NETWORK, "meta": {}, "subnets": subnets},
    }


class Hypervisor:
    """Root disks and volumes last until the end, since a stand-in does not tell when they are deleted."""

    def __init__(self):
        self._guests = {}
        self._names = {}
        self._images = {}
        self._image_of_disk = {}
        self._numbers = itertools.count()
        networks.make_public()

    def create(self, machine):
        name = self._names[machine["id"]] = f"m{os.environ['CGROUP'][-6:]}-{next(self._numbers)}"
        image = self._image_of_disk.setdefault(machine["disk"], self._images.get(machine["image"], STOCK_IMAGE))
        disk = file_name(machine["disk"])
        guest = self._guests[machine["id"]] = Guest(name, image, disk, config_drive(machine), ("by-id", "azure"))
        guest.plug(port(name, machine["address"]))

    def remove(self, machine_id):
        del self._names[machine_id]
        self._guests.pop(machine_id).remove()

    def start(self, machine):
        self._guests[machine["id"]].write_config_drive(config_drive(machine))
        self._guests[machine["id"]].start()

    def stop(self, machine_id):
        self._guests[machine_id].stop(POWER_OFF_SECONDS)

    def attach(self, machine_id, path, volume_id, gigabytes):
        self._size(volume_id, gigabytes)
        self._guests[machine_id].attach(file_name(volume_id), path.removeprefix("/dev/disk/"))

    def grow(self, machine_id, volume_id, gigabytes):
        self._size(volume_id, gigabytes)
        self._guests[machine_id].grow(file_name(volume_id))

    def detach(self, machine_id, volume_id):
        self._guests[machine_id].detach(file_name(volume_id))

    def publish(self, public_address, address):
        networks.add_floating(NETWORK, public_address, address)
        run(f"ip route replace {public_address}/32 dev {networks.PUBLIC}")

    def withdraw(self, public_address):
        networks.remove_floating(NETWORK, public_address)

    def save(self, machine_id, image):
        self._images[image] = self._guests[machine_id].save(f"image-{next(self._numbers)}")

    def listen(self, machine_id, port):
        """A socket on the guest's loopback, or with no guest on the clients'. It stays there, whoever uses it."""
        own = Path("/proc/self/ns/net")
        with own.open() as home, (networks.NAMESPACES / self._names[machine_id] if machine_id else own).open() as there:
            os.setns(there)
            try:
                return socket.create_server(("127.0.0.1", port), backlog=128)
            finally:
                os.setns(home)

    def ready(self):
        """Its answer is all that is asked for."""

    def _size(self, volume_id, gigabytes):
        file = volumes.data_file(file_name(volume_id))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        os.truncate(file, gigabytes << 30)


def main():
    hypervisor, channel = Hypervisor(), socket.socket(fileno=0)
    while message := channel.recv(LONGEST_MESSAGE):
        method, *arguments = json.loads(message)
        try:
            listener = getattr(hypervisor, method)(*arguments)
        except Exception:
            channel.send(traceback.format_exc().encode())
        else:
            socket.send_fds(channel, [b"done"], [listener.fileno()] if listener else [])
            if listener:
                listener.close()


main()
