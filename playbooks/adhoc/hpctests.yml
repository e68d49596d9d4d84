---
- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Check that there are nodes to test
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Stop without nodes
      ansible.builtin.fail:
        msg: No node was tested, since none of these hosts is a node that this run reaches. To test pool nodes alone, add control to --limit.
      when: ansible_play_hosts | intersect(groups.muster_nodes | default([])) | length == 0

- name: Test the idle nodes
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: The tests
      ansible.builtin.import_role: {name: muster.hpc.hpctests, rolespec_validate: false}
