---
sshd_password_authentication: false
sshd_jobs_only: "{{ muster_node.jobs_only }}"
sshd_jobs_exempt_group: adm
