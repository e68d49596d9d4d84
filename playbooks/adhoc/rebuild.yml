---
- name: Rebuild nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tags: [always]
  tasks:
    - name: Plan, ask and reimage
      muster.hpc.rebuild:
        image: "{{ rebuild_image | default('') }}"
        batch_size: "{{ rebuild_batch_size | default('') }}"
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local

- name: Configure them again
  ansible.builtin.import_playbook: "{{ '../parts/nothing.yml' if ansible_check_mode else '../site.yml' }}"
