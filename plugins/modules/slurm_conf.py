#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "cluster_name": {"type": "str", "required": True},
    "control_address": {"type": "str", "required": True},
    "state_dir": {"type": "str", "required": True},
    "measurements_file": {"type": "str", "required": True},
    "nodes": {
        "type": "list",
        "elements": "dict",
        "required": True,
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
    "partitions": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "nodes": {"type": "list", "elements": "str", "default": []},
            "default": {"type": "bool"},
            "maxtime": {"type": "str", "required": True},
            "params": {"type": "dict", "default": {}},
        },
    },
    "pool_idle_time": {"type": "int"},
    "accounts_file": {"type": "str"},
    "private_tmp": {"type": "bool", "default": False},
    "mail_program": {"type": "str"},
    "hardware": {"type": "dict", "default": {}},
    "reserved_memory": {"type": "int"},
    "reserved_memory_by_host": {"type": "dict"},
    "job_submit": {"type": "str"},
    "config": {"type": "dict", "default": {}},
    "cgroup_config": {"type": "dict", "default": {}},
    "plugstack": {"type": "str", "default": ""},
    "unit": {"type": "str"},
    "missing_programs": {"type": "dict"},
    "end_jobs": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.slurm_conf runs only through its action plugin.")


if __name__ == "__main__":
    main()
