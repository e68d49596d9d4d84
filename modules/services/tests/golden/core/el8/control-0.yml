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
      /exports/home: /home
      /var/lib/state/logs: /var/log
      /var/lib/state/mariadb: /var/lib/mysql
      /var/lib/state/monitoring/grafana: /var/lib/grafana
    trusted:
    - "10.213.16.2"
    - "10.213.16.5"
    - "10.213.16.3"
    - "10.213.16.4"
    takes_back: true
- module: node_volumes
  args:
    volumes:
    - id: volume-home
      label: home
      mount_point: /exports/home
      provenance: empty
    - id: volume-state
      label: state
      mount_point: /var/lib/state
      provenance: empty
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
        made-up-private-key-of-control-0
      owner: root
      mode: "0600"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/muster_host_key-cert.pub
      state: present
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-control-0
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
        # Forwarding needs no shell, and sftp may need none.
        Match User *,!muster
          DisableForwarding yes
          AllowGroups "adm"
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
        pool 2.pool.ntp.org iburst
        sourcedir /run/chrony-dhcp
        local stratum 10
        allow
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
- module: node_service
  args:
    name: dhcp_time
    optional: false
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-dhcp-time
      state: present
      content: |
        #!/bin/sh
        # Written by Muster. Gives chrony the time servers that systemd-networkd or NetworkManager has from DHCP. chrony reads
        # them unless the inventory sets chrony_servers.
        sources=/run/chrony-dhcp/muster.sources

        wanted() {
          {
            sed -n 's/^NTP=//p' /run/systemd/netif/state
            nmcli --terse --fields DHCP4 device show | sed -n 's/^[^:]*:ntp_servers = //p'
          } 2>/dev/null | tr ' ' '\n' | grep -E '^[[:alnum:]][[:alnum:].:-]*$' | sort -u | sed 's/.*/server & iburst/'
        }

        mkdir -p "${sources%/*}"
        # systemd does not watch while this runs, so it looks again after each change.
        while lines=$(wanted); [ "$lines" != "$(cat $sources 2>/dev/null)" ]; do
          echo "$lines" >$sources || exit
          # A chrony that does not run yet reads the file when it starts.
          chronyc reload sources >/dev/null || true
        done
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-dhcp-time.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Give chrony the time servers that DHCP names
        After=network-online.target chrony.service chronyd.service
        StartLimitIntervalSec=0
        [Service]
        Type=oneshot
        ExecStart=/usr/local/libexec/muster-dhcp-time
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-dhcp-time.path
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Watch for the time servers that DHCP names
        Wants=muster-dhcp-time.service
        [Path]
        PathChanged=/run/systemd/netif/state
        PathChanged=/run/NetworkManager/devices
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-dhcp-time.path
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
    is_server: true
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
    manage_homes: true
    homes: /home
    homes_path: /home
    shares:
    - /home
    server_shares:
    - /home
    default_shell: /usr/sbin/nologin
    generate_ssh_key: true
    uid_min: 1000
    override_directory: false
    exclusive: true
- module: node_service
  args:
    name: munge
    packages:
    - munge
    optional: false
    end_jobs: false
    files:
    - path: /etc/munge/munge.key
      state: present
      content_base64: bWFkZS11cC1tdW5nZS1rZXktbWFkZS11cC1tdW5nZS1rZXk=
      owner: munge
      mode: "0400"
      notify: restart
      holds_admin_keys: false
    units:
    - name: munge
      state: started
      follows_files: true
- module: node_service
  args:
    name: quotas
    optional: true
    end_jobs: false
- module: node_quotas
  args:
    homes: /exports/home
    users: {}
    projects: {}
    end_jobs: false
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
      content: "{\"node\":\"control-0\",\"own_disks\":[\"/\"],\"memory_mib\":2048,\"gpus\":0,\"checks\":[]}"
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
      content: "{\"host\":\"control-0\",\"mode\":\"report\",\"link\":{\"is_control\":{\"state_dir\":\"/var/lib/state\"}}}"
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
    name: drift_answers
    optional: false
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-nodes.socket
      state: present
      content: |
        # Written by Muster.
        [Socket]
        ListenStream=10.213.16.2:6833
        FreeBind=yes
        Accept=yes
        MaxConnections=256
        MaxConnectionsPerSource=16
        TriggerLimitBurst=0
        [Install]
        WantedBy=sockets.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-nodes@.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Answer a node that checks itself
        CollectMode=inactive-or-failed
        [Service]
        ExecStart=/usr/local/bin/muster drift serve
        StandardInput=socket
        StandardError=journal
        RuntimeMaxSec=60
        # Every node asks twice an hour, which systemd need not log.
        SyslogLevel=notice
        LogLevelMax=notice
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-nodes.socket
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
- module: state_volume
  args:
    path: /var/lib/state
    only_check: false
