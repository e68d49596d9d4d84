---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: scratch_purge
  short_description: Each night, delete the files in /scratch that nobody has used for a time
  description:
    - Switching it on, or shortening the time, is a harmful change, and the plan shows what would go.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    days:
      description:
        - Since a file was last read, written, moved or unpacked.
        - Give a whole number of days, or a time such as C(4weeks) that comes to one.
      type: raw
      required: true
EXAMPLES: |
  - name: Keep /scratch for what is in use
    muster.hpc.scratch_purge:
      days: 60
RETURN: {}
