---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: One user cannot take a whole login node
    description:
      - The limits cover all of a user's sessions there together, and none of their jobs. The admin account has
        none.
    options:
      login_limits:
        description:
          - By default a quarter of the node's memory (but 2 GB, as far as that is no more than three quarters),
            half of its CPUs, and 4096 tasks.
        type: raw
