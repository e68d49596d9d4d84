---
- name: Install the tests' packages
  ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
  vars:
    converge_services: [hpctests]

- name: Run the tests
  muster.hpc.cluster_tests:
  run_once: true
  delegate_to: localhost
  vars:
    ansible_connection: local
  register: hpctests_outcome
