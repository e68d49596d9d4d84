---
- name: Rebuild the outdated compute nodes as their jobs end
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Plan and ask
      muster.hpc.rebuild_via_slurm:
        batch_size: "{{ rebuild_batch_size | default('') }}"
        max_failures: "{{ rebuild_max_failures | default('') }}"
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
      register: muster_resolved

    - name: Publish the nodes
      ansible.builtin.import_tasks: ../parts/publish.yml
      vars:
        muster_published: "{{ muster_resolved }}"

    - name: Hand the work to control
      muster.hpc.cluster_bundle:
        roll: "{{ muster_resolved.roll }}"
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
      when: muster_resolved.roll is truthy
