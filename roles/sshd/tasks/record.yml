---
- name: Record host keys as {{ _sshd_key_state }}
  muster.hpc.cluster_host_keys:
    hosts: "{{ ansible_play_hosts }}"
    public_keys: "{{ secrets_store.public_keys }}"
    state: "{{ _sshd_key_state }}"
  run_once: true
  delegate_to: localhost
  become: true
  vars:
    ansible_connection: local
