#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "folders": {"type": "list", "elements": "str", "required": True},
    "clients": {"type": "list", "elements": "str", "default": []},
    "trusted": {"type": "list", "elements": "str", "default": []},
    "exports": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "folder": {"type": "str", "required": True},
            "clients": {"type": "list", "elements": "str", "required": True},
            "read_only": {"type": "bool", "default": False},
        },
    },
    "threads": {"type": "int"},
    "packages": {"type": "list", "elements": "str", "default": []},
    "end_jobs": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.nfs_exports runs only through its action plugin.")


if __name__ == "__main__":
    main()
