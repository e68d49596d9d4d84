---
# The same for a deploy host, and for control when it has launched or rebuilt nodes.
# The modules check the roles' variables, so no role spends a task on that.
- name: Prepare the systems
  hosts: "{{ lookup('muster.hpc.nodes', 'unprepared', 'site_network') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Switch off the services that a node has left
      muster.hpc.node_retire:
        keep: "{{ muster_node.services }}"
        end_jobs: "{{ muster_cluster.end_jobs }}"
      when: muster_facts.services | difference(muster_node.services) | length > 0

    - name: The site's network
      ansible.builtin.import_role: {name: muster.hpc.site_network, rolespec_validate: false}
      when: "'site_network' in muster_node.services"
      tags: [site_network]

    - name: The distribution
      ansible.builtin.import_role: {name: muster.hpc.system, rolespec_validate: false}
      tags: [system]

- name: Run the environment's hooks/pre.yml
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.hook', 'pre') }}"

- name: Configure the systems
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Volumes
      ansible.builtin.import_role: {name: muster.hpc.volumes, rolespec_validate: false}
      tags: [volumes]

    - name: Stop if control has failed
      ansible.builtin.import_tasks: need_control.yml

    - name: Secrets
      ansible.builtin.import_role: {name: muster.hpc.secrets, rolespec_validate: false}
      tags: [always]

    - name: Host keys and admin keys
      ansible.builtin.import_role: {name: muster.hpc.sshd, rolespec_validate: false}
      tags: [sshd]

    - name: DNS
      ansible.builtin.import_role: {name: muster.hpc.dns, rolespec_validate: false}
      when: "('dns' in muster_cluster.services or muster_cluster.dns_location is mapping) and not muster_cluster.on_control"
      tags: [dns]

    - name: Host names
      ansible.builtin.import_role: {name: muster.hpc.etc_hosts, rolespec_validate: false}
      tags: [etc_hosts]

    - name: Time
      ansible.builtin.import_role: {name: muster.hpc.chrony, rolespec_validate: false}
      tags: [chrony]

    - name: Shares
      ansible.builtin.import_role: {name: muster.hpc.nfs, rolespec_validate: false}
      tags: [nfs]

- name: Name the nodes on those outside the limit
  hosts: "{{ lookup('muster.hpc.nodes', outside_limit=true) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  # site.yml lists them at its end.
  ignore_errors: true
  ignore_unreachable: true
  tasks:
    - name: Host names
      ansible.builtin.import_role: {name: muster.hpc.etc_hosts, rolespec_validate: false}
      tags: [etc_hosts]

- name: Send the logs
  hosts: "{{ lookup('muster.hpc.nodes', 'logs') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Logs
      ansible.builtin.import_role: {name: muster.hpc.logs, rolespec_validate: false}
      when: "'logs' in muster_node.services"
      tags: [logs]

- name: Join the directory
  hosts: "{{ lookup('muster.hpc.nodes', 'sssd', 'freeipa') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: LDAP
      ansible.builtin.import_role: {name: muster.hpc.sssd, rolespec_validate: false}
      when: "'sssd' in muster_node.services"
      tags: [sssd]

    - name: FreeIPA
      ansible.builtin.import_role: {name: muster.hpc.freeipa, rolespec_validate: false}
      when: "'freeipa' in muster_node.services"
      tags: [freeipa]

- name: Admit the users
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Stop if control has failed
      ansible.builtin.import_tasks: need_control.yml

    - name: Users
      ansible.builtin.import_role: {name: muster.hpc.basic_users, rolespec_validate: false}
      tags: [basic_users]

    - name: Munge
      ansible.builtin.import_role: {name: muster.hpc.munge, rolespec_validate: false}
      when: muster_node.slurm
      tags: [munge]

    # After the users, so that a full volume keeps nobody from being locked out.
    - name: Keep room for Slurm on the state volume
      muster.hpc.state_volume:
        path: "{{ muster_cluster.state_dir }}"
      run_once: true
      delegate_to: "{{ muster_cluster.control }}"
      when: not muster_cluster.on_control
      tags: [always]

- name: Make directory users' homes
  hosts: "{{ lookup('muster.hpc.nodes', 'directory_homes', 'directory_login') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Directory users' homes
      ansible.builtin.import_role: {name: muster.hpc.directory_homes, rolespec_validate: false}
      tags: [directory_homes]

