---
- module: node_system
  args:
    auth_profile: ''
    booleans: [use_nfs_home_dirs]
    labelled_like: {}
    open: []
    packages: [epel-release, dnf-plugins-core, policycoreutils-python-utils, python3.11, tar, cronie]
    permissive: []
    repositories: [crb]
    streams: []
    trusted: 10.213.16.2,10.213.16.5,10.213.16.3,10.213.16.4
- module: node_volumes
  args:
    end_jobs: false
    volumes: []
- module: node_service
  args:
    directories:
    - path: /var/lib/muster/.ssh
      owner: muster
      mode: '0700'
    files:
    - path: /var/lib/muster/.ssh/authorized_keys
      content: |
        ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB admin
      owner: muster
      mode: '0600'
      notify: nothing
    - path: /etc/ssh/muster_host_key
      content: |
        made-up-private-key-of-extra-0
      mode: '0600'
      notify: reload
    - path: /etc/ssh/muster_host_key-cert.pub
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-extra-0
      notify: reload
    - path: /etc/ssh/muster_known_hosts
      content: |
        @cert-authority * ssh-ed25519 made-up-authority
      notify: nothing
    - path: /etc/ssh/ssh_config.d/90-muster.conf
      content: |
        GlobalKnownHostsFile /etc/ssh/ssh_known_hosts /etc/ssh/muster_known_hosts
      notify: nothing
    - path: /etc/pam.d/sshd-jobs
      content: |
        # Written by Muster. It lacks pam_systemd, which would take a session out of its job's cgroup.
        auth substack password-auth
        account required pam_nologin.so
        account substack password-auth
        password include password-auth
        -session required pam_selinux.so close
        session required pam_loginuid.so
        -session required pam_selinux.so open env_params
        session required pam_limits.so
        session required pam_unix.so
        account sufficient pam_succeed_if.so quiet user in root:muster
        account sufficient pam_succeed_if.so quiet user ingroup [adm]
        account required pam_slurm_adopt.so service=sshd nodename=extra-0
      notify: nothing
    - path: /etc/ssh/sshd_config.d/10-muster.conf
      content: |
        # Written by Muster; change it through the inventory.
        HostKey /etc/ssh/muster_host_key
        HostCertificate /etc/ssh/muster_host_key-cert.pub
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitEmptyPasswords no
        PermitRootLogin no
        LoginGraceTime 60
      validate: [sshd, -t, -h, /etc/ssh/ssh_host_ed25519_key, -f, '%s']
      notify: reload
    name: sshd
    units:
    - name: sshd
- module: etc_hosts
  args:
    extra: ''
    hosts: '[{"address":"10.213.16.2","names":["control-0.hpc.invalid","control-0"]},{"address":"10.213.16.5","names":["cpu-0.hpc.invalid","cpu-0"]},{"address":"10.213.16.3","names":["extra-0.hpc.invalid","extra-0"]},{"address":"10.213.16.4","names":["login-0.hpc.invalid","login-0"]}]'
- module: node_service
  args:
    files:
    - path: /etc/chrony.conf
      content: |
        # Written by Muster; change it through the inventory.
        server 10.213.16.2 iburst
        driftfile /var/lib/chrony/chrony.drift
        makestep 1 3
        rtcsync
      validate: [chronyd, -p, -f, '%s']
    - path: /etc/systemd/system/chronyd.service.d/muster.conf
      content: |
        # Written by Muster. A container has its host's clock, so chronyd only watches it.
        [Unit]
        ConditionCapability=
        [Service]
        ExecStart=
        ExecStart=!/usr/sbin/chronyd -x
      state: absent
    name: chrony
    packages: [chrony]
    units:
    - name: chronyd
- module: node_shares
  args:
    end_jobs: false
    is_server: false
    own:
    - path: /home
      source: null
      volume_id: volume-home
      type: auto
      options: [nodev, nosuid]
    packages:
      nfs: [nfs-utils]
      ceph: [ceph-common]
      lustre: []
    runs_jobs: false
    shares: []
- module: basic_users
  args:
    default_shell: ''
    exclusive: true
    generate_ssh_key: true
    groups: []
    guests: []
    homes_path: /home
    manage_homes: false
    override_directory: false
    server_shares: [/home]
    shares: [/home]
    uid_min: 1000
    user_defaults: {}
    users:
    - name: alice
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB alice
      uid: 2001
