---
# The roles of playbooks/site.yml in its order, without what needs a provider: finding the nodes, and sshd.
- name: Configure the systems
  hosts: all
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Find control's facts
      muster.hpc.node_facts:
      run_once: true
      delegate_to: "{{ muster_cluster.control }}"
      register: muster_control_facts
      tags: [always]

    - name: Find each node's facts
      muster.hpc.node_facts:
        first_boot: true
      register: muster_facts
      tags: [always]

    - name: Volumes
      ansible.builtin.import_role: {name: muster.hpc.volumes, rolespec_validate: false}
      tags: [volumes]

    - name: Secrets
      ansible.builtin.import_role: {name: muster.hpc.secrets, rolespec_validate: false}

    - name: Host names
      ansible.builtin.import_role: {name: muster.hpc.etc_hosts, rolespec_validate: false}

    - name: Time
      ansible.builtin.import_role: {name: muster.hpc.chrony, rolespec_validate: false}

    - name: Homes
      ansible.builtin.import_role: {name: muster.hpc.nfs, rolespec_validate: false}

    - name: Users
      ansible.builtin.import_role: {name: muster.hpc.basic_users, rolespec_validate: false}

    - name: Munge
      ansible.builtin.import_role: {name: muster.hpc.munge, rolespec_validate: false}

- name: Configure accounting
  hosts: control
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Database
      ansible.builtin.import_role: {name: muster.hpc.mariadb, rolespec_validate: false}

    - name: Accounting daemon
      ansible.builtin.import_role: {name: muster.hpc.slurmdbd, rolespec_validate: false}

- name: Configure Slurm
  hosts: all
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Slurm
      ansible.builtin.import_role: {name: muster.hpc.slurm, rolespec_validate: false}

    - name: Check that Slurm can use every node
      ansible.builtin.assert:
        that: slurm_service.not_ready == {}
        fail_msg: "Not ready: {{ slurm_service.not_ready }}"
