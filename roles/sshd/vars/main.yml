---
_sshd_by_family:
  debian:
    unit: ssh
    config: /etc/ssh/sshd_config.d/10-muster.conf
    check: [sshd, -G, -f, "%s"]
    preamble: []
    no_penalties: PerSourcePenalties no
    pam_service: sshd-jobs
    pam:
      - "@include common-auth"
      - account required pam_nologin.so
      # Its `sufficient` lines must not skip the check for a job.
      - account substack common-account
      - session required pam_loginuid.so
      - "@include common-session-noninteractive"
      - session required pam_limits.so
      - session required pam_env.so
      - "@include common-password"
  el9:
    unit: sshd
    config: /etc/ssh/sshd_config.d/10-muster.conf
    # The lasting key is not there yet at the first check.
    check: &el_check [sshd, -t, -h, /etc/ssh/ssh_host_ed25519_key, -f, "%s"]
    preamble: []
    no_penalties: ""
    # This sshd can use no other.
    pam_service: sshd
    pam: &el_pam
      - auth substack password-auth
      - account required pam_nologin.so
      - account substack password-auth
      - password include password-auth
      - -session required pam_selinux.so close
      - session required pam_loginuid.so
      - -session required pam_selinux.so open env_params
      - session required pam_limits.so
      - session required pam_unix.so
  el8:
    unit: sshd
    check: *el_check
    no_penalties: ""
    pam_service: sshd
    pam: *el_pam
    # This sshd includes no files.
    config: /etc/ssh/sshd_config
    preamble: [UsePAM yes, SyslogFacility AUTHPRIV, AcceptEnv LANG LC_*, Subsystem sftp internal-sftp]
_sshd_here: "{{ _sshd_by_family[muster_facts.family] }}"
# Users need a job there, or the site has given them all a shell there.
_sshd_control_has_users: >-
  {{ sshd_jobs_only | bool or basic_users_control_shell | default('nologin') | basename not in ['nologin', 'false'] }}
# A node that is not for jobs alone keeps the distribution's own file.
_sshd_pam_file: "{{ _sshd_here.pam_service if sshd_jobs_only | bool else 'sshd-jobs' }}"
