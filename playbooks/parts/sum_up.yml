---
- name: Sum up
  hosts: "{{ 'localhost,muster_nodes' if 'muster_nodes' in groups else '!all' }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tags: [always]
  vars:
    _failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) | sort }}"
    _control_failed: "{{ groups.muster_control | default([]) | intersect(_failed) }}"
    # A task that runs once fails for every host, though the fault is none of theirs.
    _at_fault: "{{ _failed | zip(query('muster.hpc.failure', *_failed, own=true)) | selectattr(1) | map('first') | list }}"
    _stopped: "{{ _failed | difference(_at_fault) }}"
    _is_partial: "{{ not _control_failed and ansible_play_hosts | difference(['localhost']) | length > 0 }}"
    # Results of run_once tasks are known to the nodes, and not to localhost.
    _witness: "{{ ansible_play_hosts | last }}"
    _unregistered: "{{ hostvars[_witness].slurm_service.not_ready | default({}) }}"
    _missed: >-
      {{ hostvars[_witness].muster_cluster.outside_limit | default([]) | map('extract', hostvars)
         | selectattr('etc_hosts_result.msg', 'defined') | map(attribute='inventory_hostname') | list }}
    _pool: "{{ (muster_pool_state.stdout | default('{}', true)) | string | from_json }}"
  tasks:
    - name: Wait for control to configure the pool nodes that run
      ansible.builtin.command:
        argv: ["{{ muster_cluster.state_dir }}/muster/bundle/muster-deploy", agent, settle]
      delegate_to: "{{ muster_cluster.control | default('localhost') }}"
      become: true
      changed_when: false
      register: muster_pool_state
      when: groups.muster_pool | default([]) | length > 0 and hostvars[_witness].slurm_service is defined

    - name: Fail for the nodes that are not ready
      ansible.builtin.fail:
        msg: |-
          {% if _is_partial | bool %}
          The other nodes are configured, but these are not ready:
          {% else %}
          The run did not finish, and the cluster may not work:
          {% endif %}
          {% for host in (_failed if _is_partial | bool else _at_fault) %}
            {{ host }}: {{ lookup('muster.hpc.failure', host) }}
          {% endfor %}
          {% if _stopped and not _is_partial | bool and not _control_failed | intersect(_at_fault) %}
            {{ lookup('muster.hpc.failure', _stopped[0]) }}
          {% endif %}
          {% for host, why in _pool.items() %}
            {{ host }}: {{ why }}
          {% endfor %}
          {% for host, state in _unregistered.items() %}
            {{ host }}: Slurm has it as {{ state }}
          {% endfor %}
          {% for host in _missed %}
            {{ host }}: its /etc/hosts is out of date: {{ hostvars[host].etc_hosts_result.msg }}
          {% endfor %}
          Mend this, and run again.
      when: _failed | length + _pool | length + _unregistered | length + _missed | length > 0
