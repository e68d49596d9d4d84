- module: site_network
  args:
    resolvers:
    - "192.0.2.53"
    search_domains:
    - example.org
    proxy: http://proxy.example.org:3128
    no_proxy:
    - mirror.example.org
    - 10.0.0.0/8
    - .hpc.example.org
    ca_certificates:
    - |
      -----BEGIN CERTIFICATE-----
      made-up-site-authority
      -----END CERTIFICATE-----
    repositories:
    - deb https://mirror.example.org/debian trixie main
    only_these: true
    python_index: https://mirror.example.org/python/simple
- module: node_system
  args:
    packages:
    - epel-release
    - dnf-plugins-core
    - policycoreutils-python-utils
    - python3.11
    - tar
    - cronie
    - authselect
    repositories:
    - crb
    streams:
    - nodejs:22
    booleans:
    - use_nfs_home_dirs
    labelled_like:
      /etc/ssh/muster_host_key: /etc/ssh/ssh_host_ed25519_key
      /exports/home: /home
      /var/lib/state/logs: /var/log
      /var/lib/state/mariadb: /var/lib/mysql
      /var/lib/state/monitoring/grafana: /var/lib/grafana
    rules: |
      ; Written by Muster. A block counts once the policy has its types, so this may come before Grafana's own module.
      (optional muster_grafana_metrics
        ; What the boolean grafana_can_tcp_connect_prometheus_port allows.
        (allow grafana_t websm_port_t (tcp_socket (name_connect))))
      (optional muster_grafana_jobs
        ; No boolean opens MariaDB's socket to it.
        (allow grafana_t mysqld_db_t (dir (getattr search)))
        (allow grafana_t mysqld_var_run_t (sock_file (getattr write)))
        (allow grafana_t mysqld_t (unix_stream_socket (connectto))))
    trusted:
    - "10.213.7.254"
    - "10.213.4.2"
    - "10.213.4.4"
    - "10.213.4.5"
    - "10.213.4.3"
    auth_profile: sssd
    takes_back: true
- module: node_volumes
  args:
    volumes:
    - id: volume-home
      label: home
      mount_point: /exports/home
      provenance: empty
    - id: volume-project
      label: project
      mount_point: /exports/project
      provenance: empty
    - id: volume-scratch
      label: scratch
      mount_point: /exports/scratch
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
    - path: /etc/ssh/sshd_config.d/10-muster.conf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        HostKey /etc/ssh/muster_host_key
        HostCertificate /etc/ssh/muster_host_key-cert.pub
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitEmptyPasswords no
        PermitRootLogin no
        LoginGraceTime 60
        AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys
        AuthorizedKeysCommandUser nobody
        # Everybody comes through a login node, so one user's failures would shut out all others and the deploy host.
        PerSourcePenalties no
        # Forwarding needs no shell, and sftp may need none.
        Match User *,!muster
          DisableForwarding yes
          AllowGroups "operators"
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
    - address: "10.213.7.254"
      names:
      - burst-0.hpc.example.org
      - burst-0
    - address: "10.213.4.2"
      names:
      - control-0.hpc.example.org
      - control-0
    - address: "10.213.4.4"
      names:
      - cpu-0.hpc.example.org
      - cpu-0
    - address: "10.213.4.5"
      names:
      - gpu-0.hpc.example.org
      - gpu-0
    - address: "10.213.4.3"
      names:
      - login-0.hpc.example.org
      - login-0
    extra: |
      192.0.2.7 licences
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
        server time-0.example.org iburst
        server time-1.example.org iburst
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
    folders:
    - /exports/home
    - /exports/project
    - /exports/scratch
    clients:
    - "10.213.7.254"
    - "10.213.4.4"
    - "10.213.4.5"
    - "10.213.4.3"
    packages:
    - nfs-utils
    end_jobs: false
