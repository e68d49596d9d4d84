---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Scheduled backups of the cluster's state and its shared volumes, through restic
  license: Apache-2.0
  min_ansible_version: '2.15'
