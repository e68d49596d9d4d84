---
- name: Bring the logs to control
  muster.hpc.node_service:
    name: logs
    optional: true
    packages: [rsyslog]
    directories: "{{ [{'path': _logs_folder, 'mode': '0700'}] if muster_node.control else [] }}"
    files:
      - path: /etc/rsyslog.d/10-muster.conf
        content: "{{ lookup('muster.hpc.template', 'control.conf.j2' if muster_node.control else 'node.conf.j2') }}"
        mode: "0600"
        # The folder is the main file's to name.
        validate: [sh, -c, 'sed "1i global(workDirectory=\"/run\")" "$0" | rsyslogd -N1 -f /dev/stdin', "%s"]
      - path: /usr/local/libexec/muster-rotate-log
        content: "#!/bin/sh\nmv {{ _logs_folder }}/nodes.log {{ _logs_folder }}/nodes.log.1\n"
        mode: "0755"
        state: "{{ 'present' if muster_node.control else 'absent' }}"
    units:
      - name: rsyslog
