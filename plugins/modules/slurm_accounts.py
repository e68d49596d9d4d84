#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "cluster_name": {"type": "str", "required": True},
    "accounts_file": {"type": "str", "required": True},
    "accounts": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "parent": {"type": "str"},
            "users": {"type": "list", "elements": "str"},
            "groups": {"type": "list", "elements": "str"},
            "coordinators": {"type": "list", "elements": "str"},
            "share": {"type": "int"},
            "qos": {"type": "list", "elements": "str"},
            "budget": {
                "type": "dict",
                "options": {
                    "cpu_hours": {"type": "int"},
                    "gpu_hours": {"type": "int"},
                    "period": {"type": "str", "required": True, "choices": ["month", "quarter", "year"]},
                },
            },
            "formerly": {"type": "list", "elements": "str"},
            "params": {"type": "dict"},
        },
    },
    "qos": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {"name": {"type": "str", "required": True}, "params": {"type": "dict"}},
    },
    "partitions_qos": {"type": "list", "elements": "str", "default": []},
    "projects": {"type": "list", "elements": "str", "default": []},
    "has_guests": {"type": "bool", "default": False},
    "has_directory": {"type": "bool", "default": False},
    "guest_limits": {
        "type": "dict",
        "default": {},
        "options": {
            "cpus": {"type": "int"},
            "memory": {"type": "raw"},
            "jobs": {"type": "int"},
            "hours": {"type": "raw"},
        },
    },
    "nodes": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "address": {"type": "str", "required": True},
            "vcpus": {"type": "int", "required": True},
            "existing": {"type": "bool"},
            "ram_mib": {"type": "int", "required": True},
            "features": {"type": "list", "elements": "str", "default": []},
            "pool": {"type": "bool", "default": False},
            "gpus": {"type": "int", "default": 0},
            "mig": {"type": "dict", "default": {}},
            "gpu_type": {"type": "str"},
            "switches": {"type": "list", "elements": "str"},
            "params": {"type": "dict"},
        },
    },
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.slurm_accounts runs only through its action plugin.")


if __name__ == "__main__":
    main()
