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
    - httpd_can_network_connect
    permissive:
    - sshd_t
    labelled_like:
      /etc/ssh/muster_host_key: /etc/ssh/ssh_host_ed25519_key
      /exports/home: /home
      /var/lib/state/logs: /var/log
      /var/lib/state/mariadb: /var/lib/mysql
      /var/lib/state/monitoring/grafana: /var/lib/grafana
    trusted:
    - "10.213.64.2"
    open:
    - http
    - https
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
        # Ansible reaches many nodes through this one at once.
        MaxStartups 100:30:200
        X11Forwarding yes
        AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys
        AuthorizedKeysCommandUser nobody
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
    - address: "10.213.64.2"
      names:
      - control-0.hpc.example.org
      - control-0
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
    runs_jobs: true
    scratch:
      ephemeral_disks: true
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
- module: node_service
  args:
    name: freeipa
    optional: true
    on_retire:
    - /usr/local/libexec/muster-leave-freeipa
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-leave-freeipa
      state: present
      content: |
        #!/bin/sh
        # Ends the node's enrolment in FreeIPA. It runs when the node has left the group freeipa.
        set -eu

        status=0
        if [ -e /etc/ipa/default.conf ]; then
          # It also works when the server cannot be reached. The status 2 means that the node is not enrolled.
          ipa-client-install --uninstall --unattended || status=$?
        fi

        # The uninstaller leaves sssd running on some nodes, and the users must be shut out even if it has failed.
        if systemctl cat sssd.service >/dev/null 2>&1; then
          systemctl --quiet disable --now sssd.service
        fi
        rm -f /var/lib/sss/mc/*

        [ "$status" = 0 ] || [ "$status" = 2 ]
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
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
    generate_ssh_key: true
    uid_min: 1000
    override_directory: false
    exclusive: true
- module: login_limits
  args:
    admin_user: muster
    limits:
      memory: 1536
      cpus: 1
      tasks: 4096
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
        ListenStream=10.213.64.2:6833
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
    name: directory_homes
    optional: true
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-make-home
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. Gives a directory user a home and a Slurm account.
        # Standard input has the user's name in a munge credential of root's.
        set -euo pipefail
        read -r -t 10 -n 4096 credential
        { read -r _ _ sender; read -r; name=$(cat); } < <(unmunge --keys=UID <<<"$credential")
        [ "$sender" = "(0)" ]

        IFS=: read -r name _ _ _ _ home _ < <(getent --service=sss passwd -- "$name")
        [[ $name =~ ^[[:alnum:]_][[:alnum:]_.@-]*$ ]]
        exec 9>/run/muster-homes.lock
        flock 9
        homes=$(/usr/local/bin/muster homes)
        if [[ $home = "$homes"/* && ! -e $home ]] && mountpoint --quiet "$homes"; then
          mkhomedir_helper "$name" 0077
          # Under SELinux, what a service makes has the label of /home itself, with which sshd reads no key.
          ! selinuxenabled 2>/dev/null || restorecon -R -- "$home"
        fi
        systemctl --quiet is-enabled slurmdbd 2>/dev/null || exit 0
        is_known() { [ -n "$(sacctmgr --noheader show association "User=$name")" ]; }
        # The user may have joined an account's group since the last run. One whose home is elsewhere is not found that way.
        is_known || /usr/local/bin/muster members >&2 || true
        is_known || sacctmgr --immediate --quiet add user "Name=$name" Account=users
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-homes.socket
      state: present
      content: |
        # Written by Muster.
        [Socket]
        ListenStream=10.213.64.2:6830
        FreeBind=yes
        Accept=yes
        MaxConnections=256
        TriggerLimitBurst=0
        [Install]
        WantedBy=sockets.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-homes@.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Make a directory user's home
        CollectMode=inactive-or-failed
        [Service]
        ExecStart=/usr/local/libexec/muster-make-home
        StandardInput=socket
        StandardError=journal
        RuntimeMaxSec=120
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-homes.socket
      state: started
      follows_files: true
- module: node_service
  args:
    name: directory_login
    optional: true
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-ask-for-home
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. Has control prepare the directory user $PAM_USER, and waits for that.
        PATH=/usr/bin:/bin
        ! getent --service=files passwd "$PAM_USER" >/dev/null || exit 0
        # shellcheck disable=SC2016
        printf %s "$PAM_USER" | munge |
          timeout 60 bash -c 'exec 3<>"/dev/tcp/$1/$2" && cat >&3 && cat <&3' ask 10.213.64.2 6830
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    lines:
    - path: /etc/pam.d/sshd
      line: >-
        session optional pam_exec.so quiet type=open_session
        /usr/local/libexec/muster-ask-for-home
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
    has_directory: true
    guest_limits: {}
    nodes:
    - name: control-0
      address: "10.213.64.2"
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
- module: node_service
  args:
    name: slurm_scripts
    optional: true
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-scripts
      state: present
      content: |
        #!/bin/sh
        # Written by Muster. Runs those of slurm_scripts that Slurm calls it for, in order, until one fails.
        case ${1-$SLURM_SCRIPT_CONTEXT} in
          prolog_slurmd) kind=prolog ;;
          epilog_slurmd) kind=epilog ;;
          prolog_task) kind=task_prolog ;;
          epilog_task) kind=task_epilog ;;
          *) exit 2 ;;
        esac
        # Slurm gives a prolog none, and `#!/usr/bin/env` needs one.
        case $kind in prolog | epilog) export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin ;; esac
        for script in /usr/local/libexec/muster-scripts.d/"$kind"/*; do
          [ ! -e "$script" ] || "$script" || exit
        done
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
- module: slurm_conf
  args:
    cluster_name: hpc
    control_address: "10.213.64.2"
    state_dir: /var/lib/state/slurm
    measurements_file: /var/lib/state/muster/hardware.json
    nodes:
    - name: control-0
      address: "10.213.64.2"
      vcpus: 2
      ram_mib: 2048
      pool: false
      gpus: 0
      mig: {}
    partitions:
    - name: cpu
      nodes:
      - control-0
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
      state: present
      content: |
        # Written by Muster. A job is no login session, so logind takes a user whose last session ends for one who has gone.
        [Login]
        RemoveIPC=no
        KillUserProcesses=no
      owner: root
      notify: reload
      holds_admin_keys: false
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
    - slurm-slurmd-ohpc
    - slurm-pam_slurm-ohpc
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
      state: present
      content: |
        # Written by Muster. It is tried until the mounts and the controller are there.
        [Unit]
        After=munge.service muster-gpus.service
        StartLimitIntervalSec=0
        [Service]
        ExecStartPre=/usr/local/libexec/muster-mount
        ExecStartPre=/usr/local/libexec/muster-slurmd-prepare
        ExecStart=
        ExecStart=/usr/sbin/slurmd --systemd -N control-0 --conf-server 10.213.64.2 $SLURMD_OPTIONS
        Restart=on-failure
        RestartSec=3
        # Running jobs read the configuration that is cached there.
        RuntimeDirectoryPreserve=yes
      owner: root
      notify: restart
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
    - path: /usr/local/libexec/muster-slurmd-prepare
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. Runs before slurmd.
        set -euo pipefail
        # The configuration that slurmd has cached may name an earlier control.
        export SLURM_CONF=/run/muster-slurmd-prepare.conf SLURM_TIME_FORMAT=%s
        printf '%s\n' ClusterName=hpc SlurmUser=slurm 'SlurmctldHost=control(10.213.64.2)' >$SLURM_CONF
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
      state: started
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
- module: node_service
  args:
    name: portal_jupyter
    packages:
    - python3.11
    - tigervnc-server
    - dbus-x11
    - xfce4-session
    - xfwm4
    - xfce4-panel
    - xfdesktop
    - xfce4-settings
    - xfce4-terminal
    - Thunar
    - adwaita-icon-theme
    - dejavu-sans-fonts
    optional: false
    python:
      path: /opt/muster/jupyter
      interpreter: /usr/bin/python3.11
      requirements:
      - jupyter-remote-desktop-proxy>=3.0.1,<4
      - jupyterhub~=5.3
      - notebook~=7.4
      - numpy>=2
      user_packages: true
    end_jobs: false
    files:
    - path: /opt/muster/jupyter/etc/jupyter/labconfig/default_setting_overrides.json
      state: present
      content: |
        {
          "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": false}
        }
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/etc/jupyter/jupyter_server_config.py
      state: present
      content: |
        """Written by Muster. The settings of each user's Jupyter server."""

        import contextlib
        import os
        import sys
        from pathlib import Path

        from traitlets.config import get_config

        c = get_config()
        # For how many seconds the hub's word on a cookie or token is good. It is 300 by default, and 0 means for ever.
        c.HubOAuth.cache_max_age = 1
        c.ServerApp.tornado_settings = {"xsrf_cookie_kwargs": {"secure": True}}
        # It would start Node.js whenever the page is opened.
        c.ServerApp.tornado_settings["page_config_data"] = {"buildAvailable": False, "buildCheck": False}

        # Open OnDemand's jobs have no such variable.
        if "MUSTER_SESSION" in os.environ:
            sys.path.append(f"{sys.prefix}/share/muster")
            c.ServerApp.jpserver_extensions.update({"muster_session": True})
            c.TerminalsExtensionApp.terminal_manager_class = "muster_session.Terminals"
            c.ServerApp.log_level = "WARN"
            if os.environ["MUSTER_PLAIN"]:
                c.ServerApp.terminado_settings = {"shell_command": ["bash", "--rcfile", "/etc/profile"]}

        if os.environ.get("MUSTER_SESSION") == "vscode":
            settings = Path.home() / ".local/share/code-server/User/settings.json"
            # A third of the first page would offer a chat that needs an account elsewhere.
            with contextlib.suppress(OSError):
                settings.parent.mkdir(parents=True, exist_ok=True)
                with settings.open("x") as first:
                    first.write('{"chat.disableAIFeatures": true, "workbench.secondarySideBar.defaultVisibility": "hidden"}\n')
            # Only its user can open the socket, and Jupyter has checked who asks.
            command = ["/opt/muster/vscode/bin/code-server", "--auth=none", "--socket={unix_socket}"]
            command += ["--disable-telemetry", "--disable-update-check", "--disable-getting-started-override"]
            c.ServerProxy.servers = {
                "code-server": {"command": command, "unix_socket": True, "timeout": 120, "launcher_entry": {"enabled": False}}
            }
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/jupyter/kernels/python3/kernel.json
      state: present
      content: |
        {
          "argv": ["python", "/opt/muster/jupyter/share/jupyter/kernels/python3/kernel.py", "-f", "{connection_file}"],
          "display_name": "Python 3 (ipykernel)",
          "language": "python",
          "metadata": {"debugger": true}
        }
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/jupyter/kernels/python3/kernel.py
      state: present
      content: |
        """Written by Muster. Starts a notebook's kernel, which says so when its job has run out of memory.

        Linux then ends the largest process, which is usually the kernel, and Jupyter only says that it "appears to have died".
        """

        from __future__ import annotations

        import sys
        from pathlib import Path

        from ipykernel.kernelapp import IPKernelApp

        CGROUPS = Path("/sys/fs/cgroup")


        def limiting_cgroup() -> Path | None:
            """The nearest one that has a memory limit."""
            unified = [line[4:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::/")]
            limits = [CGROUPS / above / "memory.max" for own in unified for above in [Path(own), *Path(own).parents]]
            return next((limit.parent for limit in limits if limit.exists() and limit.read_text().strip() != "max"), None)


        def report_kills(cgroup: Path, reported: Path) -> None:
            """`reported` holds the count that this notebook knows of, and outlasts its kernel."""
            kills = dict(line.split() for line in (cgroup / "memory.events").read_text().splitlines())["oom_kill"]
            known = reported.read_text() if reported.exists() else None
            if known == kills:
                return
            if known is not None:
                limit = int((cgroup / "memory.max").read_text()) / 2**30
                print(
                    f"This session used all of its {limit:.3g} GB of memory, so one of its programs was ended. "
                    "Use less, or stop the session and start one with more memory.",
                    file=sys.stderr,
                )
            reported.write_text(kills)


        if __name__ == "__main__":
            # Python has put this file's folder there. The kernel adds the notebook's, after Python's own.
            del sys.path[0]
            app = IPKernelApp.instance()
            app.initialize()
            if cgroup := limiting_cgroup():
                reported = Path(app.abs_connection_file).with_suffix(".oom")
                for event in ("pre_run_cell", "post_run_cell"):
                    app.shell.events.register(event, lambda _: report_kills(cgroup, reported))
            app.start()
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/muster/muster_session.py
      state: present
      content: |
        """Written by Muster. Makes a user's server behave as a session of the portal.

        Its pages show the time that is left, notice its end and outlast the hub, and its job ends when its user leaves.
        """

        from __future__ import annotations

        import asyncio
        import contextlib
        import os
        import re
        import signal
        import tempfile
        import time
        from pathlib import Path
        from typing import Any
        from urllib.parse import quote

        from jupyter_server.base.handlers import APIHandler, JupyterHandler
        from jupyter_server_terminals.terminalmanager import TerminalManager
        from tornado import web

        # Not /files/ or /proxy/, where the pages are the user's own.
        OWN_PAGES = r"(lab|tree|notebooks|edit|consoles|terminals|desktop|vscode)(/|$)"
        # A page hears of the server's end at once, since its request is held open.
        HOLD_SECONDS = 25
        ASK_SLURM_SECONDS = 60
        FAILED = b"This page failed, and tries again by itself. The portal may be restarting; ~/.portal.log has the cause.\n"
        # The terminal or desktop with which the session began has ended. vncserver.py sends it too.
        HAS_LEFT = signal.SIGUSR2


        class Terminals(TerminalManager):
            def on_eof(self, terminal: Any) -> None:
                super().on_eof(terminal)
                if os.environ["MUSTER_SESSION"] == "terminal":
                    os.kill(os.getpid(), HAS_LEFT)


        class Status(APIHandler):
            end: int | None = None
            asked = 0.0

            @web.authenticated
            async def get(self) -> None:
                if self.get_argument("hold", ""):
                    await asyncio.sleep(HOLD_SECONDS)
                if time.time() - Status.asked > ASK_SLURM_SECONDS:
                    Status.asked = time.time()
                    Status.end = await end_of_job() or Status.end
                is_full = "MUSTER_HOME_IS_FULL" in os.environ and not await asyncio.to_thread(home_has_room)
                self.finish({"seconds_left": Status.end and Status.end - time.time(), "home_is_full": is_full})


        class VsCode(JupyterHandler):
            @web.authenticated
            def get(self) -> None:
                self.finish(Path(__file__).with_name("vscode.html").read_text().replace("HOME", quote(str(Path.home()))))


        async def end_of_job() -> int | None:
            """An admin may have moved it."""
            ask = ["squeue", "--noheader", f"--jobs={os.environ['SLURM_JOB_ID']}", "--format=%e"]
            variables = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
            process = await asyncio.create_subprocess_exec(
                *ask, stdout=asyncio.subprocess.PIPE, env=variables | {"SLURM_TIME_FORMAT": "%s"}
            )
            printed = (await process.communicate())[0].strip()
            return int(printed) if printed.isdigit() else None


        def home_has_room() -> bool:
            with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=Path.home(), buffering=0) as probe:
                written = probe.write(bytes(2**18))
                os.fsync(probe.fileno())
                return written == 2**18
            return False


        def is_own_page(request: Any, base_url: str) -> bool:
            return request.method == "GET" and bool(re.match(re.escape(base_url) + OWN_PAGES, request.path))


        def adding_the_bar(base_url: str) -> type[web.OutputTransform]:
            script = f'<script data-base="{base_url}">{Path(__file__).with_name("bar.js").read_text()}</script>'.encode()

            class AddBar(web.OutputTransform):
                def __init__(self, request: Any) -> None:
                    self.is_own_page = is_own_page(request, base_url)

                def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, finishing: bool) -> Any:
                    if self.is_own_page and finishing and status == 200 and "text/html" in headers.get("Content-Type", ""):
                        chunk += script
                        headers["Content-Length"] = str(len(chunk))
                    return status, headers, chunk

            return AddBar


        def trying_again(base_url: str) -> type[web.OutputTransform]:
            """Jupyter asks the hub who sent each request, and has only an error for its user while the hub is away."""

            class TryAgain(web.OutputTransform):
                def __init__(self, request: Any) -> None:
                    self.refresh = "5" if is_own_page(request, base_url) else None
                    # The code in this address serves only once.
                    if request.path == f"{base_url}oauth_callback":
                        self.refresh = f"5; url={base_url}"

                def transform_first_chunk(self, status: int, headers: Any, chunk: bytes, finishing: bool) -> Any:
                    if self.refresh and finishing and status >= 500:
                        chunk = FAILED
                        headers.update(
                            {"Refresh": self.refresh, "Content-Type": "text/plain", "Content-Length": str(len(chunk))}
                        )
                    return status, headers, chunk

            return TryAgain


        def _load_jupyter_server_extension(server: Any) -> None:
            app = server.web_app
            base = re.escape(server.base_url)
            app.add_handlers(".*", [(f"{base}api/session-status", Status), (f"{base}vscode", VsCode)])
            app.add_transform(adding_the_bar(server.base_url))
            app.add_transform(trying_again(server.base_url))

            def leave() -> None:
                """Not while a notebook or another terminal is open, in which something may still compute."""
                if not server.kernel_manager.list_kernel_ids() and not app.settings["terminal_manager"].terminals:
                    os.kill(os.getpid(), signal.SIGTERM)

            signal.signal(HAS_LEFT, lambda *_: server.io_loop.asyncio_loop.call_soon_threadsafe(leave))


        def _jupyter_server_extension_points() -> list[dict[str, str]]:
            return [{"module": __name__}]
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/muster/vscode.html
      state: present
      content: |
        <!doctype html>
        <!-- Written by Muster. The frame lets this page have the session's bar. -->
        <html lang="en">
        <meta charset="utf-8">
        <title>VS Code</title>
        <meta name="viewport" content="width=device-width">
        <body style="margin: 0; padding-top: 26px; box-sizing: border-box; height: 100vh">
        <iframe title="VS Code" src="code-server/?folder=HOME" allow="clipboard-read; clipboard-write" style="display: block; border: 0; width: 100%; height: 100%"></iframe>
        </body>
        </html>
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/muster/bar.js
      state: present
      content: |
        // Written by Muster. Shows a session's time on each of its pages, and leads to the hub's page when it has ended.
        (async () => {
          const base = document.currentScript.dataset.base;
          // An editor may hold text that was not saved, so it is never left by itself.
          const holdsText = !/^(terminals|desktop)\b/.test(location.pathname.slice(base.length));
          const bar = document.body.appendChild(document.createElement("a"));
          Object.assign(bar, { id: "session-bar", role: "status", target: "_blank" });
          bar.style.cssText = `position: fixed; ${innerWidth < 1000 ? "bottom" : "top"}: 2px; left: 50%; translate: -50%;
            z-index: 100000; border-radius: 12px; color: #fff; font-family: system-ui, sans-serif; text-decoration: none`;
          const show = (text, page, isUrgent) => {
            Object.assign(bar, { textContent: text, href: `/hub/${page}` });
            const look = isUrgent ? ["#b3261e", "15px", "6px 16px"] : ["#44546a", "12px", "2px 12px"];
            [bar.style.background, bar.style.fontSize, bar.style.padding] = look;
          };

          function showStatus({ seconds_left, home_is_full }) {
            const minutes = Math.max(0, Math.round(seconds_left / 60));
            const time = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
            if (seconds_left !== null && minutes <= 5) show(`${time} left. Save your work.`, "home", true);
            else if (home_is_full) show("Your home is full, so nothing can be saved. Delete some files.", "home", true);
            else show(seconds_left === null ? "Portal" : `${time} left · Portal`, "home", false);
          }

          let [hold, wasCutOff] = ["", false];
          for (;;) {
            const xsrf = document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? "";
            const asked = fetch(`${base}api/session-status?hold=${hold}`, { headers: { "X-XSRFToken": xsrf }, redirect: "manual" });
            const reply = await asked.catch(() => null);
            hold = reply?.ok ? "yes" : "";
            if (reply?.ok) {
              if (wasCutOff && !holdsText) return location.reload();
              showStatus(await reply.json());
              continue;
            }
            // The hub's proxy gives 503 for a server that is gone, and leads to the hub once that knows it.
            if (reply?.status === 503 || reply?.type === "opaqueredirect") {
              if (!holdsText) return location.replace("/hub/session");
              show("This session has ended. See why, and start again.", "session", true);
            } else if (reply?.status === 403) {
              show("You are signed out. Sign in again.", "home", true);
            } else {
              wasCutOff = true;
              show("The portal does not answer. Your job goes on, and this page keeps trying.", "home", true);
            }
            await new Promise((wake) => setTimeout(wake, 2000));
          }
        })();
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/etc/xdg/xfce4/panel/default.xml
      state: present
      content: |
        <?xml version="1.0" encoding="UTF-8"?>
        <!-- Written by Muster. One panel, with the programs that a node has and a way to log out. -->
        <channel name="xfce4-panel" version="1.0">
          <property name="configver" type="int" value="2"/>
          <property name="panels" type="array">
            <value type="int" value="1"/>
            <property name="panel-1" type="empty">
              <property name="position" type="string" value="p=6;x=0;y=0"/>
              <property name="position-locked" type="bool" value="true"/>
              <property name="length" type="uint" value="100"/>
              <property name="size" type="uint" value="36"/>
              <property name="plugin-ids" type="array">
                <value type="int" value="1"/>
                <value type="int" value="2"/>
                <value type="int" value="3"/>
                <value type="int" value="4"/>
                <value type="int" value="5"/>
                <value type="int" value="6"/>
              </property>
            </property>
          </property>
          <property name="plugins" type="empty">
            <property name="plugin-1" type="string" value="applicationsmenu"/>
            <property name="plugin-2" type="string" value="launcher">
              <property name="items" type="array"><value type="string" value="xfce4-terminal.desktop"/></property>
            </property>
            <property name="plugin-3" type="string" value="launcher">
              <property name="items" type="array"><value type="string" value="thunar.desktop"/></property>
            </property>
            <property name="plugin-4" type="string" value="tasklist"/>
            <property name="plugin-5" type="string" value="separator">
              <property name="expand" type="bool" value="true"/>
              <property name="style" type="uint" value="0"/>
            </property>
            <property name="plugin-6" type="string" value="actions">
              <property name="appearance" type="uint" value="0"/>
              <property name="items" type="array"><value type="string" value="+logout"/></property>
            </property>
          </property>
        </channel>
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/etc/xdg/xfce4/terminal/terminalrc
      state: present
      content: |
        # Written by Muster. Before version 1.1, Xfce's terminal reads this file in place of xfconf.
        [Configuration]
        CommandLoginShell=TRUE
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/etc/xdg/xfce4/xfconf/xfce-perchannel-xml/xfce4-terminal.xml
      state: present
      content: |
        <?xml version="1.0" encoding="UTF-8"?>
        <!-- Written by Muster. Only a login shell has the command `module`. -->
        <channel name="xfce4-terminal" version="1.0">
          <property name="command-login-shell" type="bool" value="true"/>
        </channel>
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/muster/applications/xfce4-web-browser.desktop
      state: present
      content: |
        [Desktop Entry]
        Type=Application
        Name=Hidden
        Hidden=true
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/share/muster/applications/xfce4-mail-reader.desktop
      state: present
      content: |
        [Desktop Entry]
        Type=Application
        Name=Hidden
        Hidden=true
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/profile.d/muster-portal.sh
      state: present
      content: |
        # Written by Muster. A login shell resets PATH, and one in the portal is to have the notebooks' Python.
        # shellcheck shell=sh
        [ -z "${MUSTER_SESSION:-}" ] || PATH=/opt/muster/jupyter/bin:$PATH:$HOME/.local/bin
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /opt/muster/jupyter/bin/vncserver
      state: present
      content: sha256:c4b7973122a10d7c7a0d4fea7601c015a4044e8feaab5f6acfefc21b8a37d10f
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: openondemand
    packages:
    - httpd
    - mod_authnz_external
    - pwauth
    optional: true
    end_jobs: false
    files:
    - path: /etc/ssl/muster-ood.crt
      state: present
      content: |
        -----BEGIN CERTIFICATE-----
        made-up-ondemand-certificate
        -----END CERTIFICATE-----
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/ssl/muster-ood.key
      state: present
      content: |
        -----BEGIN PRIVATE KEY-----
        made-up-ondemand-key
        -----END PRIVATE KEY-----
      owner: root
      mode: "0600"
      notify: restart
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/form.yml
      state: present
      content: |-
        ---
        cluster: muster
        form: [kind, auto_queues, cores, bc_num_hours]
        attributes:
          kind:
            label: Start with
            widget: select
            options: [[Notebook, lab], [Terminal, terminals/1], [Desktop, desktop/]]
          cores: {label: Cores, widget: number_field, value: 1, min: 1}
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/manifest.yml
      state: present
      content: |-
        ---
        name: Notebook, terminal or desktop
        category: Interactive Apps
        role: batch_connect
        description: Starts a Slurm job under your name, and opens it in the browser.
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/submit.yml.erb
      state: present
      content: |-
        ---
        batch_connect:
          template: basic
          set_host: host=$SLURMD_NODENAME
          conn_params: [page]
        script:
          native: ["--nodes=1", "--ntasks=1", "--cpus-per-task=<%= [cores.to_i, 1].max %>"]
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/view.html.erb
      state: present
      content: >-
        <a class="btn btn-primary" target="_blank" href="/node/<%= host %>/<%= port
        %>/<%= page %>?token=<%= password %>">Open</a>
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/template/before.sh.erb
      state: present
      content: |-
        port=$(find_port)
        password=$(create_passwd 32)
        page=<%= Shellwords.escape(context.kind) %>
        export port JUPYTER_TOKEN=$password JUPYTER_BASE=/node/$host/$port/
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/template/after.sh
      state: present
      content: |-
        # shellcheck shell=bash disable=SC2154
        wait_until_port_used "$host:$port" 300 || clean_up 1
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /var/www/ood/apps/sys/muster/template/script.sh
      state: present
      content: |-
        #!/bin/bash -l
        # shellcheck disable=SC2154
        cd || exit
        export PATH=/opt/muster/jupyter/bin:$PATH
        exec python -I -m jupyterlab --no-browser --ip=0.0.0.0 --port="$port" --port-retries=0 --ServerApp.base_url="$JUPYTER_BASE"
      owner: root
      mode: "0755"
      notify: nothing
      holds_admin_keys: false
    units:
    - name: httpd
      state: started
      follows_files: true
