---
- name: Install Open OnDemand
  # Ansible would end the run if all of a play's hosts failed, so it has those that skip its tasks too.
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tags: [openondemand]
  tasks:
    - name: Run the makers' role
      ansible.builtin.import_role: {name: muster.hpc.openondemand, tasks_from: makers, rolespec_validate: false}
      vars:
        openondemand_given: "{{ muster_facts.role_variables.openondemand }}"
      when: muster_facts.role_variables.openondemand is defined
