---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Quotas for homes and projects, and the purging of /scratch
    description:
      - These are read from control's variables. A user or a project in C(basic_users) can have a C(quota) of its
        own.
    options:
      home_quota:
        description:
          - The room in C(/home) for each user's files. By default there is no limit.
          - Give a whole number of GB, or a size such as C(8G) that comes to one.
        type: raw
      scratch_purge_after:
        description:
          - Each night, delete the files in C(/scratch) that nobody has used for this long. By default nothing is
            deleted.
          - Give a whole number of days, or a time such as C(4weeks) that comes to one.
        type: raw
