"""A Manila back end of sparse files, which share_server.py shows to guests. A CephFS share only gets its keys."""

import base64
import json
import secrets
import shutil

import shares
from commands import run
from manila.share import driver

KINDS_OF_RULE = {"NFS": "ip", "CEPHFS": "cephx"}
SERVERS = {"NFS": shares.ADDRESS, "CEPHFS": f"{shares.ADDRESS}:6789"}


class Driver(driver.ShareDriver):
    def __init__(self, *args, **kwargs):
        super().__init__(False, *args, **kwargs)

    def create_share(self, context, share, share_server=None):
        data, root = shares.data_file(share["id"]), shares.root(share["id"])
        root.mkdir(parents=True)
        run(f"truncate --size={share['size']}G {data}")
        run(f"mkfs.xfs -q {data}")
        run(f"mount -o loop {data} {root}")
        shares.clients_file(share["id"]).write_text("[]")
        return [{"path": f"{SERVERS[share['share_proto']]}:/shares/{share['id']}"}]

    def extend_share(self, share, new_size, share_server=None):
        root = shares.root(share["id"])
        run(f"truncate --size={new_size}G {shares.data_file(share['id'])}")
        run(f"losetup --set-capacity {run(f'findmnt -nro SOURCE {root}')}")
        run(f"xfs_growfs {root}")

    def delete_share(self, context, share, share_server=None):
        run(f"umount --lazy {shares.root(share['id'])}", check=False)
        shutil.rmtree(shares.root(share["id"]).parent, ignore_errors=True)

    def update_access(self, context, share, access_rules, add_rules, delete_rules, update_rules, share_server=None):
        clients = [rule["access_to"] for rule in access_rules if rule["access_type"] == "ip"]
        shares.clients_file(share["id"]).write_text(json.dumps(clients))

        def outcome(rule):
            if rule["access_type"] != KINDS_OF_RULE[share["share_proto"]]:
                return {"state": "error"}
            key = base64.b64encode(secrets.token_bytes(28)).decode()
            return {"access_key": key} if rule["access_type"] == "cephx" else {}

        return {rule["access_id"]: outcome(rule) for rule in add_rules}

    def _update_share_stats(self, data=None):
        room = {"total_capacity_gb": 10000, "free_capacity_gb": 10000}
        super()._update_share_stats({"share_backend_name": "testcloud", "storage_protocol": "NFS_CEPHFS", **room})
