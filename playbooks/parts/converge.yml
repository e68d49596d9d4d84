---
- name: Configure the cluster
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  # The module chooses the services by the run's tags.
  tags: [always]
  tasks:
    - name: Converge all services
      ansible.builtin.import_role: {name: muster.hpc.converge, rolespec_validate: false}

    - name: Publish the nodes
      ansible.builtin.import_tasks: publish.yml
      vars:
        muster_published: "{{ converge_result }}"
