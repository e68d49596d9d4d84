#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "own": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "source": {"type": "str"},
            "volume_id": {"type": "str"},
            "type": {"type": "str", "default": "auto"},
            "options": {"type": "list", "elements": "str", "default": []},
        },
    },
    "of_cloud": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "type": {"type": "str", "default": "nfs", "choices": ["nfs", "cephfs", "lustre"]},
            "source": {"type": "str", "required": True},
            "options": {"type": "list", "elements": "str", "default": []},
            "user": {"type": "str"},
            "key": {"type": "str", "no_log": True},
        },
    },
    "shares": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "type": {"type": "str", "default": "nfs", "choices": ["nfs", "cephfs", "lustre"]},
            "source": {"type": "str", "required": True},
            "options": {"type": "list", "elements": "str", "default": []},
            "user": {"type": "str"},
            "key": {"type": "str", "no_log": True},
        },
    },
    "packages": {"type": "dict", "default": {}},
    "is_server": {"type": "bool", "default": False},
    "runs_jobs": {"type": "bool", "default": False},
    "scratch": {
        "type": "dict",
        "default": {"ephemeral_disks": False, "volume_id": None},
        "options": {"ephemeral_disks": {"type": "bool", "default": False}, "volume_id": {"type": "str"}},
    },
    "end_jobs": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.node_shares runs only through its action plugin.")


if __name__ == "__main__":
    main()
