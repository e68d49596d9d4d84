"""Instances, their disks, and images of those."""

import itertools

from harness.gcp_cloud.catalog import PROJECT, REGION, last_part, path_of, takes_disk
from harness.gcp_cloud.discovery import Refusal, ensure
from harness.gcp_cloud.iam import new_fingerprint
from harness.gcp_cloud.store import Store, check_fingerprint, merged, now
from harness.machines import Machine


def metadata_of(instance):
    return {it["key"]: it.get("value", "") for it in instance["metadata"].get("items", [])}


def _checked(metadata):
    items = metadata.get("items") or []
    sizes = [len(it.get("value", "").encode()) for it in items]
    ensure(len({it["key"] for it in items}) == len(items), "Metadata has duplicate keys")
    ensure(max(sizes, default=0) <= 256 << 10 and sum(sizes) < 512 << 10, "Metadata is too large")
    return {"items": items, "fingerprint": new_fingerprint()}


class Engine(Store):
    def __init__(self, machines, iam, lock):
        super().__init__(iam, lock, self._sync)
        self.machines, self.no_room, self.preempted = machines, set(), set()

    def root_disk(self, instance):
        return next((self.find(it["source"]) for it in instance["disks"] if it["boot"]), None)

    def loose_disks(self):
        attached = {it["source"] for instance in self.all("instances").values() for it in instance["disks"]}
        return [it for it in self.all("disks").values() if it["selfLink"] not in attached]

    def _sync(self):
        booted = [it for it in self.all("instances").values() if "lastStartTimestamp" in it and self.root_disk(it)]
        self.machines.sync([self._machine(it) for it in booted])

    def _machine(self, instance):
        root, size = self.root_disk(instance), self.find(instance["machineType"])
        (interface,) = instance["networkInterfaces"]
        data = [(it["deviceName"], self.find(it["source"])) for it in instance["disks"] if not it["boot"]]
        return Machine(
            id=instance["id"],
            address=interface["networkIP"],
            user_data=metadata_of(instance).get("user-data", ""),
            disk=root["id"],
            image=last_part(root["sourceImage"]),
            cpus=size["guestCpus"],
            ram_mib=size["memoryMb"],
            public_address=next((it["natIP"] for it in interface.get("accessConfigs", [])), None),
            volumes=tuple((f"by-id/google-{name}", disk["id"], int(disk["sizeGb"])) for name, disk in data),
            running=instance["status"] == "RUNNING",
        )

    def _disk(self, request, path, fields):
        """The fields of a new disk."""
        self.need(request, "disks.create", path)
        ensure(len(last_part(path)) <= 63, f"The name of {path} is too long")
        ensure(not fields.get("sourceDisk") and not fields.get("sourceSnapshot"), "The stand-in copies no disk")
        zone = path.rsplit("/", 2)[0]
        kind = fields.get("type") or f"{zone}/diskTypes/pd-standard"
        ensure(path_of(kind).startswith(f"{zone}/diskTypes/"), f"Invalid disk type {kind}: the URL is malformed")
        disk = fields | {"type": self.find(kind)["selfLink"], "sizeGb": str(fields["sizeGb"]), "status": "READY"}
        if fields.get("sourceImage"):
            self.need(request, "images.useReadOnly", fields["sourceImage"])
            image = self.find(fields["sourceImage"])
            ensure(int(disk["sizeGb"]) >= int(image["diskSizeGb"]), "The disk is smaller than the image")
            if image["status"] != "READY":
                raise Refusal(400, "resourceNotReady", f"The resource '{image['name']}' is not ready")
            disk["sourceImage"] = image["selfLink"]
        return disk

    def disks_insert(self, request):
        self.add(request.target, self._disk(request, request.target, request.body))
        yield

    def disks_resize(self, request):
        disk = self.find(request.target)
        ensure(int(request.body["sizeGb"]) > int(disk["sizeGb"]), "A disk can only grow")
        yield
        disk["sizeGb"] = str(request.body["sizeGb"])

    def images_insert(self, request):
        disk = self.find(request.body["sourceDisk"])
        (user,) = (it for it in self.all("instances").values() if self.root_disk(it) is disk)
        if user["status"] != "TERMINATED":
            raise Refusal(400, "resourceInUseByAnotherResource", f"The disk is being used by '{user['name']}'")
        image = self.add(request.target, request.body | {"status": "PENDING", "diskSizeGb": disk["sizeGb"]})
        self.machines.save_image(user["id"], image["name"])
        yield
        image["status"] = "READY"

    def _accounts(self, request, accounts):
        for account in accounts:
            self.need(request, "instances.setServiceAccount", request.target)
            self.iam.require(request.account, "iam.serviceAccounts.actAs", PROJECT)
            ensure(account["email"] in self.iam.accounts, f"The service account {account['email']} was not found")
        return accounts

    def _interface(self, request, given):
        self.need(request, "subnetworks.use", given["subnetwork"])
        subnet, address = self.find(given["subnetwork"]), given.get("networkIP")
        reserved = [path for path, it in self.all("addresses").items() if it["address"] == address]
        ensure(reserved and self.find(reserved[0])["subnetwork"] == subnet["selfLink"], f"{address} is not reserved")
        self.need(request, "addresses.useInternal", reserved[0])
        if given.get("accessConfigs"):
            self.need(request, "subnetworks.useExternalIp", given["subnetwork"])
        own = {"name": "nic0", "network": subnet["network"], "subnetwork": subnet["selfLink"]}
        return merged({}, given) | own | {"fingerprint": new_fingerprint()}

    def _scheduling(self, fields, size):
        given = {key: it for key, it in fields.get("scheduling", {}).items() if it not in ("", None, [])}
        is_spot = given.get("provisioningModel") == "SPOT"
        usual = {"onHostMaintenance": "TERMINATE" if is_spot else "MIGRATE", "automaticRestart": not is_spot}
        scheduling = usual | {"provisioningModel": "STANDARD"} | given
        if scheduling["onHostMaintenance"] == "MIGRATE":
            ensure(not (is_spot or size.get("accelerators") or fields.get("guestAccelerators")), "It cannot migrate")
        else:
            ensure(is_spot or not size["name"].startswith("e2-"), "e2 instances must migrate unless they are spot")
        ensure(not (is_spot and scheduling["automaticRestart"]), "A spot instance cannot restart automatically")
        return scheduling

    def instances_insert(self, request):
        path, fields = request.target, request.body
        zone = path.rsplit("/", 2)[0]
        if template := request.parameters.get("sourceInstanceTemplate"):
            self.need(request, "instanceTemplates.useReadOnly", template)
            fields = merged(self.find(template)["properties"], fields)
        for field in ("labels", "metadata", "tags"):
            if fields.get(field):
                self.need(request, f"instances.set{field.title()}", path)
        ensure(path_of(fields["machineType"]).startswith(f"{zone}/machineTypes/"), "machineType is no link in the zone")
        size = self.find(fields["machineType"])
        fields = fields | {
            "machineType": size["selfLink"],
            "serviceAccounts": self._accounts(request, fields.get("serviceAccounts") or []),
            "networkInterfaces": [self._interface(request, it) for it in fields["networkInterfaces"]],
            "scheduling": self._scheduling(fields, size),
            "metadata": _checked(fields.get("metadata", {})),
            "tags": fields.get("tags", {}) | {"fingerprint": new_fingerprint()},
        }
        root, *others = fields["disks"]
        for other in others:
            self.need(request, "disks.use", other["source"])
        ensure(root.get("boot") and not others, "The stand-in makes an instance with its root disk alone")
        asked = root["initializeParams"]
        disk_path = f"{zone}/disks/{asked.get('diskName') or last_part(path)}"
        disk = {"type": asked.get("diskType"), "sizeGb": asked["diskSizeGb"], "sourceImage": asked["sourceImage"]}
        disk = self._disk(request, disk_path, disk)
        ensure(takes_disk(size["name"], last_part(disk["type"])), f"{size['name']} cannot have {disk['type']}")
        instance = self.add(path, fields | {"status": "PROVISIONING", "disks": []})
        # Google attaches a disk that has the name already.
        disk = self.resources.get(disk_path) or self.add(disk_path, disk)
        self._attach(instance, disk, root)
        yield
        try:
            self._run(instance)
        except Refusal:
            self._remove(instance)
            raise

    def _run(self, instance):
        flavor, address = last_part(instance["machineType"]), instance["networkInterfaces"][0]["networkIP"]
        others = [it for it in self.all("instances").values() if it is not instance]
        if any(it["networkInterfaces"][0]["networkIP"] == address for it in others):
            raise Refusal(400, "IP_IN_USE_BY_ANOTHER_RESOURCE", f"IP '{address}' is already being used")
        series = flavor.split("-")[0]
        sizes = [self.find(it["machineType"]) for it in [instance, *others] if it["status"] != "TERMINATED"]
        cpus = sum(it["guestCpus"] for it in sizes if it["name"].startswith(f"{series}-"))
        for quota in self.find(f"regions/{REGION}")["quotas"]:
            if quota["metric"] == f"{series.upper()}_CPUS" and cpus > quota["limit"]:
                message = f"Quota '{quota['metric']}' exceeded.  Limit: {quota['limit']} in region {REGION}."
                raise Refusal(403, "QUOTA_EXCEEDED", message)
        if flavor in self.no_room:
            message = f"The zone '{path_of(instance['zone'])}' does not have enough resources available"
            raise Refusal(503, "ZONE_RESOURCE_POOL_EXHAUSTED", message)
        instance |= {"status": "RUNNING", "lastStartTimestamp": now()}

    def _remove(self, instance):
        self.resources.pop(path_of(instance["selfLink"]), None)
        for disk in instance["disks"]:
            if disk["autoDelete"]:
                self.resources.pop(path_of(disk["source"]), None)

    def _attach(self, instance, disk, given):
        taken = {it["index"] for it in instance["disks"]}
        index = 0 if given.get("boot") else next(it for it in itertools.count(1) if it not in taken)
        attached = {
            "source": disk["selfLink"],
            "deviceName": given.get("deviceName") or f"persistent-disk-{index}",
            "boot": index == 0,
            "autoDelete": bool(given.get("autoDelete")),
            "index": index,
            "mode": "READ_WRITE",
            "type": "PERSISTENT",
        }
        instance["disks"] = sorted([*instance["disks"], attached], key=lambda it: it["index"])

    def _stopped(self, request):
        instance = self.find(request.target)
        ensure(instance["status"] == "TERMINATED", f"{request.verb} needs an instance that is stopped")
        return instance

    def evict(self, instance, after):
        def end():
            if self.resources.get(path_of(instance["selfLink"])) is instance:
                instance["status"] = "TERMINATED"
                if instance["scheduling"].get("instanceTerminationAction") == "DELETE":
                    self._remove(instance)

        assert instance["scheduling"]["provisioningModel"] == "SPOT"
        self.preempted.add(instance["id"])
        self.later(after, end)

    def instances_delete(self, request):
        instance = self.find(request.target)
        instance["status"] = "STOPPING"
        yield
        self._remove(instance)

    def instances_stop(self, request):
        instance = self.find(request.target)
        instance["status"] = "STOPPING"
        yield
        instance["status"] = "TERMINATED"

    def instances_start(self, request):
        instance = self.find(request.target)
        ensure(self.root_disk(instance), "An instance without a boot disk cannot start")
        if instance["status"] == "RUNNING":
            yield
            return
        instance["status"] = "STAGING"
        yield
        try:
            self._run(instance)
        except Refusal:
            instance["status"] = "TERMINATED"
            raise

    def instances_attachDisk(self, request):
        self.need(request, "disks.use", request.body["source"])
        instance, disk = self.find(request.target), self.find(request.body["source"])
        if disk not in self.loose_disks():
            raise Refusal(400, "resourceInUseByAnotherResource", f"The disk '{disk['name']}' is already being used")
        ensure(disk["zone"] == instance["zone"], "The disk is in another zone")
        ensure(takes_disk(last_part(instance["machineType"]), last_part(disk["type"])), "It cannot have such a disk")
        ensure(not request.body.get("boot") or not self.root_disk(self._stopped(request)), "It has a boot disk")
        yield
        self._attach(instance, disk, request.body)

    def instances_detachDisk(self, request):
        instance = self.find(request.target)
        found = [it for it in instance["disks"] if it["deviceName"] == request.parameters["deviceName"]]
        ensure(found, f"No attached disk has the device name {request.parameters['deviceName']}")
        if found[0]["boot"]:
            self._stopped(request)
        yield
        instance["disks"].remove(found[0])

    def instances_setMetadata(self, request):
        instance, metadata = self.find(request.target), _checked(request.body)
        check_fingerprint(request.body.get("fingerprint"), instance["metadata"]["fingerprint"])
        yield
        instance["metadata"] = metadata

    def instances_setTags(self, request):
        instance = self.find(request.target)
        check_fingerprint(request.body.get("fingerprint"), instance["tags"]["fingerprint"])
        yield
        instance["tags"] = request.body | {"fingerprint": new_fingerprint()}

    def instances_setServiceAccount(self, request):
        accounts = self._accounts(request, [request.body] if request.body.get("email") else [])
        instance = self._stopped(request)
        yield
        instance["serviceAccounts"] = accounts