- module: node_service
  args:
    name: mariadb
    packages:
    - mariadb-server
    optional: false
    end_jobs: false
    directories:
    - path: /var/lib/state/mariadb
      owner: mysql
      mode: "0700"
    files:
    - path: /usr/local/libexec/muster-mariadb-init
      state: present
      content: |
        #!/bin/sh
        # Written by Muster. Makes the data directory $1 if there is none; it appears only when it is whole.
        set -eu
        [ ! -e "$1" ] || exit 0
        rm -rf "$1.new"
        mariadb-install-db --no-defaults --datadir="$1.new" --skip-test-db --auth-root-socket-user=root >/dev/null
        mv "$1.new" "$1"
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    - path: /etc/my.cnf.d/muster.sql
      state: present
      content: |
        CREATE DATABASE IF NOT EXISTS slurm_acct_db;
        CREATE OR REPLACE USER slurm@localhost IDENTIFIED BY 'made-up-database-password';
        GRANT ALL ON slurm_acct_db.* TO slurm@localhost;
      owner: root
      group: mysql
      mode: "0640"
      notify: restart
      holds_admin_keys: false
    - path: /etc/my.cnf.d/zz-muster.cnf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        [mariadbd]
        datadir = /var/lib/state/mariadb/data
        init_file = /etc/my.cnf.d/muster.sql
        skip_networking
        innodb_buffer_pool_size = 256M
        innodb_lock_wait_timeout = 900
        # slurmdbd's transactions fail under it.
        loose_innodb_snapshot_isolation = OFF
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/mariadb.service.d/muster.conf
      state: present
      content: |
        # Written by Muster.
        [Unit]
        RequiresMountsFor=/var/lib/state
        AssertPathIsMountPoint=/var/lib/state
        [Service]
        # The package's own would make the data folder where it might be left half made.
        ExecStartPre=
        ExecStartPre=/usr/local/libexec/muster-mariadb-init /var/lib/state/mariadb/data
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: mariadb
      state: started
      follows_files: true
- module: node_service
  args:
    name: slurmdbd
    packages:
    - slurm-ohpc
    - logrotate
    - pmix-ohpc
    - slurm-slurmdbd-ohpc
    optional: false
    succeeds:
      package: slurm-ohpc
      last_version_file: /var/lib/state/slurmdbd/version
    end_jobs: false
    directories:
    - path: /var/log/slurm
      owner: slurm
    files:
    - path: /etc/slurm/slurmdbd.conf
      state: present
      content: |
        # Written by Muster.
        DbdHost=localhost
        SlurmUser=slurm
        StorageType=accounting_storage/mysql
        StorageHost=localhost
        StorageUser=slurm
        StoragePass=made-up-database-password
        LogFile=/var/log/slurm/slurmdbd.log
        PidFile=/run/slurmdbd/slurmdbd.pid
        Parameters=PreserveCaseUser
      owner: slurm
      mode: "0600"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/slurmdbd.service.d/muster.conf
      state: present
      content: |
        # Written by Muster.
        [Unit]
        After=mariadb.service
        RequiresMountsFor=/var/lib/state
        [Service]
        ExecStartPre=+/usr/local/libexec/muster-slurmdbd-prepare /var/lib/state
        # A conversion that is cut off leaves the database in halves.
        TimeoutStartSec=infinity
        Restart=on-failure
        RestartSec=5
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-slurmdbd-prepare
      state: present
      content: sha256:37e3fb3cc1438bb1ec0d84bb1660f67afc4a28aa0d2ba9306363265ccf778d78
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    units:
    - name: slurmdbd
      state: started
      port: 6819
      follows_files: true
- module: slurm_accounts
  args:
    cluster_name: hpc
    accounts_file: /var/lib/state/muster/accounts.json
    has_guests: false
    has_directory: false
    guest_limits: {}
    nodes:
    - name: cpu-0
      address: "10.213.16.5"
      vcpus: 2
      ram_mib: 2048
      pool: false
      gpus: 0
      mig: {}
