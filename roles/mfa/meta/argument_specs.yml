---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: A one-time code for the portal, and for ssh from outside the cluster
    description:
      - Any host in the group C(mfa) switches it on for the portal, the login nodes and control. The admin account
        needs no code.
    options: {}
