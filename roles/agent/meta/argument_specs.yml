---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Control's service that launches pool nodes, rebuilds outdated ones and repairs sick ones
    description:
      - It gives control its bundle and its credential, and takes both away when the cluster no longer needs them.
    options: {}
