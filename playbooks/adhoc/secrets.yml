---
- name: Show or rotate a secret
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Ask control
      muster.hpc.cluster_secret:
        show: "{{ secrets_show | default('') }}"
        rotate: "{{ secrets_rotate | default('') }}"
      delegate_to: localhost
      vars:
        ansible_connection: local

- name: Give the nodes the new secret
  ansible.builtin.import_playbook: "{{ '../site.yml' if secrets_rotate is defined and not ansible_check_mode else '../parts/nothing.yml' }}"
