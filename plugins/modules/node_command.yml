---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_command
  short_description: Install the command muster
  description:
    - It shows a user their accounts, limits, budgets and quotas. It is also the node's check of its health and
      of drift, and on control it tends the budgets, the accounts and the backups.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options: {}
EXAMPLES: |
  - name: Give users the command muster
    muster.hpc.node_command:
RETURN: {}
