---
- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Wake pool nodes
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  vars:
    _hosts: "{{ ansible_play_hosts | intersect(groups.muster_pool | default([])) | sort }}"
  tasks:
    - name: Stop without pool nodes
      ansible.builtin.fail:
        msg: None of these hosts has node_pool set, so there is nothing to wake.
      when: _hosts | length == 0

    - name: Have control keep them on
      ansible.builtin.command:
        argv: "{{ [muster_cluster.state_dir ~ '/muster/bundle/muster-deploy', 'agent', 'wake', wake_minutes | default(120) | string] + _hosts }}"
      delegate_to: "{{ muster_cluster.control }}"
      become: true
      changed_when: true
      register: muster_woken

    - name: Name the nodes that get no job
      ansible.builtin.debug:
        msg: "{{ muster_woken.stdout_lines }}"
      when: muster_woken.stdout | default('') is truthy
