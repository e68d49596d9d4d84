---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The cluster's secrets, kept on control's state volume
    description:
      - It generates what the state volume lacks, and gives hooks and templates C(secrets_store).
      - A variable overrides the stored secret for as long as it is set. Set it for control, and keep it in a vault.
    options:
      secrets_munge_key:
        description:
          - The munge key, in base64.
        type: raw
      secrets_database_password:
        description:
          - The password of Slurm's account in MariaDB.
        type: raw
      secrets_host_keys:
        description:
          - Private host keys in OpenSSH's format, by host; the key C(login) stands for every login node.
        type: raw