- module: node_service
  args:
    name: slurm_packages
    packages:
    - slurm-ohpc
    - logrotate
    - pmix-ohpc
    - slurm-slurmctld-ohpc
    optional: false
    end_jobs: false
- module: slurm_conf
  args:
    cluster_name: hpc
    control_address: "10.213.16.2"
    state_dir: /var/lib/state/slurm
    measurements_file: /var/lib/state/muster/hardware.json
    nodes:
    - name: cpu-0
      address: "10.213.16.5"
      vcpus: 2
      ram_mib: 2048
      pool: false
      gpus: 0
      mig: {}
    partitions:
    - name: cpu
      nodes:
      - cpu-0
      maxtime: 60-0
      params: {}
    pool_idle_time: 600
    accounts_file: /var/lib/state/muster/accounts.json
    private_tmp: true
    hardware:
      control-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
      cpu-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
      extra-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
      login-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
    config: {}
    cgroup_config: {}
    plugstack: ""
    unit: |
      # Written by Muster.
      [Unit]
      After=slurmdbd.service
      RequiresMountsFor=/var/lib/state
      AssertPathIsMountPoint=/var/lib/state
      [Service]
      # Unlike a signal, it waits for the new configuration, and says when that is refused.
      ExecReload=
      ExecReload=/usr/bin/env SLURM_CONF=/etc/muster/slurm-reload.conf /usr/bin/scontrol reconfigure
      TimeoutStartSec=20min
      Restart=on-failure
      RestartSec=5
    end_jobs: false
- module: node_service
  args:
    name: logind
    optional: false
    end_jobs: false
    files:
    - path: /etc/systemd/logind.conf.d/muster.conf
      state: absent
      notify: reload
    units:
    - name: systemd-logind
      state: unchanged
      follows_files: true