- name: Install the software
  hosts: "{{ lookup('muster.hpc.nodes', 'software') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Software
      ansible.builtin.import_role: {name: muster.hpc.software, rolespec_validate: false}
      when: "'software' in muster_node.services"
      tags: [software]

- name: Prepare CVMFS and GPUs
  hosts: "{{ lookup('muster.hpc.nodes', 'cvmfs', 'cvmfs_proxy', 'nvidia') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: CVMFS
      ansible.builtin.import_role: {name: muster.hpc.cvmfs, rolespec_validate: false}
      tags: [cvmfs]

    - name: GPUs
      ansible.builtin.import_role: {name: muster.hpc.nvidia, rolespec_validate: false}
      when: "'nvidia' in muster_node.services"
      tags: [nvidia]

- name: Configure accounting
  hosts: "{{ 'muster_control' if 'muster_control' in groups else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Database
      ansible.builtin.import_role: {name: muster.hpc.mariadb, rolespec_validate: false}
      tags: [mariadb]

    - name: Accounting daemon
      ansible.builtin.import_role: {name: muster.hpc.slurmdbd, rolespec_validate: false}
      tags: [slurmdbd]

    - name: Accounts and the handout
      ansible.builtin.import_role: {name: muster.hpc.basic_users, rolespec_validate: false, tasks_from: control}
      tags: [basic_users]

    - name: Mail
      ansible.builtin.import_role: {name: muster.hpc.mail, rolespec_validate: false}
      when: "'mail' in muster_node.services"
      tags: [mail]

- name: Configure Slurm
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Stop if control has failed
      ansible.builtin.import_tasks: need_control.yml

    # Before Slurm, which looks for the agent's programs when it starts.
    - name: Control's agent
      ansible.builtin.import_role: {name: muster.hpc.agent, rolespec_validate: false}
      when: not muster_cluster.on_control and (muster_cluster.control_acts or muster_control_facts.has_agent)
      tags: [always]

    - name: Slurm
      ansible.builtin.import_role: {name: muster.hpc.slurm, rolespec_validate: false, tasks_from: daemons}
      tags: [slurm]

- name: Serve monitoring and the portal from the nodes
  hosts: "{{ lookup('muster.hpc.nodes', 'monitoring_node', 'portal_jupyter') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Monitoring
      ansible.builtin.import_role: {name: muster.hpc.monitoring, rolespec_validate: false, tasks_from: node}
      when: "'monitoring_node' in muster_node.services"
      tags: [monitoring]

    - name: Jupyter
      ansible.builtin.import_role: {name: muster.hpc.portal, rolespec_validate: false, tasks_from: jupyter}
      when: "'portal_jupyter' in muster_node.services"
      tags: [portal]

- name: Run the central services
  hosts: "{{ lookup('muster.hpc.nodes', 'monitoring', 'portal_hub', 'portal', 'openondemand', 'fail2ban') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Monitoring
      ansible.builtin.import_role: {name: muster.hpc.monitoring, rolespec_validate: false, tasks_from: server}
      when: "'monitoring' in muster_node.services"
      tags: [monitoring]

    - name: The hub
      ansible.builtin.import_role: {name: muster.hpc.portal, rolespec_validate: false, tasks_from: hub}
      when: "'portal_hub' in muster_node.services"
      tags: [portal]

    - name: The portal
      ansible.builtin.import_role: {name: muster.hpc.portal, rolespec_validate: false, tasks_from: proxy}
      when: "'portal' in muster_node.services"
      tags: [portal]

    - name: Open OnDemand
      ansible.builtin.import_role: {name: muster.hpc.openondemand, rolespec_validate: false}
      when: "'openondemand' in muster_node.services"
      tags: [openondemand]

    - name: Bans
      ansible.builtin.import_role: {name: muster.hpc.fail2ban, rolespec_validate: false}
      when: "'fail2ban' in muster_node.services"
      tags: [fail2ban]

- name: Run the environment's hooks/post.yml
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.hook', 'post') }}"

# After the hooks, which may install them.
- name: Prove the programs that Slurm's settings name
  hosts: "{{ lookup('muster.hpc.nodes', 'slurm_programs') }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Slurm's programs
      ansible.builtin.import_role: {name: muster.hpc.slurm, rolespec_validate: false, tasks_from: programs}
      tags: [slurm]
