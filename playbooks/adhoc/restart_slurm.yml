---
- name: Find the nodes
  ansible.builtin.import_playbook: ../parts/find.yml

- name: Reach the nodes
  ansible.builtin.import_playbook: ../parts/reach.yml

- name: Restart Slurm in its own order
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Stop without Slurm
      ansible.builtin.fail:
        msg: "cluster_scheduler: it is none, and restart_slurm.yml needs Slurm"
      run_once: true
      when: muster_node.without_slurm

    - name: Keep other runs away
      muster.hpc.cluster_lease:
        state: held
      run_once: true
      delegate_to: localhost
      vars:
        ansible_connection: local

    - name: Stop if the state volume is full
      muster.hpc.state_volume:
        path: "{{ muster_cluster.state_dir }}"
        only_check: true
      run_once: true
      delegate_to: "{{ muster_cluster.control }}"

    - name: Restart slurmdbd, and then slurmctld
      muster.hpc.node_service:
        name: slurm_restart
        units:
          # Without it, slurmdbd would stop and not come back.
          - {name: mariadb}
          - {name: slurmdbd, state: restarted, port: 6819}
          - {name: slurmctld, state: restarted, port: 6817}
      when: muster_node.control

    - name: Stop if control has failed
      ansible.builtin.import_tasks: ../parts/need_control.yml

    - name: Restart slurmd, or the login client
      muster.hpc.node_service:
        name: slurm_restart
        units:
          - {name: "{{ 'slurmd' if muster_node.compute else 'sackd' }}", state: restarted}
      when: muster_node.compute or muster_node.client_only

- name: Sum up
  ansible.builtin.import_playbook: ../parts/sum_up.yml
