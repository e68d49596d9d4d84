---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Slurm's accounting daemon
    description:
      - It runs on control, beside its database.
    options:
      slurmdbd_config:
        description:
          - More settings of C(slurmdbd.conf), such as C(PrivateData) and C(PurgeJobAfter). What is purged is first
            archived in C(/home/.slurm-archive), or in C(ArchiveDir).
        type: dict
        default: {}
