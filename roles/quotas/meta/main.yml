---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Quotas for homes and projects, and the purging of /scratch
  license: Apache-2.0
  min_ansible_version: '2.15'
