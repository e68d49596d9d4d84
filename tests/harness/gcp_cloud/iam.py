"""Service accounts, custom roles and policies, and what they allow."""

import base64
import json
import re
import secrets
import time

from harness.gcp_cloud.catalog import PROJECT, PROJECT_ID
from harness.gcp_cloud.discovery import Refusal, ensure

# All of the conditions' language that the stand-in knows.
TERM = re.compile(r"resource\.name\.(starts|ends)With\('([^']*)'\)")
# Of the resources here, only these have a name in a condition.
NAMED = re.compile(r".*/(instances|disks|images|instanceTemplates)/[^/]+")


def new_fingerprint():
    return base64.b64encode(secrets.token_bytes(8)).decode()


def holds(expression, name):
    def value(term):
        return str(bool(NAMED.fullmatch(name) and getattr(name, f"{term[1]}with")(term[2])))

    logic = TERM.sub(value, expression).replace("&&", "and").replace("||", "or")
    ensure(re.fullmatch(r"(True|False|and|or|[() ])+", logic), f"The condition cannot be read: {expression}")
    return eval(logic)


class Iam:
    def __init__(self):
        self.accounts, self.roles, self.policies = {}, {}, {}
        # The seconds that a new binding takes to work.
        self.delay = 0
        # How many requests have been refused for that.
        self.too_early = 0
        self._since = {}

    def grants(self):
        """The resource, role, member and condition of each."""
        return [
            (resource, binding["role"], member, (binding.get("condition") or {}).get("expression"))
            for resource, policy in self.policies.items()
            for binding in policy["bindings"]
            for member in binding["members"]
        ]

    def require(self, account, permission, resource):
        if account is None:
            return
        ages = [
            time.monotonic() - self._since[grant]
            for grant in self.grants()
            for place, role, member, condition in [grant]
            if member == f"serviceAccount:{account}" and f"{resource}/".startswith(f"{place}/")
            if permission in self.roles[role]["includedPermissions"] and not self.roles[role].get("deleted")
            if not condition or holds(condition, resource)
        ]
        if not ages or max(ages) < self.delay:
            self.too_early += bool(ages)
            raise Refusal(403, "forbidden", f"Required '{permission}' permission for '{resource}'", not ages)

    def handle(self, request):
        name = request.verb if request.verb.endswith("IamPolicy") else f"{request.collection}_{request.verb}"
        ensure(hasattr(self, name), f"The stand-in lacks {request.method}")
        self.require(request.account, request.method, request.target)
        return getattr(self, name)(request)

    def getIamPolicy(self, request):
        policy = self.policies.setdefault(request.target, {"bindings": [], "etag": "ACAB", "version": 1})
        asked = request.body.get("options", {}).get("requestedPolicyVersion")
        version = int(asked or request.parameters.get("optionsRequestedPolicyVersion", 1))
        ensure(version >= policy["version"], "A policy with conditions needs version 3")
        return policy

    def setIamPolicy(self, request):
        policy = request.body["policy"]
        if policy.get("etag", "ACAB") != self.policies.get(request.target, {}).get("etag", "ACAB"):
            raise Refusal(409, "aborted", "There were concurrent policy changes")
        bindings = policy.get("bindings") or []
        pairs = [(it["role"], member) for it in bindings for member in it["members"]]
        for role, member in pairs:
            ensure(not self.roles.get(role, {"deleted": True}).get("deleted"), f"Role ({role}) does not exist")
            ensure(member.removeprefix("serviceAccount:") in self.accounts, f"Service account {member} does not exist")
            ensure(pairs.count((role, member)) <= 20, "A role has more than 20 conditions for one principal")
        conditions = [it["condition"] for it in bindings if it.get("condition")]
        for condition in conditions:
            ensure(policy.get("version") == 3, "A condition needs version 3")
            ensure(0 < len(condition["title"]) <= 100, "A condition's title has 1 to 100 characters")
            ensure(len(re.findall(r"&&|\|\||!", condition["expression"])) <= 12, "A condition has over 12 operators")
            holds(condition["expression"], PROJECT)
        stored = {"bindings": bindings, "etag": new_fingerprint(), "version": 3 if conditions else 1}
        self.policies[request.target] = stored
        self._since = {it: self._since.get(it, time.monotonic()) for it in self.grants()}
        return stored

    def serviceAccounts_create(self, request):
        name, given = request.body["accountId"], request.body.get("serviceAccount", {})
        ensure(re.fullmatch("[a-z][-a-z0-9]{4,28}[a-z0-9]", name), f"Invalid account id {name}")
        ensure(len(given.get("displayName", "")) <= 100 and len(given.get("description", "")) <= 256, "Too long")
        email = f"{name}@{PROJECT_ID}.iam.gserviceaccount.com"
        if email in self.accounts:
            raise Refusal(409, "alreadyExists", f"Service account {name} already exists")
        own = {"name": f"{PROJECT}/serviceAccounts/{email}", "email": email, "uniqueId": str(secrets.randbits(63))}
        self.accounts[email] = given | own | {"projectId": PROJECT_ID}
        return self.accounts[email]

    def serviceAccounts_get(self, request):
        return _found(self.accounts, request.target.rsplit("/", 1)[1])

    def serviceAccounts_delete(self, request):
        del self.accounts[self.serviceAccounts_get(request)["email"]]
        return {}

    def roles_create(self, request):
        name, role = f"{request.path}/{request.body['roleId']}", request.body["role"]
        ensure(re.fullmatch(r"[\w.]{3,64}", request.body["roleId"]), f"Invalid role id {name}")
        ensure(len(role.get("title", "")) <= 100 and len(role.get("description", "")) <= 300, json.dumps(role))
        if name in self.roles:
            raise Refusal(409, "alreadyExists", f"The id of {name} is taken")
        self.roles[name] = role | {"name": name}
        return self.roles[name]

    def roles_get(self, request):
        return _found(self.roles, request.target)

    def roles_patch(self, request):
        self.roles_get(request).update(request.body)
        return self.roles_get(request)

    def roles_delete(self, request):
        """It cannot be restored here, as after a week at Google, where its id is then taken for another month."""
        self.roles_get(request)["deleted"] = True
        return self.roles_get(request)


def _found(resources, name):
    if name not in resources:
        raise Refusal(404, "notFound", f"{name} was not found")
    return resources[name]
