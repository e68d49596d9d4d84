#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "reservations": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {"name": {"type": "str", "required": True}, "params": {"type": "dict", "required": True}},
    },
    "record_file": {"type": "str", "required": True},
    "end_jobs": {"type": "bool", "default": False},
    "coming_accounts": {"type": "list", "elements": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.slurm_reservations runs only through its action plugin.")


if __name__ == "__main__":
    main()
