---
# Generated from the Rust types by `make generate`; do not edit.
- name: Converge rdma
  ansible.builtin.import_role:
    name: muster.hpc.converge
    rolespec_validate: false
  vars:
    converge_services:
      - rdma
