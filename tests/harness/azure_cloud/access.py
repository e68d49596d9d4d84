"""Managed identities, roles and their assignments, and what they allow."""

import time
import uuid
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from harness.azure_cloud.store import SUBSCRIPTION, Kind, Refusal, is_within, kind_of, parent_of, references

TENANT = "11111111-1111-1111-1111-111111111111"
IDENTITIES = "Microsoft.ManagedIdentity/userAssignedIdentities"
ROLES = "Microsoft.Authorization/roleDefinitions"
ASSIGNMENTS = "Microsoft.Authorization/roleAssignments"
READER = f"{SUBSCRIPTION}/providers/{ROLES}/acdd72a7-3385-48ef-bd42-f606fba81ae7"
# What a request needs on each other resource that its body names.
LINKED = {
    "Microsoft.Compute/disks": "write",
    "Microsoft.Compute/galleries/images/versions": "read",
    "Microsoft.Compute/images": "read",
    "Microsoft.Compute/proximityPlacementGroups": "write",
    "Microsoft.Compute/virtualMachines": "write",
    IDENTITIES: "assign/action",
}


class Identity(Kind):
    def admit(self, new, old):
        ids = {name: str(uuid.uuid4()) for name in ("principalId", "clientId")}
        new["properties"] = old["properties"] if old else ids | {"tenantId": TENANT}


class Role(Kind):
    def admit(self, new, old):
        settings, now = new["properties"], datetime.now(UTC).isoformat()
        if any(it["properties"]["roleName"] == settings["roleName"] and it is not old for it in self.store.all(ROLES)):
            raise Refusal(409, "RoleDefinitionWithSameNameExists", "A role with the same name already exists.")
        settings |= {"createdOn": old["properties"]["createdOn"] if old else now, "updatedOn": now}

    def release(self, resource):
        if any(it["properties"]["roleDefinitionId"] == resource["id"] for it in self.store.all(ASSIGNMENTS)):
            raise Refusal(409, "RoleDefinitionHasAssignments", "There are existing role assignments referencing it.")


class Access(Kind):
    """The rules for assignments."""

    def __init__(self, store):
        super().__init__(store)
        # The seconds until a new assignment works.
        self.lag = 0
        self._works_from, self._revoked = {}, []
        store.teach(IDENTITIES, Identity(store))
        store.teach(ROLES, Role(store))
        store.teach(ASSIGNMENTS, self)
        reader = {"roleName": "Reader", "assignableScopes": [""], "permissions": [{"actions": ["*/read"]}]}
        store.put(READER, {"properties": reader})

    def admit(self, new, old):
        settings = new["properties"]
        settings["scope"] = parent_of(new["id"])
        role = self.store.find(settings["roleDefinitionId"])
        if not role or not any(is_within(settings["scope"], it) for it in role["properties"]["assignableScopes"]):
            raise Refusal(400, "RoleDefinitionDoesNotExist", "The role cannot be assigned at this scope.")
        if any(_grant(it) == _grant(new) and it is not old for it in self.store.all(ASSIGNMENTS)):
            raise Refusal(409, "RoleAssignmentExists", "The role assignment already exists.")
        self._works_from[new["id"]] = time.monotonic() + self.lag

    def removed(self, resource):
        self._revoked.append(self._powers(resource))

    def catch_up(self):
        self._works_from = dict.fromkeys(self._works_from, 0)

    def _powers(self, assignment):
        settings = assignment["properties"]
        return settings | {"permissions": self.store.get(settings["roleDefinitionId"])["properties"]["permissions"]}

    def allows(self, principal, action, scope, ever=False):
        """With `ever`, an assignment also counts before it works and after it was revoked."""

        def has(permission, part):
            return any(fnmatchcase(action.lower(), it.lower()) for it in permission.get(part) or [])

        working = [it for it in self.store.all(ASSIGNMENTS) if ever or self._works_from[it["id"]] <= time.monotonic()]
        return any(
            has(permission, "actions") and not has(permission, "notActions")
            for it in [*map(self._powers, working), *(self._revoked if ever else [])]
            if it["principalId"] == principal and is_within(scope, it["scope"])
            for permission in it["permissions"]
        )

    def refusal(self, principal, action, scope, body, ever=False):
        words = f"The client '{principal}' does not have authorization to perform action '{{}}' over scope '{{}}'."
        if not self.allows(principal, action, scope, ever):
            return Refusal(403, "AuthorizationFailed", words.format(action, scope))
        for other in references(body):
            linked = f"{kind_of(other)}/{LINKED.get(kind_of(other), 'join/action')}"
            if not self.allows(principal, linked, other, ever):
                return Refusal(403, "LinkedAuthorizationFailed", words.format(linked, other))
        return None


def _grant(assignment):
    return [assignment["properties"][it].lower() for it in ("scope", "principalId", "roleDefinitionId")]
