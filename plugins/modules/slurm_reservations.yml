---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_reservations
  short_description: Keep Slurm's reservations as they are listed
  description:
    - It runs on control. One whose time has passed is not made again, and one that an admin made is left alone.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    reservations:
      description:
        - The reservations.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - What C(sbatch --reservation) takes.
          type: str
          required: true
        params:
          description:
            - Its settings, under the keys of C(scontrol create reservation), such as C(StartTime), C(Duration),
              C(Accounts) and C(Nodes).
          type: dict
          required: true
    record_file:
      description:
        - Where it remembers those that it has made.
      type: str
      required: true
    end_jobs:
      description:
        - Delete a reservation although jobs wait for it.
      type: bool
      default: false
    coming_accounts:
      description:
        - Accounts that the same run makes, so that check mode does not take them for misspelt.
      type: list
      elements: str
EXAMPLES: |
  - name: Keep two nodes for a course each morning
    muster.hpc.slurm_reservations:
      record_file: /var/lib/state/muster/reservations.json
      reservations:
        - name: course
          params: {StartTime: "09:00", Duration: "3:00:00", Flags: [Weekday], Accounts: teaching, NodeCnt: 2}
RETURN: {}
