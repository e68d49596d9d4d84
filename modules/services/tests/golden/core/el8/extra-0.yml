- module: node_system
  args:
    packages:
    - epel-release
    - dnf-plugins-core
    - policycoreutils-python-utils
    - python3.11
    - tar
    - cronie
    repositories:
    - powertools
    streams:
    - mariadb:10.11
    booleans:
    - use_nfs_home_dirs
    labelled_like:
      /etc/ssh/muster_host_key: /etc/ssh/ssh_host_ed25519_key
    trusted:
    - "10.213.16.2"
    - "10.213.16.5"
    - "10.213.16.3"
    - "10.213.16.4"
    takes_back: true
- module: node_volumes
  args:
    end_jobs: false
- module: node_service
  args:
    name: sshd
    optional: false
    end_jobs: false
    directories:
    - path: /var/lib/muster/.ssh
      owner: muster
      mode: "0700"
    files:
    - path: /var/lib/muster/.ssh/authorized_keys
      state: present
      content: |
        ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB admin
      owner: muster
      mode: "0600"
      notify: nothing
      holds_admin_keys: true
    - path: /etc/ssh/muster_host_key
      state: present
      content: |
        made-up-private-key-of-extra-0
      owner: root
      mode: "0600"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/muster_host_key-cert.pub
      state: present
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-extra-0
      owner: root
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/muster_known_hosts
      state: present
      content: |
        @cert-authority * ssh-ed25519 made-up-authority
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/ssh/ssh_config.d/90-muster.conf
      state: present
      content: |
        GlobalKnownHostsFile /etc/ssh/ssh_known_hosts /etc/ssh/muster_known_hosts
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/pam.d/sshd-jobs
      state: present
      content: |
        # Written by Muster. It is in use only if this node has once been for jobs alone.
        auth substack password-auth
        account required pam_nologin.so
        account substack password-auth
        password include password-auth
        -session required pam_selinux.so close
        session required pam_loginuid.so
        -session required pam_selinux.so open env_params
        session required pam_limits.so
        session required pam_unix.so
        -session optional pam_systemd.so
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/ssh/sshd_config
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        UsePAM yes
        ChallengeResponseAuthentication no
        SyslogFacility AUTHPRIV
        AcceptEnv LANG LC_*
        Subsystem sftp internal-sftp
        HostKey /etc/ssh/muster_host_key
        HostCertificate /etc/ssh/muster_host_key-cert.pub
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitEmptyPasswords no
        PermitRootLogin no
        LoginGraceTime 60
      owner: root
      validate:
      - sshd
      - -t
      - -h
      - /etc/ssh/ssh_host_ed25519_key
      - -f
      - "%s"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/sshd_config.d/11-muster-exemptions.conf
      state: absent
      notify: reload
    units:
    - name: sshd
      state: started
      follows_files: true
- module: etc_hosts
  args:
    hosts:
    - address: "10.213.16.2"
      names:
      - control-0.hpc.invalid
      - control-0
    - address: "10.213.16.5"
      names:
      - cpu-0.hpc.invalid
      - cpu-0
    - address: "10.213.16.3"
      names:
      - extra-0.hpc.invalid
      - extra-0
    - address: "10.213.16.4"
      names:
      - login-0.hpc.invalid
      - login-0
    extra: ""
    path: /etc/hosts
- module: node_service
  args:
    name: chrony
    packages:
    - chrony
    optional: false
    end_jobs: false
    files:
    - path: /etc/chrony.conf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        server 10.213.16.2 iburst
        driftfile /var/lib/chrony/chrony.drift
        makestep 1 3
        rtcsync
      owner: root
      validate:
      - chronyd
      - -p
      - -f
      - "%s"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/chronyd.service.d/muster.conf
      state: absent
      notify: restart
    units:
    - name: chronyd
      state: started
      follows_files: true
- module: nfs_exports
  args:
    end_jobs: false
- module: node_shares
  args:
    own:
    - path: /home
      volume_id: volume-home
      type: auto
      options:
      - nodev
      - nosuid
    packages:
      ceph:
      - ceph-common
      nfs:
      - nfs-utils
    is_server: false
    runs_jobs: false
    scratch:
      ephemeral_disks: false
    end_jobs: false
