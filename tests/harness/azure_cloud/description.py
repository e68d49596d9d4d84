"""Microsoft's description of the API, read from the source of the SDK that it generates from its OpenAPI files."""

import ast
import functools
import re
from dataclasses import dataclass

from harness.sandbox import ROOT

SDK = ROOT / ".cache/azure/azure/mgmt"
PACKAGES = {
    "microsoft.authorization": "authorization",
    "microsoft.compute": "compute",
    "microsoft.managedidentity": "msi",
    "microsoft.network": "network",
    "microsoft.resources": "resource/resources",
}
PLAIN = {"str": str, "iso-8601": str, "duration": str, "bool": bool, "int": int, "long": int, "float": (int, float)}
LIMITS = {
    "pattern": lambda value, limit: re.match(limit, value),
    "max_length": lambda value, limit: len(value) <= limit,
    "min_length": lambda value, limit: len(value) >= limit,
    "maximum": lambda value, limit: value <= limit,
    "minimum": lambda value, limit: value >= limit,
}


class Mismatch(Exception):
    pass


@dataclass
class Operation:
    name: str
    method: str
    path: re.Pattern
    parameters: set
    headers: set
    body: str | None


def check(method, path, query, headers, body, is_strict):
    """Returns the operation's name.

    The provider is not held strictly: it sends back read-only and empty fields, and where the SDK lacks its API version
    the newest one stands in.
    """
    namespace = re.findall("/providers/([^/]+)", f"/providers/microsoft.resources{path.lower()}")[-1]
    if namespace not in PACKAGES or "api-version" not in query:
        raise Mismatch("there is no such API, or no api-version")
    package = SDK / PACKAGES[namespace]
    assert package.exists(), "`make opentofu` installs it"
    folder = package / f"v{query['api-version'].replace('-', '_')}"
    if not folder.exists():
        if is_strict:
            raise Mismatch(f"there is no API version {query['api-version']}")
        folder = max(package.glob("v20*"), default=package)
    api = _api(folder)
    operation = next((it for it in api.operations if it.method == method and it.path.fullmatch(path)), None)
    if operation is None:
        raise Mismatch(f"API version {query['api-version']} has no such operation")
    unknown = query.keys() - operation.parameters | {it for it in headers if it.startswith("if-")} - operation.headers
    if unknown:
        raise Mismatch(f"{operation.name} takes no {', '.join(sorted(unknown))}")
    if operation.body:
        api.check(body, operation.body, "the body", is_strict)
    elif body is not None:
        raise Mismatch(f"{operation.name} takes no body")
    return operation.name


def _operations(file):
    source, group = file.read_text(), file.stem.removesuffix("operations").lstrip("_")
    bodies = re.findall(
        r'_serialize\.body\(\s*\w+,\s*"(\w+)"[^=]*?(?:=\s*None\s*)?[^=]*?= build_(\w+)_request\(', source
    )
    bodies = {name: model for model, name in bodies}
    for name, text in re.findall(r"^def build_(\w+)_request\((.*?)\n\n\n", source, re.M | re.S):
        template = re.search(r'"template_url",\s*"([^"]+)"', text)[1]
        # These take any path at all.
        if re.search(r"^/\{(?!scope\}/)|\{parentResourcePath\}", template):
            continue
        path = re.sub(r"\{\w+\}", "[^/]+", template.replace(".", r"\.").replace("/{scope}", ".*").rstrip("/"))
        yield Operation(
            name=group + name,
            method=re.search(r'method="(\w+)"', text)[1],
            path=re.compile(path, re.I),
            parameters=set(re.findall(r'_params\["([^"]+)"\] =', text)),
            headers={it.lower() for it in re.findall(r'_headers\["([^"]+)"\] =', text)},
            body=bodies.get(name),
        )


class Api:
    def __init__(self, folder):
        self.operations = [it for file in folder.glob("operations/*operations.py") for it in _operations(file)]
        source = "\n".join(it.read_text() for it in folder.glob("models/_*.py"))
        self._classes = {re.match(r"\w*", it)[0]: it for it in source.split("\nclass ")}

    def check(self, value, kind, where, is_strict):
        if kind == "object":
            return
        expected = list if kind[0] == "[" else PLAIN.get(kind, dict)
        if not isinstance(value, expected) or (isinstance(value, bool) and expected is not bool):
            raise Mismatch(f"{where} is no {kind}")
        if kind[0] in "[{":
            for key, item in enumerate(value) if kind[0] == "[" else value.items():
                self.check(item, kind[1:-1], f"{where}[{key}]", is_strict)
        elif expected is dict:
            self._check_model(value, kind, where, is_strict)

    def _check_model(self, value, model, where, is_strict):
        text = self._classes[model]
        # A model that adds nothing to its parent has no table of its own.
        while "_attribute_map" not in text:
            text = self._classes[re.match(r"\w+\(\s*(\w+)", text)[1]]
        fields = {it["key"]: (name, it["type"]) for name, it in _table(text, "_attribute_map").items()}
        rules, given = _table(text, "_validation"), dict(_flat(value, fields))
        for key, (name, _) in fields.items():
            if rules.get(name, {}).get("required") and key not in given:
                raise Mismatch(f"{where} lacks {key}")
        for key, item in given.items():
            if key not in fields:
                raise Mismatch(f"{where} has {key}, which {model} has not")
            name, kind = fields[key]
            if rules.get(name, {}).get("readonly"):
                if is_strict:
                    raise Mismatch(f"{where}.{key} is read-only")
                continue
            self.check(item, kind, f"{where}.{key}", is_strict)
            for rule, limit in rules.get(name, {}).items():
                if rule in LIMITS and not LIMITS[rule](item, limit):
                    raise Mismatch(f"{where}.{key} breaks its {rule}, {limit}")
            choice = re.search(rf":vartype {name}: str or\s+~[\w.]+\.(\w+)", text)
            choices = choice and re.findall(r'^    \w+ = "(.*)"', self._classes[choice[1]], re.M)
            # The description says that its list of sizes is no longer kept up.
            if choices and name != "vm_size" and item not in choices and (is_strict or item):
                raise Mismatch(f"{where}.{key} is {item}, and not one of {', '.join(choices)}")


_api = functools.cache(Api)


@functools.cache
def _table(text, name):
    found = re.search(rf"^    {name}(?::.*)? = (\{{\n.*?^    \}})", text, re.M | re.S)
    return ast.literal_eval(found[1]) if found else {}


def _flat(value, keys, start=""):
    """The SDK writes `properties.name` for a field of the object `properties`. Azure takes a null as no field."""
    for name, item in value.items():
        if isinstance(item, dict) and any(it.startswith(f"{start}{name}.") for it in keys):
            yield from _flat(item, keys, f"{start}{name}.")
        elif item is not None:
            yield start + name, item
