---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Enrol the nodes in FreeIPA, through its makers' role
    description:
      - Any host in the group C(freeipa) switches it on for all of Slurm's nodes. It needs the collection C(freeipa.ansible_freeipa),
        whose C(ipaclient_*) variables all apply. The server's host-based rules say who may log in.
    options:
      freeipa_domain:
        description:
          - The server's DNS domain.
        type: str
      freeipa_servers:
        description:
          - Its servers. By default, those that DNS names.
        type: list
        elements: str
        default: []
      freeipa_principal:
        description:
          - An account that may enrol hosts.
        type: str
      freeipa_password:
        description:
          - That account's password. With a pool, control keeps it.
        type: raw
