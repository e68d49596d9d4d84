"""The reference pages, from the Rust types and the roles' argument specs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Options = dict[str, dict[str, Any]]

INTRODUCTION = """\
# Inventory reference

<!-- {notice} -->

Every rule of Ansible inventories applies: YAML or INI, host ranges, `group_vars`, `host_vars`, templates, vault and
stacked inventories. The *environment* is the folder that holds the last inventory source, or the folder above when
that one is named `inventory`.

| Group | Holds |
|---|---|
| `control` | one host: Slurm's controller, its database, the secrets and the homes |
| `login` | the hosts that users log in to |
| `compute` | the hosts that run jobs; each child group is a partition |
| `additional` | hosts that get users and homes, and no Slurm |

One host may be in several of the first three. Hosts in none of them are left alone.

An unknown key inside a structure is an error. An unknown variable is an error only when it is a near miss, such as
`node_flavour_name`. All faults are reported together, before any change.
"""

SLURM = """\
# Slurm's defaults

<!-- {notice} -->

Muster writes these into `slurm.conf`. [`slurm_config`](slurm.md#settings) overrides them, as the fourth column says.
`SlurmctldPort`, `SlurmdUser`, `AuthType`, `CredType` and `AccountingStoragePort` are Slurm's own defaults, and are not
written. A setting of the site's also displaces one of Muster's that would defeat it, as the second table shows.

{tables}
Each partition gets `DefMemPerCPU`, an even share of its smallest node, so that a job that names no memory does not take
a whole node. It is never above the site's `MaxMemPerCPU` or `MaxMemPerNode`. It is left out when the site sets
`DefMemPerCPU` or `DefMemPerNode`, or `SelectTypeParameters` that do not count memory.
"""


def slurm_page(tables: str, notice: str) -> str:
    return SLURM.format(tables=tables, notice=notice)


def page(variables: dict[str, Options], roles: Path, notice: str) -> str:
    sections = [
        INTRODUCTION.format(notice=notice),
        "## The cluster\n\nA `cluster_*` variable must be the same for all hosts.\n",
        _table(variables["cluster"]),
        "## Nodes\n\nThese may differ by group or host.\n",
        _table(variables["node"]),
        "## Roles\n\n`site.yml` runs each role under a tag of its name.",
        "`zenith_proxy` runs only [under Azimuth](azimuth.md).\n",
    ]
    for path in sorted(roles.glob("*/meta/argument_specs.yml")):
        role = yaml.safe_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]
        sections.append(f"### {path.parents[1].name}\n\n{role['short_description']}. {_text(role)}\n")
        if role["options"]:
            sections.append(_table(role["options"]))
    return "\n".join(sections)


def _table(options: Options) -> str:
    return "\n".join(["| Variable | Type | Default | Meaning |", "|---|---|---|---|", *_rows(options, ""), ""])


def _rows(options: Options, parent: str) -> Iterator[str]:
    for name, option in options.items():
        kind = ", ".join(f"`{choice}`" for choice in option.get("choices", ())) or option["type"].replace("raw", "any")
        default = option.get("default")
        shown = "needed" if option.get("required") else "" if default in (None, "", [], {}) else _code(default)
        yield f"| `{parent}{name}` | {kind} | {shown} | {_text(option)} |"
        yield from _rows(option.get("suboptions", {}), f"{parent}{name}{'[]' if option['type'] == 'list' else ''}.")


def _code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _text(described: dict[str, Any]) -> str:
    paragraphs = described["description"]
    text = paragraphs if isinstance(paragraphs, str) else " ".join(paragraphs)
    return re.sub(r"\b[CM]\(([^)]*)\)", r"`\1`", text).replace("|", r"\|")
