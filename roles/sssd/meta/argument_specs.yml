---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The users of a site's LDAP directories
    description:
      - Any host in the group C(sssd) switches it on for all of Slurm's nodes.
    options:
      sssd_domains:
        description:
          - The directories.
        type: raw
