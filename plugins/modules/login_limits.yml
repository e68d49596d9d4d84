---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: login_limits
  short_description: Hold each user who logs in to a share of the node
  description:
    - The limits cover all of a user's sessions together, and none of their jobs. Root and the admin have none.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    admin_user:
      description:
        - The admin account.
      type: str
      required: true
    limits:
      description:
        - Without a limit, there is none.
      type: dict
      required: true
      suboptions:
        memory:
          description:
            - Above it, the user's largest process is ended. 0 is no limit.
            - Give a whole number of MiB, or a size such as C(8G) that comes to one.
          type: raw
        cpus:
          description:
            - How many CPUs the user's processes can keep busy. 0 is no limit.
          type: int
        tasks:
          description:
            - Processes and threads. 0 is no limit.
          type: int
EXAMPLES: |
  - name: Keep room for everybody
    muster.hpc.login_limits:
      admin_user: muster
      limits: {memory: 8G, cpus: 4, tasks: 4096}
RETURN: {}
