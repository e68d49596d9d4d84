---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_usage
  short_description: Sum up the jobs of a period, by account, user and partition
  description:
    - It runs on control, and changes nothing.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    start:
      description:
        - The period's start, in seconds since 1970.
      type: int
      required: true
    end:
      description:
        - Its end.
      type: int
      required: true
EXAMPLES: |
  - name: Sum up the year 2026
    muster.hpc.slurm_usage:
      start: 1767225600
      end: 1798761600
    register: usage
RETURN:
  total:
    description:
      - Of all jobs.
    type: dict
    returned: success
  accounts:
    description:
      - Each account is followed by those below it, and its figures include theirs.
    type: list
    elements: dict
    returned: success
  users:
    description:
      - The largest first.
    type: list
    elements: dict
    returned: success
  partitions:
    description:
      - The largest first.
    type: list
    elements: dict
    returned: success
  daily_cpu_hours:
    description:
      - The CPU hours of each day.
    type: list
    elements: float
    returned: success
  daily_gpu_hours:
    description:
      - The GPU hours of each day.
    type: list
    elements: float
    returned: success
  waits:
    description:
      - How many jobs waited under a minute, under 10 minutes, under an hour, under 6 hours, under a day, and longer.
    type: list
    elements: int
    returned: success
