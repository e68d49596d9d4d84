---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The database of Slurm's accounting, on the state volume
    description:
      - It listens only on its socket.
    options:
      mariadb_buffer_pool_size:
        description:
          - InnoDB's cache. By default, an eighth of control's memory, and at most 4096.
          - Give a whole number of MiB, or a size such as C(8G) that comes to one.
        type: raw
