---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: NVIDIA's driver, for GPUs that are passed through and for vGPUs
  license: Apache-2.0
  min_ansible_version: '2.15'
