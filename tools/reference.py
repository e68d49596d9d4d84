"""The reference pages, from the Rust types."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

Options = dict[str, dict[str, Any]]

INTRODUCTION = """\
# Groups and variables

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
- A group whose name differs from one of Muster's by case or one letter, such as `Compute`, is refused if its hosts
  would be left out. Each run names the hosts that are not part of the cluster.
- Files may have Windows line ends, a byte order mark and spaces at the ends of lines, and numbers may be in quotes.
  Ansible and ssh read some files themselves, and are stricter. Save every file as UTF-8, and indent YAML with spaces.
  An INI inventory, `ansible.cfg`, `known_hosts` and the deploy key can have no byte order mark, and the deploy key no
  Windows line ends.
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

# Where the manual explains each service.
GUIDES = {
    "architecture.md#the-agent": ["agent"],
    "azimuth.md#zenith": ["zenith_proxy"],
    "backups.md": ["backup"],
    "care.md#drift": ["drift"],
    "care.md#health": ["health"],
    "care.md#testing-the-nodes": ["hpctests"],
    "fabric.md#rdma": ["rdma"],
    "monitoring.md": ["monitoring"],
    "monitoring.md#logs": ["logs"],
    "monitoring.md#mail": ["mail"],
    "policy.md#job-history": ["slurmdbd"],
    "policy.md#quotas": ["quotas"],
    "policy.md#the-login-node": ["login_limits"],
    "portal.md": ["portal"],
    "portal.md#open-ondemand": ["openondemand"],
    "secrets.md": ["secrets"],
    "services.md#a-sites-directory": ["directory_homes", "freeipa", "sssd"],
    "services.md#a-sites-network": ["chrony", "site_network"],
    "services.md#a-sites-own-services": ["site_services"],
    "services.md#dns": ["dns"],
    "services.md#fail2ban": ["fail2ban"],
    "signing-in.md#a-second-factor": ["mfa"],
    "signing-in.md#the-clusters-own-directory": ["directory"],
    "slurm.md": ["slurm"],
    "software.md#gpus": ["nvidia"],
    "software.md#software": ["cvmfs", "software"],
    "storage.md": ["nfs"],
    "users.md": ["basic_users"],
    "users.md#host-names": ["etc_hosts"],
    "users.md#who-may-log-in-where": ["sshd"],
    "volumes.md": ["volumes"],
}


def slurm_page(tables: str, notice: str) -> str:
    return SLURM.format(tables=tables, notice=notice)


def pages(variables: dict[str, Any], notice: str) -> Iterator[tuple[str, str]]:
    roles = variables["roles"]
    index = (f"| [{name}](reference/{name}.md) | {role['description'][0]} |" for name, role in roles.items())
    sections = [
        INTRODUCTION.format(notice=notice),
        "## The cluster\n\nA `cluster_*` variable must be the same for all hosts.\n",
        _table(variables["cluster"]),
        "## Nodes\n\nThese may differ by group or host.\n",
        _table(variables["node"]),
        "## Services\n\nEach service has a page of its variables. It is also a role, and a tag of `site.yml`.\n",
        "\n".join(["| Service | Purpose |", "|---|---|", *index, ""]),
    ]
    yield "docs/inventory.md", "\n".join(sections)
    for name, role in roles.items():
        yield f"docs/reference/{name}.md", _service_page(name, role, notice)


def _service_page(name: str, role: dict[str, Any], notice: str) -> str:
    paragraphs = [f"# {name}", f"<!-- {notice} -->", *role["description"]]
    paragraphs += [f"[The manual](../{guide}) explains it." for guide, names in GUIDES.items() if name in names]
    return "\n\n".join([*paragraphs, _table(role["options"]) if role["options"] else "It has no variables.\n"])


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
