---
- name: Converge secrets
  ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}
  vars:
    converge_services: [secrets]

- name: Give the hosts the secrets
  muster.hpc.cluster_outcome:
  run_once: true
  no_log: true
  register: secrets_store
