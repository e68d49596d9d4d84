"""Resources by id, with the rules that Resource Manager has for every kind."""

import copy
import re

SUBSCRIPTION = "/subscriptions/00000000-0000-0000-0000-000000000000"
REGION = "westeurope"
GROUP = "Microsoft.Resources/resourceGroups"


class Refusal(Exception):
    def __init__(self, status, code, message, headers=None):
        super().__init__(f"{code}: {message}")
        self.status, self.error, self.headers = status, {"code": code, "message": message}, headers or {}


def kind_of(path):
    """Such as `Microsoft.Network/virtualNetworks/subnets`, for a resource's id or its list's."""
    if "/providers/" not in path:
        return GROUP
    namespace, *rest = path.rsplit("/providers/", 1)[1].split("/")
    return "/".join([namespace, *rest[::2]])


def parent_of(id):
    return re.sub("(/providers/[^/]+)?/[^/]+/[^/]+$", "", id)


def is_within(id, scope):
    return f"{id.lower()}/".startswith(f"{scope.lower()}/")


def references(value):
    """The ids of the resources that a body names."""
    if isinstance(value, dict):
        for name, item in value.items():
            if name in ("id", "virtualMachineId") and "/resourcegroups/" in str(item).lower():
                yield item
            else:
                yield from item if name == "userAssignedIdentities" and item else references(item)
    elif isinstance(value, list):
        for item in value:
            yield from references(item)


def merged(old, patch):
    if not (isinstance(old, dict) and isinstance(patch, dict)):
        return patch
    whole = old | {
        name: it if name in ("tags", "identity") else merged(old.get(name), it) for name, it in patch.items()
    }
    return {name: it for name, it in whole.items() if it is not None}


class Kind:
    """What is special about one kind of resource."""

    def __init__(self, store):
        self.store = store

    def admit(self, new, old):
        """Refuses or completes what is about to be stored."""

    def finish(self, resource):
        """The end of the operation that has stored it."""

    def show(self, resource, query):
        """Adds to a copy, or hides from it."""

    def release(self, resource):
        """Refuses its deletion."""

    def removed(self, resource):
        pass


class Store:
    def __init__(self):
        self._resources, self._kinds = {}, {}

    def teach(self, kind, rules):
        self._kinds[kind.lower()] = rules

    def rules(self, id):
        return self._kinds.get(kind_of(id).lower()) or Kind(self)

    def find(self, id):
        return self._resources.get(id.lower())

    def get(self, id):
        if found := self.find(id):
            return found
        group = "/".join(id.split("/")[:5])
        is_of_group = "/resourcegroups/" in group.lower() and not self.find(group)
        raise Refusal(404, "ResourceGroupNotFound" if is_of_group else "ResourceNotFound", f"{id} was not found.")

    def all(self, kind=None, scope=SUBSCRIPTION):
        return [
            it
            for id, it in sorted(self._resources.items())
            if is_within(id, scope) and (kind is None or it["type"].lower() == kind.lower())
        ]

    def users(self, id):
        return [
            it for it in self.all() if it["id"] != id and id.lower() in map(str.lower, references(it["properties"]))
        ]

    def show(self, id, query=None):
        shown = copy.deepcopy(self.get(id))
        self.rules(id).show(shown, query or {})
        return shown

    def put(self, id, body):
        old, rules = self.find(id), self.rules(id)
        if parent_of(id).lower() != SUBSCRIPTION:
            self.get(parent_of(id))
        new = copy.deepcopy(body) | {"id": old["id"] if old else id, "name": id.split("/")[-1], "type": kind_of(id)}
        new["properties"] = (new.get("properties") or {}) | {"provisioningState": "Succeeded"}
        known = set(references(old))
        for other in references(new):
            if not is_within(other, id) and other not in known and not self.find(other):
                raise Refusal(400, "InvalidResourceReference", f"{other} was not found.")
        check_tags(new.get("tags") or {})
        rules.admit(new, old)
        self._resources[id.lower()] = new
        return new

    def remove(self, id):
        """What is scoped to it goes too, role assignments among them."""
        for it in self.all(scope=id):
            if self._resources.pop(it["id"].lower(), None):
                self.rules(it["id"]).removed(it)


def check_tags(tags):
    if len(tags) > 50 or any(len(value) > 256 or re.search(r"[<>%&\\?/]", name) for name, value in tags.items()):
        raise Refusal(400, "InvalidTag", "There are too many tags, or a name or value is not allowed.")