- module: node_service
  args:
    name: late_mounts
    optional: false
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-logins.service
      state: present
      content: |
        # Written by Muster. At boot systemd lets only root log in until /home is mounted or has failed, which takes minutes
        # when its server is away. The admin's home is elsewhere.
        [Unit]
        Description=Allow logins although /home is not mounted yet
        After=remote-fs.target nss-user-lookup.target network.target
        [Service]
        ExecStart=/bin/sh -c 'sleep 10; exec systemctl start --job-mode=ignore-dependencies systemd-user-sessions.service'
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/systemd-user-sessions.service.d/muster.conf
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Wants=muster-logins.service
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-mount
      state: present
      content: |
        #!/bin/sh
        # Written by Muster. Mounts those of its volumes and shares that are not mounted, and fails if one is still missing.
        # With the argument `shares` it leaves volumes alone: one may have been unmounted in order to be detached.
        missing() { # 1 for shares, 0 for volumes, 01 for both
          awk -v kinds="$1" '$1 !~ /^#/ && $4 ~ /x-muster/ && index(kinds, ($4 ~ /_netdev/)) {print $2}' /etc/fstab | sort |
            while read -r path; do mountpoint --quiet "$path" || readlink --canonicalize-missing "$path"; done
        }
        [ -n "$(missing 01)" ] || exit 0
        only=${1-}
        volumes() { [ "$only" = shares ] || missing 0; }

        volumes | xargs --no-run-if-empty --delimiter='\n' --max-args=1 mount
        # systemd tries them all at once, so a server that is away holds up no other's share. It also joins an attempt that is
        # under way, and mounts a folder before those inside it.
        missing 1 | xargs --no-run-if-empty --delimiter='\n' systemctl start

        # With `nofail`, mount succeeds for a device that is missing.
        left=$({ volumes; missing 1; } | paste --serial --delimiters=' ')
        [ -z "$left" ] || { echo "Not mounted: $left" >&2; exit 1; }
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-mounts.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Mount the shares whose servers were not up at boot
        After=local-fs.target network-online.target
        [Service]
        ExecStart=/bin/sh -c 'until /usr/local/libexec/muster-mount shares; do sleep 5; done'
        RemainAfterExit=yes
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-mounts
      state: started
      follows_files: true
- module: basic_users
  args:
    users:
    - name: alice
      uid: 2001
      public_key:
      - >-
        ssh-ed25519
        AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB alice
    manage_homes: false
    homes: /home
    homes_path: /home
    shares:
    - /home
    server_shares:
    - /home
    generate_ssh_key: true
    uid_min: 1000
    override_directory: false
    exclusive: true
- module: node_command
  args: {}
- module: node_service
  args:
    name: health
    optional: false
    end_jobs: false
    files:
    - path: /etc/muster/health.json
      state: present
      content: "{\"node\":\"extra-0\",\"own_disks\":[\"/\"],\"memory_mib\":2048,\"gpus\":0,\"checks\":[]}"
      owner: root
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: drift
    optional: false
    end_jobs: false
    files:
    - path: /etc/muster/drift.json
      state: present
      content: "{\"host\":\"extra-0\",\"mode\":\"report\",\"link\":\"none\"}"
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-drift.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Compare this node with what the last run left
        [Service]
        ExecStart=/usr/local/bin/muster drift check
        SyslogIdentifier=muster-drift
        Nice=10
        # A hung mount must not keep later checks from starting.
        RuntimeMaxSec=15min
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-drift.timer
      state: present
      content: |
        # Written by Muster.
        [Timer]
        OnActiveSec=1440
        OnUnitActiveSec=1440
        RandomizedDelaySec=360
        AccuracySec=1s
        [Install]
        WantedBy=timers.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-drift.timer
      state: started
      follows_files: true
- module: node_service
  args:
    name: gate
    optional: false
    end_jobs: false
    files:
    - path: /run/muster-catching-up
      state: absent
      notify: restart