- module: node_service
  args:
    name: nfs_delegations
    optional: false
    end_jobs: false
    files:
    - path: /etc/sysctl.d/60-muster-nfs.conf
      state: absent
      notify: restart
    units:
    - name: systemd-sysctl
      state: unchanged
      follows_files: true
- module: node_shares
  args:
    own:
    - path: /home
      source: /exports/home
      type: none
      options:
      - bind
      - nodev
      - nosuid
    - path: /project
      source: /exports/project
      type: none
      options:
      - bind
      - nodev
      - nosuid
    - path: /scratch
      source: /exports/scratch
      type: none
      options:
      - bind
      - nodev
      - nosuid
    shares:
    - path: /apps
      type: nfs
      source: files.example.org:/apps
      options:
      - ro
    - path: /data
      type: cephfs
      source: 192.0.2.20:6789:/data
      user: hpc
      key: made-up-ceph-key
    packages:
      ceph:
      - ceph-common
      nfs:
      - nfs-utils
    is_server: true
    runs_jobs: false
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
- module: node_service
  args:
    name: logs
    packages:
    - rsyslog
    optional: true
    end_jobs: false
    directories:
    - path: /var/lib/state/logs
      owner: root
      mode: "0700"
    files:
    - path: /etc/rsyslog.d/10-muster.conf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        module(load="imtcp" MaxSessions="10000")
        # With the sender's address, since a message may name any host.
        $template FromNode,"%timegenerated:::date-rfc3339% %hostname% %fromhost-ip% %msg%\n"
        $outchannel nodes,/var/lib/state/logs/nodes.log,209715200,/usr/local/libexec/muster-rotate-log
        ruleset(name="nodes") {
          # Any user can connect. Only the nodes' rsyslog knows the password, which it sends as the message's id.
          if $msgid == "made-up-logs-password" then :omfile:$nodes;FromNode
        }
        input(type="imtcp" port="601" ruleset="nodes")
      owner: root
      mode: "0600"
      validate:
      - sh
      - -c
      - sed "1i global(workDirectory=\"/run\")" "$0" | rsyslogd -N1 -f /dev/stdin
      - "%s"
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-rotate-log
      state: present
      content: |
        #!/bin/sh
        mv /var/lib/state/logs/nodes.log /var/lib/state/logs/nodes.log.1
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    units:
    - name: rsyslog
      state: started
      follows_files: true
- module: sssd
  args:
    domains:
    - name: campus
      uris:
      - ldaps://ldap.example.org
      search_base: dc=example,dc=org
      access_filter: (memberOf=cn=hpc,ou=groups,dc=example,dc=org)
      bind_dn: cn=reader,dc=example,dc=org
      bind_password: made-up-bind-password
      options: {}
    packages:
    - sssd-ldap
    - sssd-client
    mode: "0600"
    shell: /usr/sbin/nologin
