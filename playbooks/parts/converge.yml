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
    # Not as a role, at whose end Ansible would read each host's variables once more.
    - name: Converge all services
      ansible.builtin.import_tasks: ../../roles/converge/tasks/main.yml

    - name: Publish the nodes
      ansible.builtin.import_tasks: publish.yml
      vars:
        muster_published: "{{ converge_result }}"