- module: node_service
  args:
    name: slurm
    packages:
    - slurm-ohpc
    - logrotate
    - pmix-ohpc
    optional: false
    no_newer_than:
      package: slurm-ohpc
      version: 24.11.5-4
      peer: control-0
    end_jobs: false
    directories:
    - path: /var/log/slurm
      owner: slurm
    - path: /var/lib/slurm/slurmd
      owner: slurm
    files:
    - path: /etc/systemd/system/slurmd.service.d/muster.conf
      state: absent
      notify: restart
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
    - path: /usr/local/libexec/muster-slurmd-prepare
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. Runs before slurmd.
        set -euo pipefail
        # The configuration that slurmd has cached may name an earlier control.
        export SLURM_CONF=/run/muster-slurmd-prepare.conf SLURM_TIME_FORMAT=%s
        printf '%s\n' ClusterName=hpc SlurmUser=slurm 'SlurmctldHost=control(10.213.16.2)' >$SLURM_CONF
        node=control-0

        # No job starts before the node has caught up on the runs that it has missed.
        while [ -e /run/muster-catching-up ]; do
          ((SECONDS < 5)) || { echo "This node has yet to catch up from control." >&2; exit 1; }
          sleep 0.1
        done

        # An ephemeral disk is blank after its server has been stopped.
        [ ! -e /etc/muster/scratch.json ] || /usr/local/bin/muster scratch

        # slurmd makes only the last folder of a path.
        scontrol show config | sed --quiet --regexp-extended 's#^Slurmd(SpoolDir|LogFile) *= (/[^%]*)/.*#\2#p' |
          xargs --no-run-if-empty --delimiter='\n' mkdir --parents

        # Slurm may keep the jobs that died with this node for as long as their limits. It requeues or fails those of a node
        # that is set down, and takes the node back when slurmd registers. A job that lives has a slurmstepd.
        ! grep --quiet --no-messages '^slurmstepd: \[' /proc/[0-9]*/cmdline || exit 0

        booted=$(($(date +%s) - $(cut --delimiter=. --fields=1 /proc/uptime)))
        dead=$(squeue --all --noheader --nodelist="$node" --Format='JobID:0 ,State:0 ,StartTime:0' |
          awk -v booted="$booted" '($2 == "RUNNING" || $2 == "SUSPENDED" || $2 == "STOPPED") && $3 <= booted {print $1}')
        [ -n "$dead" ] || exit 0

        echo "These jobs began before this boot: ${dead//$'\n'/ }"
        IFS='|' read -r state reason < <(sinfo --all --noheader --nodes="$node" --Format='StateComplete:0|,Reason:0')
        # A drain keeps its reason.
        [[ $state = *drain* ]] || reason='Node unexpectedly rebooted'
        scontrol update NodeName="$node" State=DOWN Reason="$reason"
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-task-prolog
      state: present
      content: |
        #!/bin/sh
        # Written by Muster. Slurm runs it before each task, and sets the variables that it prints.
        # A job inherits those of the login session, which name what this node lacks or loses at a logout.
        echo "unset XDG_SESSION_ID"
        case ${DBUS_SESSION_BUS_ADDRESS-} in
          *=/run/user/*) echo "unset DBUS_SESSION_BUS_ADDRESS" ;;
        esac
        [ -S "${SSH_AUTH_SOCK-}" ] || echo "unset SSH_AUTH_SOCK"
        # The Open MPI of Debian's testing is set to use only loopback, with which no job spans two nodes.
        if [ -z "${OMPI_MCA_btl_tcp_if_include-}" ] && grep -qsx btl_tcp_if_include=lo /etc/openmpi/openmpi-mca-params.conf; then
          echo "export OMPI_MCA_btl_tcp_if_include="
        fi

        sites_scripts() {
          [ -d /usr/local/libexec/muster-scripts.d/task_prolog ] || exit 0
          exec /usr/local/libexec/muster-scripts prolog_task
        }
        case ${XDG_RUNTIME_DIR-} in
          "" | /run/user/*) ;;
          *) [ ! -d "$XDG_RUNTIME_DIR" ] || sites_scripts ;;
        esac
        # A /tmp of the job's own belongs to its user, and goes with the job. Elsewhere nothing would remove the folder.
        folder=/tmp/.runtime
        # shellcheck disable=SC3065,SC3067 # dash and bash have both tests.
        if [ -O /tmp ] && [ ! -k /tmp ] && { [ -d $folder ] || /bin/mkdir -m 700 $folder 2>/dev/null || [ -d $folder ]; }; then
          echo "export XDG_RUNTIME_DIR=$folder"
        else
          echo "unset XDG_RUNTIME_DIR"
        fi
        sites_scripts
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-health
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. slurmd runs it. It drains this node while it has a fault, and ends only that drain.
        PATH=/usr/sbin:/usr/bin:/sbin:/bin

        /usr/local/bin/muster health tend
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    - path: /etc/logrotate.d/muster-slurm
      state: present
      content: |
        /var/log/slurm/*.log {
          weekly
          rotate 4
          compress
          copytruncate
          missingok
        }
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/sackd.service.d/muster.conf
      state: absent
      notify: restart
    units:
    - name: crond
      state: started
      follows_files: false
    - name: slurmd
      state: stopped
      follows_files: true
    - name: sackd
      state: stopped
      follows_files: true
- module: node_service
  args:
    name: slurm_policy
    optional: false
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-budgets.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        After=slurmctld.service slurmdbd.service
        [Service]
        Type=oneshot
        ExecCondition=/usr/bin/systemctl is-active --quiet slurmctld
        ExecStart=/usr/local/bin/muster budgets
        TimeoutStartSec=10min
        SyslogLevel=notice
        LogLevelMax=notice
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-budgets.timer
      state: present
      content: |
        # Written by Muster.
        [Timer]
        OnActiveSec=0
        OnCalendar=*:0/1
        AccuracySec=1s
        [Install]
        WantedBy=timers.target
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-members.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        After=slurmctld.service slurmdbd.service
        [Service]
        Type=oneshot
        ExecCondition=/usr/bin/systemctl is-active --quiet slurmctld
        ExecStart=/usr/local/bin/muster members
        TimeoutStartSec=10min
        SyslogLevel=notice
        LogLevelMax=notice
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-members.timer
      state: present
      content: |
        # Written by Muster.
        [Timer]
        OnActiveSec=0
        OnCalendar=*:0/10
        AccuracySec=1s
        [Install]
        WantedBy=timers.target
      owner: root
      notify: nothing
      holds_admin_keys: false
    units:
    - name: muster-budgets.timer
      state: stopped
      follows_files: true
    - name: muster-members.timer
      state: stopped
      follows_files: true
- module: slurm_reservations
  args:
    record_file: /var/lib/state/muster/reservations.json
    end_jobs: false
