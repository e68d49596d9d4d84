---
- name: Write a new environment
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Write its inventory
      muster.hpc.new_environment:
        path: "{{ environment_path | mandatory('Name its folder with -e environment_path=FOLDER') }}"
        provider: "{{ cluster_provider | default('') }}"
      register: muster_written

    - name: Say what comes next
      ansible.builtin.debug:
        msg: Edit {{ muster_written.inventory }}/cluster.yml, then run provision.yml and site.yml with -i {{ muster_written.inventory }}
