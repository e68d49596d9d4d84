---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Data volumes, formatted when blank, mounted and grown
    description:
      - It acts on C(node_volumes), and on control's C(state) and C(home) volumes.
    options: {}
