---
- name: Publish the services
  hosts: "{{ 'muster_control' if 'muster_control' in groups else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Zenith
      ansible.builtin.import_role: {name: muster.hpc.zenith_proxy, rolespec_validate: false}

- name: Validate the cluster
  hosts: "{{ 'muster_nodes' if 'muster_nodes' in groups else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Test the nodes
      ansible.builtin.import_role: {name: muster.hpc.hpctests, rolespec_validate: false}
      when: cluster_run_validation | default(false) | bool

- name: Answer the operator
  hosts: localhost
  gather_facts: false
  tasks:
    # The operator reads the last debug task, so none may follow this one.
    - name: Give the outputs
      ansible.builtin.debug:
        var: outputs
      vars:
        outputs:
          cluster_access_ip: "{{ hostvars['login-0'].node_public_address }}"
          # Zenith has its own way in.
          portal_url: "{{ '' if zenith_token_portal | default('') else muster_cluster.portal.url ~ '/' }}"
      when: muster_cluster.present
