---
- name: Sum up
  hosts: "{{ 'localhost,muster_nodes' if 'muster_nodes' in groups else '!all' }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  vars:
    _failed: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) | sort }}"
  tasks:
    - name: Fail for the nodes that have failed
      ansible.builtin.fail:
        msg: |-
          The run did not finish on these nodes:
          {% for host in _failed %}
            {{ host }}: {{ lookup('muster.hpc.failure', host) }}
          {% endfor %}
          Mend this, and run again.
      when: _failed | length > 0
