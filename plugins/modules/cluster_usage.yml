---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_usage
  short_description: Write a report of the cluster's jobs into the environment's usage/, as a page and as CSV
  description:
    - With only one of C(start) and C(end), the period is that year, quarter, month or day. With neither, it is
      the last 30 days.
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
        - Where the period starts, such as C(2027), C(2027-Q1), C(2027-01) or C(2027-01-31).
      type: str
    end:
      description:
        - The last year, quarter, month or day that belongs to it.
      type: str
EXAMPLES: |
  - name: Report on a quarter
    muster.hpc.cluster_usage:
      start: 2027-Q1
    run_once: true
    delegate_to: localhost
RETURN:
  page:
    description:
      - The page.
    type: str
    returned: success
  table:
    description:
      - The CSV file.
    type: str
    returned: success