- module: basic_users
  args:
    users:
    - name: alice
      uid: 2001
      groups:
      - chemistry
      public_key:
      - >-
        ssh-ed25519
        AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB alice
      sudo: alice ALL=(ALL) NOPASSWD:ALL
    - name: bob
      uid: 2002
      shell: /bin/sh
    - name: carol
      uid: 2003
      state: absent
    guests:
    - name: guest001
      uid: 58001
      password: $6$made-up$hash-of-guest001
      admission: "0000000000000001"
    - name: guest002
      uid: 58002
      password: $6$made-up$hash-of-guest002
      admission: "0000000000000002"
    groups:
    - name: chemistry
      gid: 3000
      project: true
      non_unique: false
      local: false
      force: false
    - name: operators
      gid: 3001
      project: false
      non_unique: false
      local: false
      force: false
    manage_homes: true
    homes_path: /home
    shares:
    - /home
    - /project
    - /scratch
    - /apps
    - /data
    server_shares:
    - /home
    - /project
    - /scratch
    - /apps
    - /data
    user_defaults:
      ssh_key_type: ecdsa
    default_shell: /bin/false
    generate_ssh_key: false
    uid_min: 2000
    override_directory: true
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
    project_folders: /exports/project
    projects: {}
    record_file: /var/lib/state/muster/quotas.json
    end_jobs: false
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
        if [[ $home = /home/* && ! -e $home ]] && mountpoint --quiet /home; then
          mkhomedir_helper "$name" 0077
          # Under SELinux, what a service makes has the label of /home itself, with which sshd reads no key.
          ! selinuxenabled 2>/dev/null || restorecon -R -- "$home"
        fi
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
        ListenStream=10.213.4.2:6830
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
    name: cvmfs_proxy
    packages:
    - squid
    optional: true
    end_jobs: false
    files:
    - path: /etc/squid/squid.conf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        http_port 3128
        acl cluster src 127.0.0.1
        acl cluster src 10.213.7.254
        acl cluster src 10.213.4.2
        acl cluster src 10.213.4.4
        acl cluster src 10.213.4.5
        acl cluster src 10.213.4.3
        acl servers dstdomain -n .cern.ch .eessi.science .computecanada.ca .computecanada.net .opensciencegrid.org .gridpp.rl.ac.uk .bnl.gov .fnal.gov
        acl web port 80 8000
        http_access allow cluster servers web
        http_access deny all
        collapsed_forwarding on
        maximum_object_size 1024 MB
        maximum_object_size_in_memory 128 KB
        cache_dir ufs /var/spool/squid 16384 16 256
        access_log none
        shutdown_lifetime 1 second
      owner: root
      validate:
      - squid
      - -k
      - parse
      - -f
      - "%s"
      notify: restart
      holds_admin_keys: false
    units:
    - name: squid
      state: started
      port: 3128
      follows_files: true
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
      content: sha256:81e2768a1a73e650e98863b40f7024f0a2084a055d73ca91ec18d339e45c6498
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
    - slurm-slurmdbd-ohpc
    - slurm-ohpc
    - logrotate
    - pmix-ohpc
    optional: false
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
      content: |
        #!/bin/bash
        # Written by Muster. Runs before slurmdbd, which converts the database for good. $1 is the state volume's folder.
        set -euo pipefail
        umask 077
        cd "$1"
        mountpoint --quiet .

        if [ -e mariadb/restore.sql ]; then
          mariadb <mariadb/restore.sql
          rm mariadb/restore.sql
        fi

        now=$(slurmdbd -V | awk '{print $NF}')
        last=$(cat slurmdbd/version 2>/dev/null || true)
        [ "$now" != "$last" ] || exit 0
        mkdir -p slurmdbd
        if [ -n "$(mariadb --skip-column-names --execute='SHOW TABLES' slurm_acct_db)" ]; then
          kept=slurmdbd/before-$now-$(date --utc +%Y%m%d-%H%M%S)
          rm -rf slurmdbd/new
          mkdir slurmdbd/new
          mariadb-dump --single-transaction --add-drop-database --databases slurm_acct_db | gzip >slurmdbd/new/database.sql.gz
          # A slurmctld that runs may remove a job's files meanwhile.
          [ ! -e slurm ] || tar --create --gzip --ignore-failed-read --file=slurmdbd/new/slurm.tar.gz slurm || [ $? = 1 ]
          sync --file-system .
          mv slurmdbd/new "$kept"
        fi
        echo "$now" >slurmdbd/version
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    units:
    - name: slurmdbd
      state: started
      port: 6819
      follows_files: true
- module: node_command
  args: {}
- module: slurm_accounts
  args:
    cluster_name: hpc
    accounts_file: /var/lib/state/muster/accounts.json
    projects:
    - chemistry
    has_guests: true
    has_directory: true
    guest_limits:
      cpus: 2
      hours: 4
    nodes:
    - name: burst-0
      address: "10.213.7.254"
      vcpus: 2
      ram_mib: 2048
      pool: true
      gpus: 0
      mig: {}
    - name: cpu-0
      address: "10.213.4.4"
      vcpus: 2
      ram_mib: 2048
      features:
      - fast
      pool: false
      gpus: 0
      mig: {}
    - name: gpu-0
      address: "10.213.4.5"
      vcpus: 2
      ram_mib: 2048
      pool: false
      gpus: 2
      mig:
        1g.10gb: 2
        3g.40gb: 1
- module: node_service
  args:
    name: mail
    optional: true
    end_jobs: false
    files:
    - path: /etc/muster/mail.json
      state: present
      content: "{\"relay\":\"smtp.example.org\",\"port\":2525,\"sender\":\"hpc@example.org\",\"tls\":false,\"user\":\"hpc\",\"password\":\"made-up-mail-password\",\"domain\":\"users.example.org\"}"
      owner: root
      group: slurm
      mode: "0640"
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-mail
      state: present
      content: |
        #!/usr/bin/python3.11 -I
        """Written by Muster. Slurm's MailProg, which is called with `-s SUBJECT RECIPIENTS`."""

        import json
        import os
        import smtplib
        import ssl
        import sys
        from email.message import EmailMessage
        from email.utils import formatdate, make_msgid, parseaddr
        from pathlib import Path

        DETAILS = ("ID", "NAME", "USER", "PARTITION", "STATE", "NODELIST", "RUN_TIME", "EXIT_CODE_MAX", "WORK_DIR")


        def main() -> None:
            settings = json.loads(Path("/etc/muster/mail.json").read_text())
            _flag, subject, recipients = sys.argv[1:]
            domain = settings["domain"] or parseaddr(settings["sender"])[1].rpartition("@")[2]
            message = EmailMessage()
            message["From"], message["Subject"] = settings["sender"], " ".join(subject.split())
            message["To"] = ", ".join(it if "@" in it else f"{it}@{domain}" for it in recipients.split(","))
            message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=domain)
            details = {name.lower(): os.environ.get(f"SLURM_JOB_{name}") for name in DETAILS}
            of_the_job = "".join(f"{name}: {value}\n" for name, value in details.items() if value)
            message.set_content(os.environ.get("MUSTER_MAIL_TEXT", of_the_job))
            with smtplib.SMTP(settings["relay"], int(settings["port"]), timeout=30) as relay:
                if settings["tls"]:
                    relay.starttls(context=ssl.create_default_context())
                if settings["user"]:
                    relay.login(str(settings["user"]), str(settings["password"]).rstrip("\r\n"))
                relay.send_message(message)


        if __name__ == "__main__":
            main()
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: agent
    packages:
    - python3.11
    optional: false
    python:
      path: /opt/muster/ansible
      interpreter: /usr/bin/python3.11
      requirements:
      - ansible-core~=2.19.0
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-agent.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Launch Slurm's pool nodes, and rebuild outdated ones
        After=network-online.target slurmctld.service
        RequiresMountsFor=/var/lib/state
        StartLimitIntervalSec=0
        [Service]
        # SELinux lets systemd itself start no program that is labelled as data.
        ExecStart=/usr/bin/env /var/lib/state/muster/bundle/muster-deploy agent serve
        SyslogIdentifier=muster-deploy
        Environment=LC_ALL=C.UTF-8
        EnvironmentFile=-/etc/muster/proxy
        RuntimeDirectory=muster-agent
        Restart=always
        RestartSec=3
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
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
    control_address: "10.213.4.2"
    state_dir: /var/lib/state/slurm
    measurements_file: /var/lib/state/muster/hardware.json
    nodes:
    - name: burst-0
      address: "10.213.7.254"
      vcpus: 2
      ram_mib: 2048
      pool: true
      gpus: 0
      mig: {}
    - name: cpu-0
      address: "10.213.4.4"
      vcpus: 2
      ram_mib: 2048
      features:
      - fast
      pool: false
      gpus: 0
      mig: {}
    - name: gpu-0
      address: "10.213.4.5"
      vcpus: 2
      ram_mib: 2048
      pool: false
      gpus: 2
      mig:
        1g.10gb: 2
        3g.40gb: 1
    partitions:
    - name: cpu
      nodes:
      - cpu-0
      default: true
      maxtime: 2-0
      params: {}
    - name: gpu
      nodes:
      - gpu-0
      maxtime: 60-0
      params:
        PriorityTier: 2
    - name: burst
      nodes:
      - burst-0
      maxtime: 60-0
      params: {}
    pool_idle_time: 900
    accounts_file: /var/lib/state/muster/accounts.json
    private_tmp: false
    mail_program: /usr/local/libexec/muster-mail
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
      gpu-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
      login-0:
        sockets: 1
        cores_per_socket: 2
        threads_per_core: 1
        memory_mib: 1960
    reserved_memory: 512
    config:
      MaxArraySize: 10000
      Prolog: /etc/slurm/prolog.sh
      SchedulerParameters:
      - bf_continue
      - sched_interval=30
    cgroup_config:
      ConstrainSwapSpace: "no"
    plugstack: |
      optional /usr/local/lib/spank.so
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
        printf '%s\n' ClusterName=hpc SlurmUser=slurm 'SlurmctldHost=control(10.213.4.2)' >$SLURM_CONF
        node=control-0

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
        # Written by Muster. slurmd runs it. It drains this node while something is missing, and ends only that drain.
        PATH=/usr/sbin:/usr/bin:/sbin:/bin
        node=control-0
        gpus=0
        mark='[muster: health]'

        fault() {
          local path number
          while read -r path; do
            # A share whose server is away does not answer, and cannot be interrupted gently.
            timeout --signal=KILL 10 mountpoint --quiet "$path" || { echo "$path is not mounted, or hangs"; return; }
          done < <(awk '$1 !~ /^#/ && $4 ~ /x-muster/ {print $2}' /etc/fstab)
          for ((number = 0; number < gpus; number++)); do
            [ -e /dev/nvidia$number ] || { echo "GPU $number is missing"; return; }
          done
          # Without it, CUDA does not start on a machine with NVSwitch.
          if [ -e /etc/systemd/system/nvidia-fabricmanager.service.d/muster.conf ]; then
            systemctl is-active --quiet nvidia-fabricmanager || { echo "Fabric Manager does not run"; return; }
          fi
          # A device file outlasts a GPU that has fallen off the bus.
          if ((gpus)) && command -v nvidia-smi >/dev/null; then
            number=$(timeout --signal=KILL 20 nvidia-smi --list-gpus | grep -c ^GPU)
            ((number >= gpus)) || echo "only $number of $gpus GPUs answer"
          fi
        }

        found=$(fault)
        # A healthy node asks the controller only while it has a drain to end.
        [ -n "$found" ] || [ ! -e /run/muster-healthy ] || exit 0
        IFS='|' read -r state reason < <(sinfo --all --noheader --nodes="$node" --Format='StateComplete:0|,Reason:0') || exit 0
        rm -f /run/muster-healthy
        if [ -z "$found" ]; then
          [[ $reason != *"$mark" ]] || scontrol update NodeName="$node" State=RESUME || exit
          touch /run/muster-healthy
        elif [[ $state != *drain* && $state != *down* || $reason = *"$mark" && $reason != "$found $mark" ]]; then
          scontrol update NodeName="$node" State=DRAIN Reason="$found $mark"
        fi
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
    - name: logrotate.timer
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
    name: monitoring_node
    packages:
    - node-exporter
    optional: true
    end_jobs: false
    files:
    - path: /etc/systemd/system/prometheus-node-exporter.service.d/muster.conf
      state: present
      content: |
        # Written by Muster. The address may come later than the unit.
        [Unit]
        StartLimitIntervalSec=0
        [Service]
        ExecStart=
        ExecStart=/usr/bin/prometheus-node-exporter --web.listen-address=10.213.4.2:9100 \
          --collector.systemd --collector.systemd.unit-include=slurmd.service \
          --collector.filesystem.mount-points-exclude=^/(dev|proc|run|sys|var/spool/jobs/.+|var/lib/cloud/seed)($$|/) \
          --collector.textfile.directory=/run/muster-metrics
        Restart=always
        RestartSec=3
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: prometheus-node-exporter
      state: started
      follows_files: true
- module: node_service
  args:
    name: monitoring
    packages:
    - openssl
    optional: true
    end_jobs: false
    files:
    - path: /etc/muster/watcher.json
      state: present
      content: "{\"cluster_name\": \"hpc\", \"file\": \"/run/muster-metrics/slurm.prom\", \"interval\": 15, \"expiries\": {\"the cloud credential\": \"2030-06-30\"}, \"portal_host\": \"login-0\", \"portal_names\": [\"hpc.example.org\"]}"
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/muster/jobs.sql
      state: present
      content: |
        -- Written by Muster. Grafana can read this one view, which has what squeue and sacct show to everybody.
        CREATE DATABASE IF NOT EXISTS muster;
        CREATE TABLE IF NOT EXISTS muster.users (uid INT UNSIGNED PRIMARY KEY, name VARCHAR(255));
        CREATE OR REPLACE VIEW muster.jobs AS SELECT
          id_job AS job, job_name AS name, COALESCE(users.name, id_user) AS user, account, `partition`,
          ELT(1 + (state & 255), 'pending', 'running', 'suspended', 'completed', 'cancelled', 'failed', 'timeout', 'node failed',
            'preempted', 'boot failed', 'deadline', 'out of memory') AS state,
          nodelist AS nodes,
          0 + REGEXP_SUBSTR(CONCAT(',', IF(tres_alloc = '', tres_req, tres_alloc)), '(?<=,1=)[0-9]+') AS cpus,
          0 + REGEXP_SUBSTR(CONCAT(',', IF(tres_alloc = '', tres_req, tres_alloc)), '(?<=,2=)[0-9]+') AS memory_mib,
          time_submit AS submit_time, FROM_UNIXTIME(time_submit) AS submitted,
          FROM_UNIXTIME(NULLIF(time_start, 0)) AS started, FROM_UNIXTIME(NULLIF(time_end, 0)) AS ended,
          IF(time_start, IF(time_end, time_end, UNIX_TIMESTAMP()) - time_start, 0) AS seconds,
          exit_code >> 8 AS exit_code, id_user AS uid
        FROM slurm_acct_db.`hpc_job_table` LEFT JOIN muster.users ON users.uid = id_user;
        CREATE USER IF NOT EXISTS grafana@localhost IDENTIFIED VIA unix_socket;
        GRANT SELECT ON muster.jobs TO grafana@localhost;
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-metrics
      state: present
      content: sha256:35da16e0e538d8a5f015467fd16d8e89fcc739c1859816614f05fd856ad765d8
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-metrics.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Slurm's metrics for Prometheus, and its jobs for Grafana
        After=slurmctld.service
        StartLimitIntervalSec=0
        [Service]
        ExecStartPre=/usr/local/libexec/muster-metrics check
        ExecStart=/usr/local/libexec/muster-metrics
        RuntimeDirectory=muster-metrics
        Restart=always
        RestartSec=10
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-metrics
      state: started
      follows_files: true
- module: monitoring
  args:
    cluster_name: hpc
    state_dir: /var/lib/state
    targets:
    - host: burst-0
      address: "10.213.7.254"
      pool: true
      compute: true
    - host: control-0
      address: "10.213.4.2"
      pool: false
      compute: false
    - host: cpu-0
      address: "10.213.4.4"
      pool: false
      compute: true
    - host: gpu-0
      address: "10.213.4.5"
      pool: false
      compute: true
    - host: login-0
      address: "10.213.4.3"
      pool: false
      compute: false
    software:
      packages:
      - prometheus
      - alertmanager
      alertmanager: prometheus-alertmanager
      database_socket: /var/lib/mysql/mysql.sock
    grafana: true
    clients:
    - muster
    - jupyterhub
    url: https://hpc.example.org
    retention_days: 30
    alert_delay: 60
    mail_to:
    - admins@example.org
    mail:
      relay: smtp.example.org
      port: 2525
      sender: hpc@example.org
      tls: false
      user: hpc
      password: made-up-mail-password
    slack_url: https://slack.example.org/made-up
    webhook_url: https://alerts.example.org/made-up
    heartbeat_url: https://heartbeat.example.org/made-up
- module: node_service
  args:
    name: portal_hub
    packages:
    - python3.11
    - pam
    - nodejs
    - npm
    optional: true
    python:
      path: /opt/muster/jupyter
      interpreter: /usr/bin/python3.11
      requirements:
      - jupyter-remote-desktop-proxy>=3.0.1,<4
      - jupyterhub~=5.3
      - notebook~=7.4
    npm:
      path: /opt/muster/npm
      packages:
      - configurable-http-proxy@5.2
    accounts:
    - jupyterhub
    end_jobs: false
    directories:
    - path: /var/lib/state/portal/hub
      owner: jupyterhub
      mode: "0700"
    files:
    - path: /etc/jupyterhub/settings.json
      state: present
      content: "{\"cluster_name\": \"hpc\", \"address\": \"10.213.4.2\", \"state_dir\": \"/var/lib/state\", \"admin_user\": \"muster\", \"partitions\": [{\"name\": \"cpu\", \"nodes\": [\"cpu-0\"], \"default\": true, \"maxtime\": \"2-0\", \"params\": {}}, {\"name\": \"gpu\", \"nodes\": [\"gpu-0\"], \"default\": null, \"maxtime\": \"60-0\", \"params\": {\"PriorityTier\": 2}}, {\"name\": \"burst\", \"nodes\": [\"burst-0\"], \"default\": null, \"maxtime\": \"60-0\", \"params\": {}}], \"has_gpus\": true, \"monitoring\": {\"admins\": [\"alice\"]}, \"proxy_user\": \"alice\", \"proxy_password\": \"made-up-proxy-password\"}"
      owner: root
      group: jupyterhub
      mode: "0640"
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/jupyterhub_config.py
      state: present
      content: |
        """Written by Muster. What differs between clusters is in settings.json."""

        from privileged import SETTINGS
        from signing_in import PasswordAuthenticator, first_page
        from spawning import SlurmSpawner
        from traitlets.config import get_config

        c = get_config()
        c.JupyterHub.bind_url = f"http://{SETTINGS['address']}:8000"
        c.JupyterHub.hub_bind_url = f"http://{SETTINGS['address']}:8081"
        c.JupyterHub.authenticator_class = PasswordAuthenticator
        c.JupyterHub.default_url = first_page
        c.JupyterHub.spawner_class = SlurmSpawner
        # Jobs outlive the hub, which finds them again.
        c.JupyterHub.cleanup_servers = False
        # A job may wait in the queue, and a whole class starts at once.
        c.JupyterHub.concurrent_spawn_limit = 0
        c.JupyterHub.cookie_max_age_days = 1
        # The hub sees plain HTTP from its proxy, and so would not mark its cookies by itself.
        c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 1, "cookie_options": {"secure": True}}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/signing_in.py
      state: present
      content: sha256:6d9029e2db9bf671d7bf5243234dd3a0db9df226a0df8a69cac406862032e251
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/sessions.py
      state: present
      content: sha256:e764c0c4cf50477955af76d098b262116dbc362141e16ae7ca9587b1dff2baa5
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/spawning.py
      state: present
      content: sha256:2a42265b039e23d50d353624066c7567965e8e58eb4ede5cdc4f23dca3201884
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/monitoring.py
      state: present
      content: sha256:502c9189064609cddbbf9f39e7cc3c76c2a56c61a3065b7d1aba6495eef719c3
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/privileged.py
      state: present
      content: |
        """Written by Muster. The hub is not root, and asks one small program that is."""

        from __future__ import annotations

        import asyncio
        import json
        from pathlib import Path
        from typing import Any

        FOLDER = Path(__file__).parent
        SETTINGS = json.loads((FOLDER / "settings.json").read_text())


        async def run(*command: str, stdin: str = "") -> str:
            pipe = asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
            printed, complaint = await process.communicate(stdin.encode())
            if process.returncode:
                raise RuntimeError(complaint.decode(errors="replace").strip())
            return printed.decode(errors="replace").strip()


        async def as_root(action: str, **details: Any) -> str:
            request = json.dumps({"action": action, **details})
            return await run("sudo", "--non-interactive", "/usr/local/libexec/muster-portal", stdin=request)
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/form.html
      state: present
      content: sha256:5b722edcc04aabfb73473d493d66fe320177bd6eb8ded5f8cec1118d41710227
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/job.sh
      state: present
      content: |
        # The end of a portal job's script. The hub's variables, its token among them, come before it.
        # shellcheck shell=bash
        chmod 600 .portal.log
        export PATH=/opt/muster/jupyter/bin:$PATH SHELL
        SHELL=$(getent passwd "$USER" | cut -d: -f7)
        XDG_RUNTIME_DIR=$(mktemp --directory)
        export XDG_RUNTIME_DIR JUPYTER_RUNTIME_DIR=$XDG_RUNTIME_DIR/jupyter
        # With -I, neither a file in the home nor PYTHONPATH can take the place of a library.
        port=$(python -I -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
        export JUPYTERHUB_SERVICE_URL=http://0.0.0.0:$port$JUPYTERHUB_SERVICE_PREFIX
        scontrol update JobId="$SLURM_JOB_ID" Comment="$port"
        exec python -I /opt/muster/jupyter/bin/jupyterhub-singleuser
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-portal
      state: present
      content: sha256:de902acfb115e498b95a01376c770580a5f6eed7e5b8b99803d81d1960d6ac6a
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/pam.d/muster-portal
      state: present
      content: |
        auth include password-auth
        account include password-auth
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/sudoers.d/muster-portal
      state: present
      content: |
        jupyterhub ALL=(root) NOPASSWD:/usr/local/libexec/muster-portal ""
      owner: root
      mode: "0440"
      validate:
      - visudo
      - -cf
      - "%s"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/jupyterhub.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=JupyterHub, which starts notebooks as Slurm jobs
        After=network-online.target slurmctld.service
        RequiresMountsFor=/var/lib/state
        StartLimitIntervalSec=0
        [Service]
        Type=exec
        User=jupyterhub
        WorkingDirectory=/var/lib/state/portal/hub
        Environment=PYTHONPATH=/etc/jupyterhub PATH=/opt/muster/npm/node_modules/.bin:/opt/muster/jupyter/bin:/usr/bin
        UMask=0077
        ExecStart=/opt/muster/jupyter/bin/jupyterhub --upgrade-db --config=/etc/jupyterhub/jupyterhub_config.py
        # It is ready when its proxy leads to it.
        ExecStartPost=/bin/bash -c 'until { printf "GET /hub/health HTTP/1.0\r\n\r\n" >&3; grep -q " 200 " <&3; } 3<>/dev/tcp/10.213.4.2/8000; do [ -e /proc/$MAINPID ] || exit; sleep 0.2; done 2>/dev/null'
        Restart=always
        RestartSec=3
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: jupyterhub
      state: started
      follows_files: true
- module: slurm_programs
  args:
    name: control-0
    config:
      MaxArraySize: 10000
      Prolog: /etc/slurm/prolog.sh
      SchedulerParameters:
      - bf_continue
      - sched_interval=30
    plugstack: |
      optional /usr/local/lib/spank.so
    control: true
    login: false
    compute: false
    has_hooks: false
