---
# It is parts/converge.yml, with the environment's hooks and other makers' roles at its pauses.
- name: Configure the cluster
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.site') }}"
