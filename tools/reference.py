"""The reference pages, from the Rust types."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

Options = dict[str, dict[str, Any]]

INTRODUCTION = """\
# Inventory reference

<!-- {notice} -->

Every rule of Ansible inventories applies: YAML or INI, host ranges, `group_vars`, `host_vars`, templates, vault and
stacked inventories. The *environment* is the folder that holds the last inventory source, or the folder above when
that one is named `inventory`.

| Group | Holds |
|---|---|
| `control` | one host: Slurm's controller, its database, the secrets and, without `nfs_server`, the homes |
| `login` | the hosts that users log in to |
| `compute` | the hosts that run jobs; each child group is a partition |
| `nfs_server` | at most one host: [the file server](storage.md#a-file-server) of the homes, `/project` and `/scratch` |
| `additional` | hosts that get users and homes, and no Slurm |

One host may be in several of the first three. Hosts in none of them are left alone.

`provision.yml` and `site.yml` both check the variables of the cluster and of the services that are on, and report all
faults together, before any change. Removing a cluster checks no service's.

- An unknown key inside a structure is an error. An unknown variable is one only when it is a near miss, such as
  `slurm_confg`, or [the StackHPC appliance's](migration.md). List one that is your own in `cluster_own_variables`.
- Sizes and times take units, such as `8G`, `90min` or `2weeks`. Sizes count in 1024s. A bare number has the unit that
  its row names.
- A template may read `muster_cluster`, `muster_node`, `muster_facts` and `secrets_store`. It is checked by `site.yml`,
  once those exist.
- `meta/inventory.schema.json` lets an editor complete and check an inventory or a file of variables. With the YAML
  language server, start the file with `# yaml-language-server: $schema=PATH`.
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


def page(variables: dict[str, Any], notice: str) -> str:
    sections = [
        INTRODUCTION.format(notice=notice),
        "## The cluster\n\nA `cluster_*` variable must be the same for all hosts.\n",
        _table(variables["cluster"]),
        "## Nodes\n\nThese may differ by group or host.\n",
        _table(variables["node"]),
        "## Roles\n\n`site.yml` runs each role under a tag of its name.",
        "`zenith_proxy` runs only [under Azimuth](azimuth.md).\n",
    ]
    for name, role in variables["roles"].items():
        sections.append(f"### {name}\n\n{_text(role)}\n")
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
    return " ".join(described["description"]).replace("|", r"\|")
