---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Homes and Slurm accounts for a directory's users, at their first login
  license: Apache-2.0
  min_ansible_version: '2.15'
