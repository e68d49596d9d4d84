"""Finds a request's method in Google's discovery documents, and checks the request against them."""

import base64
import dataclasses
import functools
import json
import re

from harness.sandbox import ROOT

DOCUMENTS = ROOT / ".cache/google/googleapiclient/discovery_cache/documents"
# Each has a host of its own at Google.
BASES = {"compute.v1": "/compute/v1/", "iam.v1": "/iam/", "cloudresourcemanager.v1": "/resources/"}
TYPES = {"string": str, "boolean": bool, "integer": int, "number": int | float, "array": list, "object": dict}
RANGES = {"int32": (-(2**31), 2**31), "uint32": (0, 2**32), "int64": (-(2**63), 2**63), "uint64": (0, 2**64)}
# OpenTofu's provider sends this setting of its own along, and Google overlooks it.
UNDESCRIBED = {"initialNatIps": {"type": "any"}}
UUID = r"(?!0{8}-0{4}-0{4}-0{4}-0{12})[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Refusal(Exception):
    """`reason` is a reply's, such as notFound, or an operation's code, such as QUOTA_EXCEEDED."""

    def __init__(self, status, reason, message, is_violation=False):
        super().__init__(message)
        self.status, self.reason, self.is_violation = status, reason, is_violation

    def reply(self):
        error = {"message": str(self), "domain": "global", "reason": self.reason}
        return {"error": {"code": self.status, "message": str(self), "errors": [error]}}


def ensure(condition, message):
    if not condition:
        raise Refusal(400, "invalid", message, is_violation=True)


@dataclasses.dataclass
class Request:
    # Such as compute.instances.insert.
    method: str
    # From `projects/` on.
    path: str
    parameters: dict
    body: dict
    # None is the admin, who may do anything.
    account: str | None = None
    is_opentofus: bool = False

    @property
    def collection(self):
        return self.method.split(".")[-2]

    @property
    def verb(self):
        return self.method.split(".")[-1]

    @property
    def target(self):
        if self.verb == "insert":
            return f"{self.path}/{self.body['name']}"
        return re.sub(f"[/:]{self.verb}$", "", self.path)


@functools.cache
def _routes():
    assert DOCUMENTS.exists(), "`make opentofu` installs them"
    routes = []
    for name, base in BASES.items():
        document = json.loads((DOCUMENTS / f"{name}.json").read_text())
        routes += [(_pattern(base, it), it, document) for it in _methods(document)]
    # A fixed word wins over a parameter.
    return sorted(routes, key=lambda it: -len(re.sub("{.*?}", "", it[1]["path"])))


def _methods(node):
    yield from node.get("methods", {}).values()
    for resource in node.get("resources", {}).values():
        yield from _methods(resource)


def _pattern(base, method):
    def group(found):
        whole_path = method["parameters"][found[2]].get("pattern", ".+").strip("^$")
        return f"(?P<{found[2]}>{whole_path if found[1] else '[^/]+'})"

    return re.compile(base + re.sub(r"{(\+?)(\w+)}", group, method["path"]))


def parse(verb, path, query, text):
    for pattern, method, document in _routes():
        if method["httpMethod"] == verb and (found := pattern.fullmatch(path)):
            parameters = _parameters(document["parameters"] | method["parameters"], found.groupdict(), query)
            try:
                body = json.loads(text or "{}") or {}
            except ValueError:
                body = text
            if "request" in method:
                _check(body, method["request"], "resource", method["id"], document["schemas"])
            else:
                ensure(not body, f"{method['id']} takes no body")
            return Request(method["id"], path[path.find("projects/") :], parameters, body)
    raise Refusal(404, "notFound", f"No method is {verb} {path}", is_violation=True)


def _parameters(described, of_path, query):
    for name in query:
        ensure(described.get(name, {}).get("location") == "query", f"There is no parameter {name}")
    given = of_path | query
    for name, rules in described.items():
        if name not in given:
            ensure(not rules.get("required"), f"The parameter {name} is required")
            continue
        form = {"boolean": "true|false", "integer": r"\d+"}.get(rules["type"], UUID if name == "requestId" else ".*")
        ensure(re.fullmatch(form, given[name], re.S), f"Invalid value for {name}: {given[name]!r}")
        _check_text(given[name], rules, name)
    return given


def _check_text(value, rules, place):
    is_allowed = value in rules.get("enum", [value]) and re.fullmatch(rules.get("pattern", ".*"), value, re.S)
    if rules.get("format") in RANGES:
        least, beyond = RANGES[rules["format"]]
        is_allowed = re.fullmatch(r"-?\d+", value) and least <= int(value) < beyond
    elif rules.get("format") == "byte":
        try:
            base64.b64decode(value.replace("-", "+").replace("_", "/"), validate=True)
        except ValueError:
            is_allowed = False
    ensure(is_allowed, f"Invalid value for field '{place}': {value!r}")


def _check(value, rules, place, method, schemas):
    rules = schemas[rules["$ref"]] if "$ref" in rules else rules
    # Google's JSON takes these for a field that is not set.
    if value is None or (value == "" and rules["type"] == "string") or rules["type"] == "any":
        return
    # It also takes a whole number in either form.
    if rules.get("format") in RANGES and type(value) in (int, str):
        _check_text(str(value), rules, place)
        return
    is_of_type = isinstance(value, TYPES[rules["type"]]) and isinstance(value, bool) == (rules["type"] == "boolean")
    ensure(is_of_type, f"The field '{place}' is no {rules['type']}")
    if isinstance(value, str):
        _check_text(value, rules, place)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _check(item, rules["items"], f"{place}[{index}]", method, schemas)
    elif isinstance(value, dict):
        fields = rules.get("properties", {})
        for name, item in value.items():
            field = fields.get(name, rules.get("additionalProperties") or UNDESCRIBED.get(name))
            ensure(field, f"There is no field '{place}.{name}'")
            _check(item, field, f"{place}.{name}", method, schemas)
        for name, field in fields.items():
            is_required = method in field.get("annotations", {}).get("required", [])
            ensure(not is_required or value.get(name) is not None, f"The field '{place}.{name}' is required")
