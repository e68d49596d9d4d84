#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "name": {"type": "str", "required": True},
    "packages": {"type": "list", "elements": "str", "default": []},
    "repositories": {
        "type": "list",
        "elements": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "packages": {"type": "list", "elements": "str", "required": True},
            "urls": {"type": "list", "elements": "str", "required": True},
            "suite": {"type": "str"},
            "stream": {"type": "str"},
            "keys": {
                "type": "list",
                "elements": "dict",
                "required": True,
                "no_log": False,
                "options": {"url": {"type": "str", "required": True}, "fingerprint": {"type": "str", "required": True}},
            },
        },
    },
    "kernel_headers": {"type": "bool"},
    "optional": {"type": "bool", "default": False},
    "asks_first": {"type": "bool"},
    "on_retire": {"type": "list", "elements": "str", "default": []},
    "keep_originals": {"type": "bool"},
    "spared": {
        "type": "dict",
        "options": {
            "files": {"type": "list", "elements": "str", "default": []},
            "lines": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {
                    "path": {"type": "str", "required": True},
                    "line": {"type": "str", "required": True},
                    "first": {"type": "bool"},
                },
            },
            "units": {"type": "list", "elements": "str", "default": []},
        },
    },
    "python": {
        "type": "dict",
        "options": {
            "path": {"type": "str", "required": True},
            "interpreter": {"type": "str", "required": True},
            "requirements": {"type": "list", "elements": "str", "required": True},
            "user_packages": {"type": "bool"},
        },
    },
    "npm": {
        "type": "dict",
        "options": {
            "path": {"type": "str", "required": True},
            "packages": {"type": "list", "elements": "str", "required": True},
        },
    },
    "conda": {
        "type": "dict",
        "options": {
            "path": {"type": "str", "required": True},
            "python": {"type": "str", "required": True},
            "channel": {"type": "str", "required": True, "no_log": True},
            "packages": {"type": "list", "elements": "str", "required": True},
        },
    },
    "accounts": {"type": "list", "elements": "str", "default": []},
    "no_newer_than": {
        "type": "dict",
        "options": {
            "package": {"type": "str", "required": True},
            "version": {"type": "str"},
            "peer": {"type": "str", "required": True},
        },
    },
    "succeeds": {
        "type": "dict",
        "options": {
            "package": {"type": "str", "required": True},
            "last_version_file": {"type": "str", "required": True},
        },
    },
    "mounts": {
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
    "end_jobs": {"type": "bool", "default": False},
    "directories": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "owner": {"type": "str", "default": "root"},
            "group": {"type": "str"},
            "mode": {"type": "raw"},
        },
    },
    "files": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
            "content": {"type": "str"},
            "content_base64": {"type": "str", "no_log": True},
            "owner": {"type": "str", "default": "root"},
            "group": {"type": "str"},
            "mode": {"type": "raw"},
            "validate": {"type": "list", "elements": "str", "default": []},
            "notify": {"type": "str", "default": "restart", "choices": ["nothing", "reload", "restart"]},
            "holds_admin_keys": {"type": "bool", "default": False, "no_log": False},
        },
    },
    "lines": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "path": {"type": "str", "required": True},
            "line": {"type": "str", "required": True},
            "first": {"type": "bool"},
        },
    },
    "units": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "state": {"type": "str", "default": "started", "choices": ["started", "restarted", "stopped", "unchanged"]},
            "port": {"type": "int"},
            "follows_files": {"type": "bool", "default": True},
        },
    },
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.node_service runs only through its action plugin.")


if __name__ == "__main__":
    main()
