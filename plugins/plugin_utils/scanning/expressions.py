"""What the text of a Jinja template tells: the variables that it reads, and the paths that it may give."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
from jinja2 import meta, nodes

from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.documents import short_name

# Stands for a part of a path that only a run can tell.
UNKNOWN = "\N{REPLACEMENT CHARACTER}"
MOST_TEXTS = 100
DELIMITERS = tuple(f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end"))
Delimiters = tuple[tuple[str, str], ...]


class Reads(NamedTuple):
    own: frozenset[str] = frozenset()
    # By way of `hostvars`, so of any host.
    of_hosts: frozenset[str] = frozenset()
    # The files that it renders in turn.
    templates: frozenset[str] = frozenset()


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def delimiters_of(template: str, options: Mapping[str, Any]) -> Delimiters:
    """Those that a task's options, or the template's own first line, put in place of the usual ones."""
    header = template.partition("\n")[0] if template.startswith("#jinja2:") else ""
    given = {**options, **dict(re.findall(r"""(\w+)\s*:\s*["']([^"']+)["']""", header))}
    return tuple((name, given[name]) for name in DELIMITERS if isinstance(given.get(name), str))


@functools.cache
def reads_of(template: str, delimiters: Delimiters = ()) -> Reads:
    tree = _parsed(template, delimiters)
    try:
        own = meta.find_undeclared_variables(tree)
    except jinja2.TemplateError:
        return Reads()
    of_hosts: set[str] = set()
    templates = {name for name in meta.find_referenced_templates(tree) if name}
    for node in tree.find_all(nodes.Expr):
        holder, key = _access(node)
        if key and _is_name(holder, "vars"):
            own.add(key)
        elif key and _is_a_hosts_variables(holder):
            of_hosts.add(key)
        own.update(_literals(_terms(node, "vars")))
        templates.update(_literals(_terms(node, "template")))
        of_hosts.update(_extracted(node))
    return Reads(frozenset(own), frozenset(of_hosts), frozenset(templates))


def possible_texts(value: Any, variables: Mapping[str, Any]) -> list[str]:
    """What a template, or any of a list of them, may give. UNKNOWN stands for each part that cannot be told."""
    texts = []
    for text in texts_in(value):
        texts += _possible(_parsed(text), variables) if is_template(text) else [text]
    return texts


def _parsed(template: str, delimiters: Delimiters = ()) -> nodes.Template:
    options: dict[str, Any] = dict(delimiters)
    try:
        environment = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options)
        tree = environment.parse(template)
    except (jinja2.TemplateError, AssertionError):
        return jinja2.Environment().parse("")
    # `meta` compiles the tree, and would refuse Ansible's filters and tests.
    environment.filters = dict.fromkeys((node.name for node in tree.find_all(nodes.Filter)), _not_run)
    environment.tests = dict.fromkeys((node.name for node in tree.find_all(nodes.Test)), _not_run)
    return tree


def _not_run(*_arguments: Any, **_options: Any) -> Any:
    raise nodes.Impossible


def _is_name(node: nodes.Node | None, *names: str) -> bool:
    return isinstance(node, nodes.Name) and node.name in names


def _literals(given: Sequence[nodes.Node]) -> list[str]:
    return [node.value for node in given if isinstance(node, nodes.Const) and isinstance(node.value, str)]


def _access(node: nodes.Node | None) -> tuple[nodes.Node | None, str | None]:
    """The holder and the literal key of `a.b`, `a['b']` or `a.get('b')`."""
    if isinstance(node, nodes.Getattr):
        return node.node, node.attr
    if isinstance(node, nodes.Getitem):
        return node.node, next(iter(_literals([node.arg])), None)
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and node.node.attr == "get":
        return node.node.node, next(iter(_literals(node.args[:1])), None)
    return None, None


def _is_a_hosts_variables(node: nodes.Node | None) -> bool:
    return _is_name(_access(node)[0], "hostvars")


def _terms(node: nodes.Node, lookup: str) -> Sequence[nodes.Node]:
    """The terms, if the node calls that lookup."""
    if not isinstance(node, nodes.Call) or not _is_name(node.node, "lookup", "query", "q"):
        return []
    return node.args[1:] if lookup in map(short_name, _literals(node.args[:1])) else []


def _extracted(node: nodes.Node | None) -> list[str]:
    """The name in `map('extract', hostvars, NAME)`, `extract(hostvars, NAME)`, or a `map(attribute=NAME)` after one."""
    if not isinstance(node, nodes.Filter):
        return []
    if keys := _extraction(node)[1:2]:
        return _literals(keys[0].items[:1] if isinstance(keys[0], nodes.List) else keys)
    if node.name == "map" and len(_extraction(node.node)) == 1:
        attributes = _literals([option.value for option in node.kwargs if option.key == "attribute"])
        return [attribute.partition(".")[0] for attribute in attributes]
    return []


def _extraction(node: nodes.Node | None) -> Sequence[nodes.Node]:
    """The arguments of an `extract` from `hostvars`."""
    if not isinstance(node, nodes.Filter):
        return []
    names, given = (_literals(node.args[:1]), node.args[1:]) if node.name == "map" else ([node.name], node.args)
    return given if "extract" in map(short_name, names) and given and _is_name(given[0], "hostvars") else []


def _possible(node: nodes.Node | None, variables: Mapping[str, Any]) -> list[str]:
    def any_of(*choices: nodes.Node | None) -> list[str]:
        return [text for choice in choices for text in _possible(choice, variables)]

    def in_a_row(parts: Sequence[nodes.Node], between: str = "") -> list[str]:
        rows = itertools.product(*(any_of(part) for part in parts))
        return [between.join(row) for row in itertools.islice(rows, MOST_TEXTS)]

    if node is None:
        return []
    if isinstance(node, nodes.Template):
        return in_a_row(node.body)
    if isinstance(node, (nodes.Output, nodes.Concat)):
        return in_a_row(node.nodes)
    if isinstance(node, nodes.Add):
        return in_a_row([node.left, node.right])
    if isinstance(node, nodes.TemplateData):
        return [node.data]
    if isinstance(node, nodes.Const):
        return [str(node.value)]
    if isinstance(node, nodes.CondExpr):
        return any_of(node.expr1, node.expr2)
    if isinstance(node, nodes.List):
        return any_of(*node.items)
    if isinstance(node, nodes.Name) and node.name in variables:
        others = {name: value for name, value in variables.items() if name != node.name}
        return possible_texts(variables[node.name], others) or [UNKNOWN]
    if isinstance(node, nodes.Filter):
        name = short_name(node.name)
        if name == "path_join" and isinstance(node.node, (nodes.List, nodes.Tuple)):
            return in_a_row(node.node.items, "/")
        if name in ("default", "d", "realpath", "normpath", "expanduser", "trim", "string"):
            return any_of(node.node, *node.args[:1])
        if name == "dirname":
            return [f"{text}/.." for text in any_of(node.node)]
    if names := _literals(_terms(node, "env")):
        return [os.environ.get(names[0]) or UNKNOWN]
    return any_of(*_terms(node, "first_found")) or [UNKNOWN]
