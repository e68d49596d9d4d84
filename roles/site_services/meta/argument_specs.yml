---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: A site's own packages, files and units
    description:
      - They come after the shares and the users, and before Slurm's daemons start. One that is no longer listed
        is stopped, and its files and lines are removed.
    options:
      site_services:
        description:
          - Each as the arguments of the module C(node_service). The list may differ by group or host.
        type: raw
