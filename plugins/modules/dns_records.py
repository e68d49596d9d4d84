#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "provider": {
        "type": "str",
        "default": "zone_file",
        "choices": ["zone_file", "rfc2136", "designate", "cloudflare", "route53", "google"],
    },
    "zone": {"type": "str"},
    "ttl": {"type": "int", "default": 300},
    "portal_names": {"type": "list", "elements": "str", "default": []},
    "zone_file": {"type": "str"},
    "name_servers": {"type": "list", "elements": "str", "default": []},
    "server": {"type": "str"},
    "port": {"type": "int"},
    "key_name": {"type": "str", "no_log": False},
    "key_secret": {"type": "str", "no_log": True},
    "key_algorithm": {"type": "str", "no_log": False},
    "cloud": {"type": "str"},
    "cloudflare_token": {"type": "str", "no_log": True},
    "cloudflare_url": {"type": "str"},
    "track": {"type": "bool", "default": False},
    "previous": {"type": "dict"},
    "forget_previous": {"type": "bool", "default": False},
    "state": {"type": "str", "choices": ["present", "absent"]},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.dns_records runs only through its action plugin.")


if __name__ == "__main__":
    main()
