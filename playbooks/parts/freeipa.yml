---
- name: Enrol the nodes in FreeIPA
  # Ansible would end the run if all of a play's hosts failed, so it has those that skip its tasks too.
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tags: [freeipa]
  tasks:
    - name: Run the makers' role
      ansible.builtin.import_role: {name: muster.hpc.freeipa, tasks_from: makers, rolespec_validate: false}
      vars:
        freeipa_given: "{{ muster_facts.role_variables.freeipa }}"
      when: muster_facts.role_variables.freeipa is defined
