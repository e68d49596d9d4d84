---
_logs_folder: "{{ muster_cluster.state_dir }}/logs"
_logs_bytes: "{{ logs_size | default(10 * state_volume_size | default(150) | int) | int * 1024 * 1024 }}"
# Below 1024, so that no user of control can listen on it and learn the password.
_logs_port: 601
_logs_admin_uid: 59000
# Elsewhere, rsyslog's main file reads the journal already.
_logs_adds_journal: "{{ muster_facts.family == 'debian' }}"
