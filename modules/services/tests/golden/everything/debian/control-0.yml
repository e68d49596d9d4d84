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
    booleans:
    - use_nfs_home_dirs
    permissive:
    - sshd_t
    - slapd_t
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
        # Written by Muster. It lacks pam_systemd, which would take a session out of its job's cgroup.
        @include common-auth
        account required pam_nologin.so
        account substack common-account
        session required pam_loginuid.so
        @include common-session-noninteractive
        session required pam_limits.so
        session required pam_env.so
        @include common-password
        account sufficient pam_succeed_if.so quiet user in root:muster
        account sufficient pam_succeed_if.so quiet user ingroup [operators]
        account required pam_slurm_adopt.so service=sshd-jobs nodename=control-0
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
        Match User *,!muster Address *,!10.213.7.254,!10.213.4.2,!10.213.4.4,!10.213.4.5,!10.213.4.3
          KbdInteractiveAuthentication yes
          AuthenticationMethods publickey,keyboard-interactive
        # Forwarding needs no shell, and sftp may need none.
        Match User *,!muster
          DisableForwarding yes
          AllowGroups "operators"
      owner: root
      validate:
      - sshd
      - -G
      - -f
      - "%s"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/sshd_config.d/11-muster-exemptions.conf
      state: absent
      notify: reload
    units:
    - name: ssh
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
    threads: 32
    packages:
    - nfs-kernel-server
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
    - path: /etc/chrony/chrony.conf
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
    - path: /etc/systemd/system/chrony.service.d/muster.conf
      state: present
      content: |
        # Written by Muster. A container has its host's clock, so chronyd only watches it.
        [Unit]
        ConditionCapability=
        [Service]
        Type=forking
        ExecStart=
        ExecStart=!/usr/sbin/chronyd -x
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: chrony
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
    of_cloud:
    - path: /mnt/data
      type: cephfs
      source: 10.9.0.1:6789:/volumes/data
      options:
      - fs=files
      user: muster-hpc-data
      key: key-of-the-share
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
      - nfs-common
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
- module: node_command
  args: {}
- module: node_service
  args:
    name: sign_in
    optional: false
    end_jobs: false
    files:
    - path: /etc/muster/sign-in.json
      state: present
      content: "{\"cluster_name\":\"hpc\",\"state_dir\":\"/var/lib/state\",\"control\":\"10.213.4.2:6831\"}"
      owner: root
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: directory
    packages:
    - slapd
    - ldap-utils
    - sssd-tools
    optional: true
    asks_first: true
    accounts:
    - muster-ldap
    end_jobs: false
    files:
    - path: /etc/muster/directory.json
      state: present
      content: "{\"url\":\"https://hpc.example.org\",\"signup\":\"approve\",\"projects\":{\"chemistry\":3000},\"reserved\":[\"\",\"ada\",\"alice\",\"carol\"]}"
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/muster-slapd.conf
      state: present
      content: |
        # Written by Muster. The entries are a copy of muster/directory.json on the state volume, made at each start.
        include /etc/ldap/schema/core.schema
        include /etc/ldap/schema/cosine.schema
        include /etc/ldap/schema/nis.schema
        attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' EQUALITY octetStringMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
        modulepath /usr/lib/ldap
        moduleload back_mdb
        loglevel none
        sizelimit unlimited
        idletimeout 600

        database mdb
        suffix dc=muster
        directory /run/muster-directory
        maxsize 1073741824
        index objectClass,uid,cn,uidNumber,gidNumber,memberUid eq
        access to *
          by dn.exact=gidNumber=0+uidNumber=0,cn=peercred,cn=external,cn=auth write
          by * break
        access to attrs=userPassword
          by sockurl.regex=^ldapi: auth
        access to *
          by * read
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-directory.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=The cluster's own LDAP directory
        Wants=network-online.target
        After=network-online.target
        RequiresMountsFor=/var/lib/state
        StartLimitIntervalSec=0
        [Service]
        Type=forking
        User=muster-ldap
        AmbientCapabilities=CAP_NET_BIND_SERVICE
        NoNewPrivileges=yes
        RuntimeDirectory=muster-directory
        RuntimeDirectoryMode=0710
        # Each node holds a connection.
        LimitNOFILE=32768
        ExecStartPre=+/bin/sh -c 'exec /usr/local/bin/muster directory ldif >/run/muster-directory/all.ldif'
        ExecStartPre=/usr/sbin/slapadd -q -f /etc/muster-slapd.conf -l /run/muster-directory/all.ldif
        ExecStart=/usr/sbin/slapd -f /etc/muster-slapd.conf -h "ldap://10.213.4.2:389 ldapi://%%2Frun%%2Fmuster-directory%%2Fsocket"
        # sssd gives up root's powers, and keeps its group.
        ExecStartPost=+/bin/chgrp root /run/muster-directory
        Restart=always
        RestartSec=2
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: slapd
      state: stopped
      follows_files: true
    - name: muster-directory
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
    cluster_directory: ldapi://%2Frun%2Fmuster-directory%2Fsocket
    packages:
    - sssd-ldap
    - libnss-sss
    - libpam-sss
    mode: "0640"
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
    homes: /home
    homes_path: /home
    shares:
    - /home
    - /project
    - /scratch
    - /mnt/data
    - /apps
    - /data
    server_shares:
    - /home
    - /project
    - /scratch
    - /mnt/data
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
      content: "{\"node\":\"control-0\",\"own_disks\":[\"/\"],\"memory_mib\":1960,\"gpus\":0,\"checks\":[]}"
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
        ListenStream=10.213.4.2:6833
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
    - path: /etc/mysql/muster.sql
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
    - path: /etc/mysql/mariadb.conf.d/90-muster.cnf
      state: present
      content: sha256:eefc898a987830fad2b4e4dc200479c2c579c3bb3c805f4522b8e7ffb5aca0c8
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
    - slurm-client
    - logrotate
    - libpmix2t64
    - slurmdbd
    - slurm-wlm-mysql-plugin
    optional: false
    succeeds:
      package: slurm-client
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
- module: node_service
  args:
    name: mfa
    optional: true
    asks_first: true
    end_jobs: false
    files:
    - path: /etc/pam.d/muster-mfa
      state: present
      content: |
        # Written by Muster. Once another method has succeeded, sshd asks for the code and for nothing else.
        auth [success=2 default=ignore] pam_exec.so quiet /usr/local/bin/muster pam is-first-factor
        auth [success=ignore ignore=ignore default=die] pam_exec.so quiet stdout /usr/local/bin/muster pam greet
        auth [success=done ignore=ignore default=die] pam_exec.so quiet stdout expose_authtok /usr/local/bin/muster pam check
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-mfa.socket
      state: present
      content: |
        # Written by Muster.
        [Socket]
        ListenStream=10.213.4.2:6831
        FreeBind=yes
        Accept=yes
        MaxConnections=256
        MaxConnectionsPerSource=128
        TriggerLimitBurst=0
        [Install]
        WantedBy=sockets.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-mfa@.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Check a one-time code for sshd
        CollectMode=inactive-or-failed
        [Service]
        ExecStart=/usr/local/bin/muster pam serve
        StandardInput=socket
        StandardError=journal
        RuntimeMaxSec=20
      owner: root
      notify: restart
      holds_admin_keys: false
    lines:
    - path: /etc/pam.d/sshd
      line: auth include muster-mfa
      first: true
    units:
    - name: muster-mfa.socket
      state: started
      follows_files: true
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
        #!/usr/bin/python3 -I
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
    - ansible-core
    optional: false
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-agent.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Launch, rebuild and repair Slurm's nodes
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
    - slurm-client
    - logrotate
    - libpmix2t64
    - slurmctld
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
    - slurm-client
    - logrotate
    - libpmix2t64
    optional: false
    no_newer_than:
      package: slurm-client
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
      state: absent
      notify: nothing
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
      state: started
      follows_files: true
- module: slurm_reservations
  args:
    record_file: /var/lib/state/muster/reservations.json
    end_jobs: false
- module: node_service
  args:
    name: monitoring_node
    packages:
    - prometheus-node-exporter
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
      content: "{\"cluster_name\":\"hpc\",\"has_slurm\":true,\"file\":\"/run/muster-metrics/slurm.prom\",\"interval\":15,\"expiries\":{\"the cloud credential\":\"2030-06-30\"},\"portal_host\":\"login-0\",\"portal_names\":[\"hpc.example.org\"]}"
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
      content: sha256:94837260e7caf16be045182b7f2ec648e7aa582ac8e71c96a62effbaea924c4d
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
      - prometheus-alertmanager
      alertmanager: prometheus-alertmanager
      database_socket: /run/mysqld/mysqld.sock
    grafana: false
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
    name: portal_wildcard_key
    optional: true
    end_jobs: false
    files:
    - path: /etc/muster/wildcard-dns.ini
      state: present
      content: |
        dns_rfc2136_port = 53
        dns_rfc2136_name = muster
        dns_rfc2136_secret = a2V5
        dns_rfc2136_algorithm = HMAC-SHA256
      owner: root
      mode: "0600"
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: portal_wildcard
    packages:
    - certbot
    - python3-certbot-dns-rfc2136
    optional: true
    end_jobs: false
    files:
    - path: /usr/local/libexec/muster-wildcard
      state: present
      content: |
        #!/bin/bash
        # Written by Muster. `renew` gets the users' wildcard certificate when it is due, and `give` sends it to the portal's host.
        set -euo pipefail
        folder=/var/lib/state/portal/acme
        # A certificate of another authority or name must not pass for this one.
        name=$(sha256sum <<<'https://acme.example.org/directory hpc.example.org' | cut -c-16)

        if [ "$1" = give ]; then
          getent ahosts login-0 | cut -d' ' -f1 | grep -xF "$REMOTE_ADDR" >/dev/null
          cat "$folder/live/$name"/{fullchain,privkey}.pem | munge --restrict-uid=0
          exit
        fi

        credentials=$RUNTIME_DIRECTORY/dns.ini
        trap 'rm -f "$credentials"' EXIT
        install -m 600 /etc/muster/wildcard-dns.ini "$credentials"
        # certbot takes only an address.
        echo "dns_rfc2136_server = $(getent ahosts ns.example.org | awk 'NR == 1 {print $1}')" >>"$credentials"
        certbot certonly --non-interactive --quiet --keep-until-expiring --agree-tos --no-eff-email --email=admins@example.org \
          --server=https://acme.example.org/directory --config-dir="$folder" --cert-name="$name" --domain='*.hpc.example.org' \
          --dns-rfc2136 --dns-rfc2136-credentials="$credentials" --dns-rfc2136-propagation-seconds=30 ||
          { echo "The users' subdomains have no new certificate. Mend this, or set portal_subdomains: false." >&2; exit 1; }
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-wildcard-first.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Renew the wildcard certificate of the portal's users
        Wants=network-online.target
        After=network-online.target
        RequiresMountsFor=/var/lib/state/portal/acme
        [Service]
        Type=oneshot
        EnvironmentFile=-/etc/muster/proxy
        RuntimeDirectory=%N
        RuntimeDirectoryMode=0700
        TimeoutStartSec=10min
        ExecStart=/usr/local/libexec/muster-wildcard renew
        # It stays, so that site.yml sees that it has worked.
        RemainAfterExit=yes
        [Install]
        WantedBy=multi-user.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-wildcard.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Renew the wildcard certificate of the portal's users
        Wants=network-online.target
        After=network-online.target
        RequiresMountsFor=/var/lib/state/portal/acme
        [Service]
        Type=oneshot
        EnvironmentFile=-/etc/muster/proxy
        RuntimeDirectory=%N
        RuntimeDirectoryMode=0700
        TimeoutStartSec=10min
        ExecStart=/usr/local/libexec/muster-wildcard renew
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-wildcard.timer
      state: present
      content: |
        # Written by Muster.
        [Timer]
        OnCalendar=daily
        RandomizedDelaySec=12h
        [Install]
        WantedBy=timers.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-wildcard-give.socket
      state: present
      content: |
        # Written by Muster.
        [Socket]
        ListenStream=10.213.4.2:6832
        FreeBind=yes
        Accept=yes
        TriggerLimitBurst=0
        [Install]
        WantedBy=sockets.target
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-wildcard-give@.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Send the wildcard certificate to the portal's host, sealed for root
        CollectMode=inactive-or-failed
        [Service]
        ExecStart=/usr/local/libexec/muster-wildcard give
        StandardInput=socket
        StandardError=journal
        RuntimeMaxSec=20
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-wildcard-give.socket
      state: started
      follows_files: true
    - name: muster-wildcard-first
      state: started
      follows_files: true
    - name: muster-wildcard.timer
      state: started
      follows_files: true
- module: node_service
  args:
    name: portal_hub
    packages:
    - python3-venv
    - node-configurable-http-proxy
    optional: true
    python:
      path: /opt/muster/jupyter
      interpreter: /usr/bin/python3
      requirements:
      - jupyter-remote-desktop-proxy>=3.0.1,<4
      - jupyterhub~=5.3
      - notebook~=7.4
      - authlib~=1.10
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
      content: "{\"cluster_name\":\"hpc\",\"address\":\"10.213.4.2\",\"state_dir\":\"/var/lib/state\",\"admin_user\":\"muster\",\"homes\":\"/home\",\"admins\":[\"alice\"],\"has_monitoring\":true,\"directory\":{\"signup\":\"approve\",\"admins\":[\"ada\"]},\"users_domain\":\"hpc.example.org\",\"has_mfa\":true,\"has_vscode\":true,\"oidc\":{\"issuer\":\"https://login.example.org\",\"client_id\":\"hpc\",\"client_secret\":\"oidc-secret\",\"label\":\"your institution\",\"scope\":\"openid email profile\",\"admission\":{\"claim\":\"email\",\"users\":{},\"domain\":\"example.org\"}},\"url\":\"https://hpc.example.org\",\"proxy_user\":\"\",\"proxy_password\":\"made-up-proxy-password\"}"
      owner: root
      group: jupyterhub
      mode: "0640"
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/cluster_page.py
      state: present
      content: |
        """Written by Muster. The page of the whole cluster, for the users in monitoring_admins."""

        from __future__ import annotations

        import asyncio
        import json
        import time
        from collections import defaultdict
        from collections.abc import Awaitable
        from datetime import datetime, timedelta, timezone
        from typing import Any
        from urllib.parse import quote, urlencode

        import monitoring
        from jupyterhub.handlers import BaseHandler
        from privileged import SETTINGS, run
        from slurm import rows
        from tornado import httpclient, web

        MOST_JOBS = 200
        SILENCE = timedelta(days=1)
        DAY, STEP = 86400, 300
        BLUE, ORANGE = (47, 125, 210), (224, 123, 20)
        MEMORY = 'node_memory_{}_bytes{{compute="true"}}'
        PLOTS = {
            "Cores": {"in use": 'sum(muster_cpus{state="allocated"})', "all": "sum(muster_cpus)"},
            "Jobs": {"running": 'sum(muster_jobs{state="running"})', "waiting": 'sum(muster_jobs{state="pending"})'},
            "Memory in GB": {
                "in use": f"sum({MEMORY.format('MemTotal')} - {MEMORY.format('MemAvailable')}) / 2^30",
                "all": f"sum({MEMORY.format('MemTotal')}) / 2^30",
            },
        }
        # Slurm's flags and states, of which the first that a node has counts. Those that are true need an admin.
        STATES = {
            "down": ("down", True),
            "invalid_reg": ("not as configured", True),
            "drain": ("drained", True),
            "powering_up": ("starting", False),
            "powered_down": ("off", False),
            "powering_down": ("stopping", False),
            "not_responding": ("not answering", True),
            "allocated": ("full", False),
            "mixed": ("partly used", False),
        }


        async def nodes() -> list[dict[str, Any]]:
            """Those that are alike share a row."""
            alike = defaultdict(dict)
            for name, state, reason in await rows("sinfo", ["NodeList", "StateComplete", "Reason"], "--Node"):
                flags = state.split("+")
                words, is_faulty = next((said for flag, said in STATES.items() if flag in flags), (flags[0], False))
                alike[not is_faulty, words, "" if reason == "none" else reason][name] = None
            return [
                {"is_faulty": not is_well, "state": state, "reason": reason, "names": list(names)}
                for (is_well, state, reason), names in sorted(alike.items())
            ]


        async def drift() -> dict[str, str]:
            said = json.loads(await run("/usr/local/bin/muster", "alerts"))
            return said["drift"] | dict.fromkeys(said["paused"], "Its checks are paused.")


        async def queue() -> dict[str, Any]:
            columns = ["JobArrayID", "UserName", "Name", "State", "NumCPUs", "TimeUsed", "ReasonList"]
            jobs = await rows("squeue", columns, "--sort=-t,-p")
            return {"count": len(jobs), "first": jobs[:MOST_JOBS]}


        async def storage() -> list[list[str]]:
            # It fails for a folder that this cluster lacks.
            measure = 'timeout 5 df --block-size=1M --output=file,used,size "$@" 2>/dev/null; true'
            folders = [SETTINGS["homes"], "/project", "/scratch", SETTINGS["state_dir"], "/"]
            printed = await run("sh", "-c", measure, "df", *folders)
            return [line.rsplit(maxsplit=2) for line in printed.splitlines()[1:]]


        async def alerts() -> list[dict[str, Any]]:
            return await monitoring.call("alertmanager", "api/v2/alerts?" + urlencode({"filter": "alertname!=Heartbeat"}))


        async def plot(title: str, queries: dict[str, str]) -> dict[str, Any]:
            now, lines = time.time(), []
            for (name, query), colour in zip(queries.items(), (BLUE, ORANGE)):
                asked = urlencode({"query": query, "start": now - DAY, "end": now, "step": STEP})
                series = (await monitoring.call("prometheus", f"api/v1/query_range?{asked}"))["data"]["result"]
                points = [((moment - now) / 3600, float(value)) for it in series for moment, value in it["values"]]
                lines.append({"name": name, "colour": colour, "points": points})
            svg = await run("/usr/local/bin/muster", "portal", "plot", stdin=json.dumps({"lines": lines}))
            return {"title": title, "lines": lines, "svg": svg}


        async def plots() -> list[dict[str, Any]]:
            return await asyncio.gather(*(plot(title, queries) for title, queries in PLOTS.items()))


        async def if_it_answers(part: Awaitable[Any]) -> Any:
            """The page is needed most when a service is down."""
            try:
                return await part
            except (RuntimeError, OSError, httpclient.HTTPClientError):
                return None


        class ClusterPage(BaseHandler):
            @web.authenticated
            async def get(self) -> None:
                monitoring.require_admin(self.current_user)
                parts = [nodes, drift, queue, storage, *([alerts, plots] if SETTINGS["has_monitoring"] else [])]
                answers = await asyncio.gather(*(if_it_answers(part()) for part in parts))
                shown = {part.__name__: answer for part, answer in zip(parts, answers)}
                self.finish(await self.render_template("cluster.html", **shown))

            @web.authenticated
            async def post(self) -> None:
                monitoring.require_admin(self.current_user)
                for alert in await alerts():
                    if alert["fingerprint"] == self.get_body_argument("silence", None):
                        await monitoring.call("alertmanager", "api/v2/silences", "POST", self._silence_of(alert))
                    if alert["fingerprint"] == self.get_body_argument("unsilence", None):
                        for silence in alert["status"]["silencedBy"]:
                            await monitoring.call("alertmanager", f"api/v2/silence/{quote(silence)}", "DELETE")
                self.redirect("/hub/cluster#alerts")

            def _silence_of(self, alert: dict[str, Any]) -> dict[str, Any]:
                now = datetime.now(timezone.utc)
                return {
                    "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in alert["labels"].items()],
                    "startsAt": now.isoformat(),
                    "endsAt": (now + SILENCE).isoformat(),
                    "createdBy": self.current_user.name,
                    "comment": "Silenced in the portal.",
                }


        HANDLERS = [("/cluster", ClusterPage)]
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/form.py
      state: present
      content: |
        """Written by Muster. The form that starts a session, and the options of sbatch that follow from it."""

        from __future__ import annotations

        from typing import Any, NamedTuple

        from privileged import SETTINGS
        from slurm import seen_by


        class Kind(NamedTuple):
            label: str
            noun: str
            first_page: str


        KINDS = {
            "notebook": Kind("Notebook", "notebook", "/lab"),
            "terminal": Kind("Terminal", "terminal", "/terminals/1"),
            "desktop": Kind("Desktop", "desktop", "/desktop/"),
            **({"vscode": Kind("VS Code", "VS Code", "/vscode")} if SETTINGS["has_vscode"] else {}),
        }
        USUAL_HOURS = 2


        class Refused(Exception):
            """Its text is for the user."""


        def kind_of(choices: dict[str, Any]) -> str:
            return next((kind for kind in KINDS if kind == choices.get("kind")), "notebook")


        def sbatch_options(choices: dict[str, Any]) -> list[str]:
            """The choices may also come through the API, and so be anything."""

            def amount(name: str, unit: int, usual: float | None) -> int | None:
                try:
                    given = choices.get(name) or usual
                    value = None if given is None else round(float(given) * unit)
                except (TypeError, ValueError, OverflowError):
                    value = 0
                if value is not None and value < 1:
                    raise Refused(f"Give a number above zero for {name}.")
                return value

            wanted = {
                "job-name": kind_of(choices),
                "partition": choices.get("partition"),
                "account": choices.get("account"),
                "cpus-per-task": amount("cores", 1, 1),
                "mem": amount("memory", 1024, None),
                "time": amount("hours", 60, USUAL_HOURS),
                "gpus": amount("gpus", 1, None),
            }
            fixed = ["--nodes=1", "--ntasks=1", "--no-requeue", "--output=/dev/null"]
            return [*fixed, *(f"--{name}={value}" for name, value in wanted.items() if value)]


        async def offer(user: str, choices: dict[str, Any]) -> dict[str, Any]:
            """What the form shows. It has the user's last choices, or else ones that their limits allow."""
            seen = await seen_by(user, "accounts", "partitions")
            accounts, partitions = seen["accounts"] or [], seen["partitions"] or []
            defaults = [next((it for it in options if it["is_default"]), {}) for options in (accounts, partitions)]
            hours = min([USUAL_HOURS, *(it["most"]["hours"] for it in defaults if it and it["most"]["hours"])])
            usual = {"account": defaults[0].get("name"), "partition": defaults[1].get("name"), "cores": 1}
            return {
                "accounts": accounts,
                "partitions": partitions,
                "kinds": KINDS,
                "has_gpus": any(it["most"]["gpus"] for it in partitions),
                "chosen": usual | {"hours": f"{hours:.3g}"} | choices | {"kind": kind_of(choices)},
            }
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/job.sh
      state: present
      content: |
        # The end of a portal job's script. The hub's variables, its token among them, come before it.
        # It runs twice: as Slurm starts it, and again once the user's shell files have been read.
        # The job's comment tells the hub how far it has got. states.py reads it.
        # shellcheck shell=bash
        jupyter=/opt/muster/jupyter
        export PATH=$jupyter/bin:$PATH:/usr/local/bin:/usr/bin:/bin
        tell() { scontrol update JobId="$SLURM_JOB_ID" Comment="$1"; }

        if [ "$1" != serve ]; then
          XDG_RUNTIME_DIR=$(mktemp --directory)
          export XDG_RUNTIME_DIR
          umask 077
          if dd if=/dev/zero of=.portal.log bs=256K count=1 conv=fsync status=none && chmod 600 .portal.log; then
            exec &>.portal.log
          else
            rm --force .portal.log
            export MUSTER_HOME_IS_FULL=yes
            # X cannot start without a home to write to.
            [ "$MUSTER_SESSION" != desktop ] || { tell home-is-full; exit 1; }
          fi
          umask 022
          if [ "$MUSTER_PLAIN$MUSTER_HOME_IS_FULL" ]; then
            export JUPYTER_CONFIG_DIR=$XDG_RUNTIME_DIR/config JUPYTER_DATA_DIR=$XDG_RUNTIME_DIR/data IPYTHONDIR=$XDG_RUNTIME_DIR/ipython
          fi
          tell shell-files
          # shellcheck disable=SC2016 # The inner shell expands it.
          again='exec /bin/bash "$0" serve'
          [ "$MUSTER_PLAIN" ] || exec bash --login -c "$again" "$0"
          exec bash -c ". /etc/profile; $again" "$0"
        fi

        tell loading
        SHELL=$(getent passwd "$USER" | cut -d: -f7)
        export SHELL MUSTER_SERVER=$$ JUPYTER_RUNTIME_DIR=$XDG_RUNTIME_DIR/jupyter
        # With -I, neither a file in the home nor PYTHONPATH can take the place of a library.
        port=$(python -I -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
        export JUPYTERHUB_SERVICE_URL=http://0.0.0.0:$port$JUPYTERHUB_SERVICE_PREFIX
        {
          until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do sleep 0.1; done
          until tell "$port"; do sleep 1; done
        } &
        exec python -I $jupyter/bin/jupyterhub-singleuser
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/jupyterhub_config.py
      state: present
      content: |
        """Written by Muster. What differs between clusters is in settings.json."""

        from login_page import first_page
        from monitoring import has_grafana
        from privileged import FOLDER, SETTINGS
        from routing import PatientProxy
        from signing_in import ClusterAuthenticator
        from spawning import SlurmSpawner
        from traitlets.config import get_config

        c = get_config()
        c.JupyterHub.bind_url = f"http://{SETTINGS['address']}:8000"
        c.JupyterHub.hub_bind_url = f"http://{SETTINGS['address']}:8081"
        # A proxy that has just started would answer 404 until the hub has told it its routes.
        c.ConfigurableHTTPProxy.command = ["configurable-http-proxy", f"--default-target={c.JupyterHub.hub_bind_url}"]
        c.JupyterHub.authenticator_class = ClusterAuthenticator
        c.JupyterHub.default_url = first_page
        c.JupyterHub.proxy_class = PatientProxy
        c.JupyterHub.spawner_class = SlurmSpawner
        # Jobs outlive the hub, which finds them again.
        c.JupyterHub.cleanup_servers = False
        # A job may wait in the queue, and a whole class starts at once.
        c.JupyterHub.concurrent_spawn_limit = 0
        c.JupyterHub.cookie_max_age_days = 1
        # It would wait for the jobs that are still in the queue.
        c.JupyterHub.init_spawners_timeout = 2
        c.JupyterHub.template_paths = [str(FOLDER / "templates")]
        c.JupyterHub.template_vars = {
            "cluster_name": SETTINGS["cluster_name"],
            "sso_label": SETTINGS["oidc"] and SETTINGS["oidc"]["label"],
            "directory": SETTINGS["directory"],
            "has_mfa": SETTINGS["has_mfa"],
            "admins": SETTINGS["admins"],
            "has_grafana": lambda _: has_grafana(),
        }
        # The hub sees plain HTTP from its proxy, and so would not mark its cookies by itself.
        c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 1, "cookie_options": {"secure": True}}
        if SETTINGS["users_domain"]:
            c.JupyterHub.subdomain_host = f"https://{SETTINGS['users_domain']}"
            # A user's page could otherwise set the hub's cookies from its subdomain.
            c.JupyterHub.cookie_host_prefix_enabled = True
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/login_page.py
      state: present
      content: |
        """Written by Muster. The pages on which a user signs in, and gives a one-time code."""

        from __future__ import annotations

        import base64
        import hmac
        from collections.abc import Awaitable
        from typing import Any

        from jupyterhub.handlers import LoginHandler
        from privileged import SETTINGS
        from tornado.web import HTTPError

        # By the user name with which the proxy signs in.
        FIRST_PAGES = {"portal": "/hub/spawn", "monitoring": "/hub/monitoring/"}


        class Refused(HTTPError):
            """Its text is for the user."""

            def __init__(self, words: str) -> None:
                super().__init__(403, "%s", words)
                self.words = words


        class NeedsCode(Refused):
            """The user has passed the first factor. JupyterHub's API, which also takes a password, only refuses."""

            def __init__(self, ticket: str, enrolment: dict[str, Any] | None, error: str = "") -> None:
                super().__init__("A one-time code is needed. Sign in with a browser.")
                self.page = {"ticket": ticket, "enrolment": enrolment, "error": error}


        class Vouched(dict[str, str]):
            """The hub has learned who the user is. No form can give this type."""


        def comes_from_the_proxy(handler: Any) -> bool:
            """Zenith's proxy has signed its user in to Azimuth, and says so with a password of its own."""
            return bool(SETTINGS["proxy_user"]) and any(_has_proof(handler, service) for service in FIRST_PAGES)


        def _has_proof(handler: Any, service: str) -> bool:
            proof = b"Basic " + base64.b64encode(f"{service}:{SETTINGS['proxy_password']}".encode())
            return hmac.compare_digest(handler.request.headers.get("Authorization", "").encode(), proof)


        def first_page(handler: Any) -> str:
            return next((page for service, page in FIRST_PAGES.items() if _has_proof(handler, service)), FIRST_PAGES["portal"])


        class LoginPage(LoginHandler):
            async def get(self) -> None:
                if not comes_from_the_proxy(self):
                    return await super().get()
                user = await self.login_user()
                if user is None:
                    raise HTTPError(403, "The account of portal_proxy_user is locked, or does not exist.")
                return self.redirect(self.get_next_url(user))

            async def post(self) -> None:
                await self.show_refusals(super().post())

            async def sign_in(self, vouched: Vouched) -> None:
                user = await self.login_user(vouched)
                if user is None:
                    raise Refused(f"The account {vouched['user']} is locked, or may not use the portal.")
                self.redirect(self.get_next_url(user))

            async def show_refusals(self, step: Awaitable[None]) -> None:
                """fail2ban counts the status 403."""
                try:
                    await step
                except NeedsCode as needed:
                    self.set_status(403 if needed.page["error"] else 200)
                    self.finish(await self.render_template("code.html", next=self.get_argument("next", ""), **needed.page))
                except Refused as refused:
                    self.set_status(403)
                    self.finish(await self._render(login_error=refused.words, username=""))
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/monitoring.py
      state: present
      content: sha256:205be5423eff9a0a165300118b30f8986326b11d662d43ee44566a0af1c98832
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/pages.py
      state: present
      content: |
        """Written by Muster. The pages that every user has: home, the form, their session's state, and signing out."""

        from __future__ import annotations

        import asyncio
        import contextlib
        import time
        from dataclasses import dataclass
        from enum import Enum
        from typing import Any

        import form
        import states
        from jupyterhub.handlers import BaseHandler, LogoutHandler
        from jupyterhub.handlers.pages import SpawnHandler
        from privileged import as_root
        from sessions import sign_out
        from slurm import seen_by
        from states import Ending
        from tornado import web

        # After so many seconds, a start is offered without the user's shell files.
        SLOW_START = 20
        # For so long after signing out, a user can still end their session.
        LAST_CHANCE_DAYS = 10 / 1440


        class Phase(Enum):
            NONE = "You have no session"
            WAITING = "Your {kind} is waiting for a place"
            STARTING = "Your {kind} is starting"
            RUNNING = "Your {kind} is running"
            STOPPING = "Your {kind} is ending"
            ENDED = "Your {kind} has ended"


        @dataclass
        class Session:
            phase: Phase
            choices: dict[str, Any]
            words: str = ""
            # Until a waiting one is expected to start, or a running one ends.
            seconds: float | None = None
            job: str = ""
            ending: Ending | None = None
            is_stuck_in_shell_files: bool = False
            log: str = ""

            @property
            def title(self) -> str:
                return self.phase.value.format(kind=form.KINDS[form.kind_of(self.choices)].noun)


        def seconds_until(moment: str) -> float | None:
            return int(moment) - time.time() if moment.isdecimal() else None


        def session_of(spawner: Any) -> Session:
            job, ending = spawner.listed, spawner.ending

            def session(phase: Phase, words: str = "", **more: Any) -> Session:
                return Session(phase, spawner.user_options or {}, words, job=spawner.job, **more)

            if not spawner.active:
                return session(Phase.ENDED, ending.value, ending=ending) if ending else session(Phase.NONE)
            if ending or spawner.pending == "stop":
                return session(Phase.STOPPING)
            if spawner.ready:
                return session(Phase.RUNNING, seconds=job and seconds_until(job.endtime))
            if job is None:
                is_late = time.time() - spawner.submitted > SLOW_START
                return session(Phase.STARTING, "Slurm does not answer just now." if is_late else "It is being given to Slurm.")
            if job.state == "PENDING":
                return session(Phase.WAITING, states.waiting(job), seconds=seconds_until(job.starttime))
            is_stuck = job.comment == "shell-files" and -(seconds_until(job.starttime) or 0) > SLOW_START
            return session(Phase.STARTING, states.starting(job), is_stuck_in_shell_files=is_stuck)


        class Page(BaseHandler):
            async def session(self) -> Session:
                user = self.current_user
                if user.spawner.ready:
                    # The hub's own poll may be half a minute old.
                    await user.spawner.poll_and_notify()
                session = session_of(user.spawner)
                if session.ending and session.ending.is_in_the_log:
                    with contextlib.suppress(RuntimeError):
                        session.log = await as_root("log", user=user.name)
                return session

            async def end_session(self, user: Any) -> None:
                if user.spawner.active:
                    user.spawner.end(Ending.STOPPED)
                if user.spawner.ready:
                    await user.spawner.poll_and_notify()


        class HomePage(Page):
            @web.authenticated
            async def get(self) -> None:
                parts = seen_by(self.current_user.name, "accounts", "partitions", "jobs", "storage")
                session, seen = await asyncio.gather(self.session(), parts)
                self.finish(await self.render_template("home.html", session=session, **seen))


        class SessionPage(Page):
            """It stands for JupyterHub's pages of a server that is pending, has failed or does not run."""

            @web.authenticated
            async def get(self) -> None:
                user, session = self.current_user, await self.session()
                is_awaited = self.request.path != "/hub/session"
                if session.phase is Phase.NONE:
                    self.redirect("/hub/spawn")
                elif session.phase is Phase.RUNNING and is_awaited:
                    self.redirect(self.get_next_url(default=user.server_url("")))
                else:
                    self.finish(await self.render_template("session.html", session=session))

            @web.authenticated
            async def post(self) -> None:
                user = self.current_user
                wants_another = not user.spawner.ready
                if self.get_argument("plain", ""):
                    user.spawner.end(Ending.SHELL_FILES)
                await self.end_session(user)
                self.redirect("/hub/session" if wants_another else "/hub/home")


        class FormPage(SpawnHandler):
            @web.authenticated
            async def get(self, user_name: str | None = None, server_name: str = "") -> None:
                """JupyterHub would lead to a session whose job has just ended."""
                if self.current_user.spawner.ready:
                    await self.current_user.spawner.poll_and_notify()
                return await super().get(user_name, server_name)

            async def _render_form(self, for_user: Any, *_: Any, **given: Any) -> str:
                spawner = for_user.spawner
                if self.request.method == "POST" and spawner.ending and not spawner.refusal:
                    # It has ended before JupyterHub would lead to its page.
                    self.redirect("/hub/session")
                    raise web.Finish
                offer = await form.offer(for_user.name, spawner.user_options or {})
                error = spawner.refusal or (given.get("message") if not spawner.ending else "")
                return await self.render_template("spawn.html", error=error, session=session_of(spawner), **offer)

            @web.authenticated
            async def post(self, user_name: str | None = None, server_name: str = "") -> None:
                """A second click, or a second tab, leads to the session that there is."""
                if self.current_user.spawner.active:
                    return self.redirect(f"/hub/spawn-pending/{self.current_user.escaped_name}")
                return await super().post(user_name, server_name)


        class LogoutPage(LogoutHandler, Page):
            """It signs out at once, and then offers to end the session, which may still be computing."""

            signed_out: Any = None

            async def handle_logout(self) -> None:
                """JupyterHub only asks the browser to forget its cookie, so a copy would still work."""
                if self.current_user:
                    self.signed_out = self.current_user
                    sign_out(self.current_user)

            async def render_logout_page(self) -> None:
                user = self.signed_out
                if user is None or not user.spawner.active:
                    return await super().render_logout_page()
                proof = self.create_signed_value("session", f"{user.spawner.job} {user.name}").decode()
                return self.finish(await self.render_template("signed_out.html", session=session_of(user.spawner), proof=proof))

            def check_xsrf_cookie(self) -> None:
                """The proof does that work, since the cookies are gone."""

            async def post(self) -> None:
                proof = self.get_signed_cookie("session", self.get_body_argument("proof"), max_age_days=LAST_CHANCE_DAYS)
                if proof is None:
                    raise web.HTTPError(403, "This page is too old. Sign in again to end your session.")
                job, name = proof.decode().split(" ", 1)
                user = self.find_user(name)
                if user and user.spawner.job == job:
                    await self.end_session(user)
                self.finish(await self.render_template("signed_out.html"))


        HANDLERS = [
            ("/home", HomePage),
            ("/spawn", FormPage),
            ("/spawn/([^/]+)", FormPage),
            ("/session", SessionPage),
            ("/spawn-pending/[^/]+/?", SessionPage),
            ("/logout", LogoutPage),
        ]
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/people.py
      state: present
      content: |
        """Written by Muster. The pages of the cluster's own directory: joining it, one's own account, and the admins' list."""

        from __future__ import annotations

        import json
        from typing import Any

        from jupyterhub.handlers import BaseHandler
        from login_page import Refused
        from privileged import SETTINGS, as_root
        from sessions import sign_out_everywhere
        from tornado import web

        DIRECTORY = SETTINGS["directory"]
        MOST_SHOWN = 100


        async def ask(verb: str, **details: Any) -> Any:
            try:
                return json.loads(await as_root("directory", verb=verb, **details))
            except RuntimeError as error:
                raise Refused(str(error).removeprefix("muster: ")) from None


        class Page(BaseHandler):
            def fields(self, *names: str) -> dict[str, str]:
                return {name: self.get_body_argument(name, "") for name in names}

            async def show(self, template: str, **values: Any) -> None:
                self.set_status(400 if values.get("error") else 200)
                self.set_header("Cache-Control", "no-store")
                self.finish(await self.render_template(template, **values))


        class JoinPage(Page):
            async def get(self, **values: Any) -> None:
                key = self.get_argument("key", "")
                try:
                    if not key and DIRECTORY["signup"] != "approve":
                        raise Refused("You need an invitation to join this cluster.")
                    invitation = await ask("invitation", key=key) if key else {}
                except Refused as refused:
                    return await self.show("join.html", error=refused.words)
                return await self.show("join.html", key=key, invitation=invitation, **{"typed": {}} | values)

            async def post(self) -> None:
                typed = self.fields("key", "name", "full_name", "email", "password")
                try:
                    if typed["password"] != self.get_body_argument("again", ""):
                        raise Refused("The two passwords differ.")
                    joined = await ask("join", address=self.request.remote_ip, **typed)
                except Refused as refused:
                    return await self.get(typed=typed, error=refused.words)
                if user := "new_password" in joined and self.find_user(joined["new_password"]):
                    sign_out_everywhere(user)
                return await self.show("join.html", joined=joined)


        class AccountPage(Page):
            @web.authenticated
            async def get(self, **values: Any) -> None:
                try:
                    keys = "\n".join(await ask("keys", name=self.current_user.name))
                except Refused:
                    keys = None
                await self.show("account.html", **{"keys": keys} | values)

            @web.authenticated
            async def post(self) -> None:
                user, typed = self.current_user, self.fields("password", "keys")
                try:
                    if typed["password"] != self.get_body_argument("again", ""):
                        raise Refused("The two new passwords differ.")
                    try:
                        await as_root("password", user=user.name, password=self.get_body_argument("current"))
                    except RuntimeError:
                        raise Refused("Your current password is wrong.") from None
                    await ask("change", name=user.name, **typed)
                except Refused as refused:
                    return await self.get(keys=typed["keys"], error=refused.words)
                if not typed["password"]:
                    return await self.get(done="Your keys are saved. They work within a few seconds.")
                sign_out_everywhere(user)
                self._jupyterhub_user = None
                return await self.show("join.html", joined={"new_password": user.name})


        class PeoplePage(Page):
            def require_admin(self) -> None:
                if self.current_user.name not in DIRECTORY["admins"]:
                    raise web.HTTPError(403, "This page is for the users in directory_admins.")

            @web.authenticated
            async def get(self, **values: Any) -> None:
                self.require_admin()
                listed, search = await ask("list"), self.get_argument("search", "").casefold()
                found = [it for it in listed["users"] if search in "{name} {full_name} {email}".format(**it).casefold()]
                listed |= {"users": found[:MOST_SHOWN], "found": len(found), "search": search}
                await self.show("people.html", **listed, **values)

            @web.authenticated
            async def post(self) -> None:
                self.require_admin()
                verb, name = self.get_body_argument("verb"), self.get_body_argument("name", "")
                self.log.info("%s asks the directory to %r %r", self.current_user.name, verb, name)
                try:
                    await self.get(**await self._do(verb, name))
                except Refused as refused:
                    await self.get(error=refused.words)

            async def _do(self, verb: str, name: str) -> dict[str, str]:
                done = {
                    "approve": f"{name} can now sign in. Nothing has told them.",
                    "refuse": f"The request of {name} is deleted.",
                    "withdraw": "Those links no longer work.",
                    "lock": f"{name} is locked.",
                    "unlock": f"{name} can sign in again.",
                    "projects": f"The projects of {name} are saved. They count from the next login or session.",
                    "reset_codes": f"{name} sets up new codes at the next sign-in.",
                }
                if verb in ("invite", "password"):
                    purpose = {"invite": f"lets {name or 'one person'} join", "password": f"lets {name} set a new password"}
                    return {"link": await ask(verb, name=name), "purpose": purpose[verb]}
                if verb not in done:
                    raise web.HTTPError(400)
                if (verb, name) == ("lock", self.current_user.name):
                    raise Refused("You cannot lock yourself.")
                await ask(verb, name=name, projects=self.get_body_arguments("projects"))
                if user := verb == "lock" and self.find_user(name):
                    self.authenticator.sessions.revoke(user)
                return {"done": done[verb]}


        HANDLERS = [("/join", JoinPage), ("/account", AccountPage), ("/people", PeoplePage)] if DIRECTORY else []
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
    - path: /etc/jupyterhub/routing.py
      state: present
      content: |
        """Written by Muster. The hub's way to its proxy."""

        from __future__ import annotations

        import asyncio
        from typing import Any

        from jupyterhub.proxy import ConfigurableHTTPProxy


        class PatientProxy(ConfigurableHTTPProxy):
            async def add_route(self, routespec: str, target: str, data: dict[str, Any]) -> None:
                """After half a minute the hub would end the user's job, although the proxy is only busy or restarting."""
                while True:
                    try:
                        return await super().add_route(routespec, target, data)
                    except (TimeoutError, OSError) as error:
                        self.log.warning("The route %s is tried again: %s", routespec, error)
                        await asyncio.sleep(1)
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/second_factor.py
      state: present
      content: |
        """Written by Muster. The sign-ins that wait for a one-time code. The command `muster` checks it."""

        from __future__ import annotations

        import json
        import secrets
        import time
        from typing import Any, NamedTuple

        from login_page import NeedsCode, Refused
        from privileged import as_root

        # Enough to install an app.
        TICKET_SECONDS = 900


        class Waiting(NamedTuple):
            name: str
            stamp: str
            since: float


        class SecondFactor:
            def __init__(self) -> None:
                self.tickets: dict[str, Waiting] = {}

            async def challenge(self, name: str, stamp: str) -> NeedsCode:
                ticket = secrets.token_urlsafe()
                self.tickets = {old: it for old, it in self.tickets.items() if it.name != name}
                self.tickets[ticket] = Waiting(name, stamp, time.monotonic())
                return NeedsCode(ticket, await _ask("enrolment", name, ticket))

            async def check(self, ticket: str, code: str) -> Waiting:
                waiting = self.tickets.get(ticket)
                if waiting is None or time.monotonic() - waiting.since > TICKET_SECONDS:
                    raise Refused("That page is too old, and so is any key or recovery code that it showed. Sign in again.")
                verdict = await _ask("code", waiting.name, ticket, code=code)
                if verdict != "accepted":
                    raise NeedsCode(ticket, await _ask("enrolment", waiting.name, ticket), verdict["refused"])
                self.tickets.pop(ticket, None)
                return waiting


        async def _ask(question: str, name: str, ticket: str, **more: str) -> Any:
            try:
                return json.loads(await as_root("sign-in", question=question, user=name, attempt=ticket, **more))
            except RuntimeError:
                raise Refused("Your code cannot be checked just now. Try again later, or tell an admin.") from None
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/sessions.py
      state: present
      content: sha256:ae33395e6227edb1900c9302565fa95bb687012e7c4180cc450de7ac2bf4531e
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/signing_in.py
      state: present
      content: sha256:907437131adc1e3c45fc8ba6745c0d3899dbcea6cc0f60585548946e18011670
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/slurm.py
      state: present
      content: |
        """Written by Muster. The hub's questions to Slurm.

        With `PrivateData`, Slurm tells the hub's own account nothing, so they are asked as the user or as Slurm's account.
        """

        from __future__ import annotations

        import asyncio
        import json
        import secrets
        import time
        from collections.abc import Iterable
        from typing import Any, NamedTuple

        from privileged import as_root

        ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED")
        PAUSE_SECONDS = 0.25


        class Job(NamedTuple):
            """The fields have the names that squeue gives them."""

            jobid: str
            userid: str
            state: str
            batchhost: str
            reason: str
            comment: str
            starttime: str
            endtime: str

            @property
            def is_alive(self) -> bool:
                return self.state in ALIVE

            @property
            def port(self) -> int | None:
                return int(self.comment) if self.state == "RUNNING" and self.comment.isdecimal() else None


        async def rows(program: str, columns: Iterable[str], *options: str) -> list[list[str]]:
            """Of squeue or sinfo. Users' text may hold any separator that is known beforehand."""
            separator, names = f"|{secrets.token_hex(8)}|", list(columns)
            wanted = "--Format=" + ",".join(f"{name}:0{separator}" for name in names)
            printed = await as_root("list", program=program, options=["--all", "--noheader", wanted, *options])
            fields = [field.strip() for field in printed.split(separator)[:-1]]
            return [fields[start : start + len(names)] for start in range(0, len(fields), len(names))]


        async def seen_by(user: str, *parts: str) -> dict[str, Any]:
            """The answers of `muster portal`. A part is `None` when Slurm does not answer."""
            try:
                return json.loads(await as_root("show", user=user, parts=parts))
            except RuntimeError:
                return dict.fromkeys(parts)


        class Queue:
            """A class that starts at once shares each call of squeue, and the calls keep a pause between them."""

            def __init__(self) -> None:
                self.asked: set[str] = set()
                self.next_answer: asyncio.Task[dict[str, Job]] | None = None
                self.earliest_call = 0.0

            async def job(self, number: str) -> Job | None:
                """`None` once Slurm has forgotten it."""
                self.asked.add(number)
                self.next_answer = self.next_answer or asyncio.create_task(self._ask())
                return (await asyncio.shield(self.next_answer)).get(number)

            async def _ask(self) -> dict[str, Job]:
                await asyncio.sleep(self.earliest_call - time.monotonic())
                numbers, self.asked, self.next_answer = self.asked, set(), None
                self.earliest_call = time.monotonic() + PAUSE_SECONDS
                try:
                    listed = await rows("squeue", Job._fields, "--states=all", f"--jobs={','.join(numbers)}")
                except RuntimeError as error:
                    if "Invalid job id" not in str(error):
                        raise
                    listed = []
                return {row[0]: Job(*row) for row in listed}


        QUEUE = Queue()
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/spawning.py
      state: present
      content: sha256:1f8692316030ccdb52a3df8b8cb86b43390eef7e15de80dea7ff561e913674b6
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/sso.py
      state: present
      content: |
        """Written by Muster. Signing in at the site's OpenID Connect provider. It is loaded only with portal_oidc."""

        from __future__ import annotations

        import asyncio
        import hmac
        import json
        import ssl
        from collections.abc import Callable
        from typing import Any

        from authlib.common.errors import AuthlibBaseError
        from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
        from authlib.integrations.requests_client import OAuth2Session
        from joserfc.errors import JoseError
        from login_page import LoginPage, Refused, Vouched
        from privileged import SETTINGS, as_root
        from requests import RequestException

        OIDC = SETTINGS["oidc"]
        # With this prefix, no user's subdomain can set it.
        COOKIE, COOKIE_DAYS = "__Host-muster-sso", 15 / 1440


        class Provider(OAuth2Mixin, OpenIDMixin, BaseApp):
            client_cls = OAuth2Session

            def claims(self, code: str, begun: dict[str, str]) -> dict[str, Any]:
                """Some providers put only the subject into the token."""
                token = self.fetch_access_token(begun["redirect_uri"], code=code, code_verifier=begun["code_verifier"])
                token["userinfo"] = claims = self.parse_id_token(token, begun["nonce"])
                if claims is None:
                    raise AuthlibBaseError("no_id_token")
                return claims if OIDC["admission"]["claim"] in claims else self.userinfo(token=token) | claims


        PROVIDER = Provider(
            FrameworkIntegration("sso"),
            client_id=OIDC["client_id"],
            client_secret=OIDC["client_secret"],
            server_metadata_url=OIDC["issuer"].rstrip("/") + "/.well-known/openid-configuration",
            client_kwargs={
                "scope": OIDC["scope"],
                "code_challenge_method": "S256",
                "default_timeout": 15,
                # The node's own authorities, which include the site's.
                "verify": ssl.get_default_verify_paths().cafile,
            },
        )


        class Page(LoginPage):
            async def ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
                try:
                    return await asyncio.to_thread(call, *arguments)
                except (RequestException, AuthlibBaseError, JoseError) as error:
                    self.log.error("portal_oidc: %s", error)
                    raise Refused(f"Signing in with {OIDC['label']} does not work just now. The hub's log says why.") from None


        class Begin(Page):
            async def get(self) -> None:
                await self.show_refusals(self._lead_to_the_provider())

            async def _lead_to_the_provider(self) -> None:
                # The provider knows one address of the portal, and the cookie must be for that.
                if self.request.host != SETTINGS["url"].removeprefix("https://"):
                    return self.redirect(SETTINGS["url"] + self.request.uri)
                back = f"{SETTINGS['url']}/hub/sso/callback"
                begun = await self.ask(PROVIDER.create_authorization_url, back)
                url = begun.pop("url")
                begun |= {"redirect_uri": back, "next": self.get_argument("next", "")}
                options = {"httponly": True, "secure": True, "samesite": "Lax", "expires_days": None}
                self.set_signed_cookie(COOKIE, json.dumps(begun), **options)
                return self.redirect(url)


        class Callback(Page):
            async def get(self) -> None:
                await self.show_refusals(self._take_the_answer())

            async def _take_the_answer(self) -> None:
                begun = json.loads(self.get_signed_cookie(COOKIE, max_age_days=COOKIE_DAYS) or "null")
                self.clear_cookie(COOKIE, secure=True)
                if not begun or not hmac.compare_digest(begun["state"].encode(), self.get_argument("state", "").encode()):
                    raise Refused("That sign-in is too old, or began in another browser. Try again.")
                if error := self.get_argument("error", ""):
                    raise Refused(f"You were not signed in with {OIDC['label']} ({error}).")
                claims = await self.ask(PROVIDER.claims, self.get_argument("code"), begun)
                try:
                    name = json.loads(await as_root("sign-in", question="identity", admission=OIDC["admission"], claims=claims))
                except RuntimeError as error:
                    raise Refused(str(error).removeprefix("muster: ")) from None
                # The provider's code must not be passed on to the next page.
                self.request.query, self.request.arguments = "", {"next": [begun["next"].encode()]}
                await self.sign_in(Vouched(user=name))


        HANDLERS = [("/sso", Begin), ("/sso/callback", Callback)]
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/states.py
      state: present
      content: |
        """Written by Muster. What a user is told about a session: why it is refused, why it waits, and why it has ended."""

        from __future__ import annotations

        import re
        from enum import Enum

        from slurm import Job

        # Slurm names a limit alike when it refuses a job and when it holds one back. The first pattern that fits counts.
        LIMITS = {
            r"Grp\w*Minutes": "time than is left of your account's budget",
            r"Wall|PartitionTimeLimit|time limit is invalid|MinutesPerJob": "hours than you may use",
            r"Submit|Jobs(PerUser|PerAccount)?Limit": "jobs than you may have",
            r"(Max|Grp)GRES": "GPUs than you may use",
            r"(Max|Grp)Mem": "memory than you may use",
            r"(Max|Grp)(Cpu|CPU)": "cores than you may use",
            r"(Max|Grp)Node": "nodes than you may use",
            r"Memory specification": "memory than a node of this partition has",
            r"CPU count|More processors": "cores than a node of this partition has",
            r"generic resource|node configuration|PartitionConfig": "than any node of this partition has",
        }
        WAITS = {
            r"^Resources": "The cluster is full. Yours is the next job to start, when another ends.",
            r"^Priority": "The cluster is full, and other jobs are ahead of yours.",
            r"^Partition(Down|Inactive)": "An admin has closed this partition for now.",
            r"Reserv": "The nodes that could run it are reserved. With fewer hours it may fit.",
            r"ReqNodeNotAvail|Nodes.required": "The nodes that could run it are out of service, or reserved.",
            r"[Hh]eld": "The job is held, and will not start until it is released.",
            r"^None": "Slurm is looking for a place.",
        }


        def _first(table: dict[str, str], text: str) -> str | None:
            return next((words for pattern, words in table.items() if re.search(pattern, text)), None)


        def refusal(complaint: str) -> str:
            """From what sbatch printed. A budget and a site's job_submit.lua have words of their own."""
            if limit := _first(LIMITS, complaint):
                return f"That is more {limit}. Ask for less."
            if "Unable to contact" in complaint:
                return "Slurm does not answer just now. Try again in a minute."
            if "Invalid account" in complaint:
                return "You have no Slurm account that may use this partition. Choose another, or ask an admin."
            lines = [line.removeprefix("sbatch: error: ") for line in complaint.splitlines()]
            return " ".join(lines[:-1]) or f"Slurm refuses this session: {' '.join(lines)}"


        def waiting(job: Job) -> str:
            if limit := _first(LIMITS, job.reason):
                alone = re.search(r"PerJob|PerNode|^Partition", job.reason)
                if alone:
                    return f"It asks for more {limit}, so it will not start. Cancel it, and ask for less."
                return f"With the jobs that run already, it needs more {limit}. It starts when one of them ends."
            return _first(WAITS, job.reason) or f"Slurm gives the reason {job.reason}."


        def starting(job: Job) -> str:
            if job.state == "CONFIGURING":
                return "A node is being switched on for you, which can take a few minutes."
            if job.state == "SUSPENDED":
                return "Slurm has paused the job."
            if job.comment == "shell-files":
                return f"Your shell files, such as .bash_profile, are being read on {job.batchhost}."
            return f"It is loading on {job.batchhost}."


        class Ending(Enum):
            """The hub stores the name."""

            STOPPED = "You ended it. Its cores are free again, and your files are kept."
            LEFT = "You closed it. Its cores are free again, and your files are kept."
            TIME_IS_UP = "Its time was up. What you had saved is kept. Ask for more hours if you need them."
            OUT_OF_MEMORY = "It used more memory than you had asked for. Ask for more."
            CANCELLED = "Its job was cancelled with scancel, by an admin or by you."
            PREEMPTED = "A more urgent job needed its node."
            NODE_FAILED = "Its node failed. That is no fault of yours."
            WAITED_TOO_LONG = "It found no place within an hour. Ask for less, or try later."
            SHELL_FILES = "One of your shell files, such as .bash_profile, ended it. Start without them, and mend that file."
            HOME_IS_FULL = "Your home is full, so a desktop cannot start. Open a terminal, and delete some files."
            DESKTOP_FAILED = "The desktop stopped with an error."
            JUPYTER_FAILED = "Jupyter stopped with an error."
            ACCOUNT_CHANGED = "Your password or account changed."
            UNKNOWN = "Its job is over, and Slurm no longer knows why."

            @property
            def is_in_the_log(self) -> bool:
                """The user's own files may be the cause."""
                return self in (Ending.SHELL_FILES, Ending.DESKTOP_FAILED, Ending.JUPYTER_FAILED)

            @classmethod
            def of(cls, job: Job | None) -> Ending:
                if job is None:
                    return cls.UNKNOWN
                by_state = {
                    "TIMEOUT": cls.TIME_IS_UP,
                    "OUT_OF_MEMORY": cls.OUT_OF_MEMORY,
                    "CANCELLED": cls.CANCELLED,
                    "PREEMPTED": cls.PREEMPTED,
                    "NODE_FAIL": cls.NODE_FAILED,
                    "BOOT_FAIL": cls.NODE_FAILED,
                }
                by_comment = {
                    "shell-files": cls.SHELL_FILES,
                    "home-is-full": cls.HOME_IS_FULL,
                    "desktop-failed": cls.DESKTOP_FAILED,
                    "loading": cls.JUPYTER_FAILED,
                }
                if known := by_state.get(job.state) or by_comment.get(job.comment):
                    return known
                if not job.comment.isdecimal():
                    return cls.NODE_FAILED
                return cls.LEFT if job.state == "COMPLETED" else cls.JUPYTER_FAILED
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/503.html
      state: present
      content: |
        {% include "not_running.html" %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/account.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% block main %}
        <main class="container" style="max-width: 44rem">
          <h1 class="mb-3">My account</h1>
          {{ parts.outcome() }}
          {% if keys is none %}
          <p>Your account was not made in this portal, so an admin changes its password and keys.</p>
          {% else %}
          <form method="post" action="{{ base_url }}account">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <label class="form-label" for="keys">Public ssh keys, one to a line</label>
            <textarea class="form-control font-monospace" id="keys" name="keys" rows="4" spellcheck="false" aria-describedby="keys-hint">{{ keys }}</textarea>
            <p class="form-text" id="keys-hint">Make one with <code>ssh-keygen</code>, and paste the file that ends in <code>.pub</code>. ssh takes no password.</p>
            {{ parts.field("password", "New password", "new-password", hint="Leave it empty to keep yours.", is_needed=false) }}
            {{ parts.field("again", "The new password again", "new-password", is_needed=false) }}
            {{ parts.field("current", "Your current password", "current-password") }}
            <button type="submit" class="btn btn-primary w-100">Save</button>
          </form>
          {% endif %}
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/cluster.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% block main %}
        <main class="container">
          <h1>The cluster now</h1>

          {% if alerts is defined %}
          <h2 id="alerts">Alerts</h2>
          {% if alerts is none %}{{ parts.silent("Alertmanager") }}{% elif not alerts %}<p>There is none.</p>{% endif %}
          {% for alert in alerts or [] %}
          {% set is_silenced = alert.status.silencedBy %}
          <form method="post" action="{{ base_url }}cluster" class="alert alert-{{ 'secondary' if is_silenced else 'danger' }} d-flex flex-wrap gap-2 align-items-center py-2 mb-2">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <span class="text me-auto">{{ alert.annotations.summary }} <small>(since {{ alert.startsAt[:16] | replace("T", " ") }} UTC{{ ", silenced" if is_silenced }})</small></span>
            <button class="btn btn-sm btn-outline-contrast" name="{{ 'unsilence' if is_silenced else 'silence' }}" value="{{ alert.fingerprint }}">
              {{- "End the silence" if is_silenced else "Silence for a day" }}</button>
          </form>
          {% endfor %}

          <h2>The last day</h2>
          {% if plots is none %}{{ parts.silent("Prometheus") }}{% endif %}
          <div class="row">
            {% for plot in plots or [] %}
            <figure class="col-md-4 mb-2">
              <figcaption>
                {{ plot.title }}:
                {% for line in plot.lines %}
                <span class="text-nowrap"><span aria-hidden="true" style="color: rgb({{ line.colour | join(',') }})">■</span>
                  {{ line.name }}{% if line.points %} {{ "%g" % (line.points[-1][1] | round(1)) }}{% endif %}</span>
                {% endfor %}
              </figcaption>
              <div role="img" aria-label="{{ plot.title }} over the last day">{{ plot.svg | safe }}</div>
            </figure>
            {% endfor %}
          </div>
          <p><a href="{{ base_url }}monitoring/prometheus/classic/graph">Ask Prometheus for more</a></p>
          {% endif %}

          <h2>Nodes</h2>
          {% if nodes is none %}{{ parts.silent("Slurm") }}{% else %}
          {% call parts.table("Nodes", ["State", "Count", "Nodes", "Reason"]) %}
          {% for it in nodes %}
          <tr>
            <th scope="row" class="{{ 'text-danger fw-bold' if it.is_faulty }}">{{ it.state }}</th>
            <td>{{ it.names | length }}</td>
            <td>{{ it.names[:50] | join(", ") }}{{ " and more" if it.names[50:] }}</td>
            <td class="text">{{ it.reason }}</td>
          </tr>
          {% endfor %}
          {% endcall %}
          {% endif %}

          {% if drift %}
          <h2 id="drift">Drift</h2>
          {% call parts.table("Drift", ["Node", "What differs from the last run"]) %}
          {% for node, words in drift.items() %}<tr><th scope="row">{{ node }}</th><td class="text">{{ words }}</td></tr>{% endfor %}
          {% endcall %}
          {% endif %}

          <h2>Queue</h2>
          {% if queue is none %}{{ parts.silent("Slurm") }}{% elif not queue["count"] %}<p>It is empty.</p>{% else %}
          {% call parts.table("Queue", ["Job", "User", "State", "Cores", "Time", "Nodes, or why it waits"]) %}
          {% for id, owner, name, state, cores, used, where in queue.first %}
          <tr><th scope="row" class="text">{{ id }} {{ name }}</th><td>{{ owner }}</td><td>{{ state | lower }}</td><td>{{ cores }}</td><td>{{ used }}</td><td>{{ where }}</td></tr>
          {% endfor %}
          {% endcall %}
          {% if queue["count"] > queue.first | length %}<p>These are the first {{ queue.first | length }} of {{ queue["count"] }} jobs.</p>{% endif %}
          {% endif %}

          <h2>Storage on control</h2>
          {% call parts.table("Storage", ["Folder", "Used", "Share"]) %}
          {% for folder, used, size in storage or [] %}
          <tr>
            <th scope="row">{{ folder }}</th>
            <td class="text-nowrap">{{ "%.1f of %.1f GB" % (used | int / 1024, size | int / 1024) }}</td>
            <td class="w-50"><progress max="{{ size }}" value="{{ used }}" aria-label="{{ folder }}"></progress></td>
          </tr>
          {% endfor %}
          {% endcall %}
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/code.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% block login_widget %}{% endblock %}
        {% block main %}
        <main class="container" style="max-width: 34rem">
          <h1 class="mb-3">{{ "Set up one-time codes" if enrolment else "Your one-time code" }}</h1>
          {% if error %}<p class="alert alert-danger" role="alert">{{ error }}</p>{% endif %}
          {% if enrolment %}
          <p>This cluster asks for a code from your phone at each sign-in.</p>
          <h2 class="mt-3">1. Scan this with an authenticator app</h2>
          <div id="qr" role="img" aria-label="QR code" style="width: 14rem">{{ enrolment.svg[enrolment.svg.index("<svg"):] | safe }}</div>
          <p class="mt-2">On the phone itself, <a href="{{ enrolment.uri }}">open it in the app</a>. Or give the app this key: <code id="key" class="text">{{ enrolment.secret }}</code></p>
          <h2 class="mt-3">2. Keep these recovery codes</h2>
          <p class="mb-2">Each works once, when you lack your phone. They are not shown again.</p>
          <pre id="recovery" class="bg-body-tertiary p-2 rounded" style="columns: 2">{{ enrolment.recovery_codes | join("\n") }}</pre>
          <h2 class="mt-3">3. Show that it works</h2>
          {% endif %}
          <form method="post" action="{{ base_url }}login{% if next %}?{{ {'next': next} | urlencode }}{% endif %}">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <input type="hidden" name="ticket" value="{{ ticket }}">
            <label class="form-label" for="code">The code that your app shows{{ ", or a recovery code" if not enrolment }}</label>
            <input class="form-control mb-3" id="code" name="code" autocomplete="one-time-code" autocapitalize="off" required {{ "autofocus" if not enrolment }}>
            <button type="submit" class="btn btn-primary w-100">Sign in</button>
          </form>
          {% if not enrolment %}<p class="mt-3 text-body-secondary">If you have neither, an admin can let you set up new codes.</p>{% endif %}
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/follow.js
      state: present
      content: |
        // Written by Muster. Keeps the card of a session up to date while it changes, also through a restart of the hub.
        (async () => {
          const card = document.getElementById("session");
          const page = ["RUNNING", "STOPPING"].includes(card.dataset.phase) ? "/hub/session" : `/hub/spawn-pending/${jhdata.user}`;
          for (let asked = 0; ; asked++) {
            await new Promise((wake) => setTimeout(wake, asked < 60 ? 400 : 2000));
            const reply = await fetch(page, { redirect: "manual" }).catch(() => null);
            if (reply?.type === "opaqueredirect") return location.replace(page + location.search);
            if (!reply?.ok) continue;
            const now = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("session");
            if (now.dataset.phase === "ENDED") return location.reload();
            // Only what has changed is replaced, so that a button keeps the keyboard's focus.
            [...now.children].forEach((part, place) => {
              if (part.textContent !== card.children[place].textContent) card.children[place].innerHTML = part.innerHTML;
            });
          }
        })();
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/home.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% macro size(bytes) %}{{ parts.figure(bytes / 2 ** 30) }}{% endmacro %}
        {% block main %}
        <main class="container">
          {{ parts.card(session) }}

          <h2>Free now</h2>
          {% if partitions is none %}{{ parts.silent("Slurm") }}{% else %}
          {% call parts.table("Free now", ["Partition", "Free cores", "Largest node"]) %}
          {% for it in partitions %}
          <tr>
            <th scope="row">{{ it.name }}</th>
            <td>{{ it.free_cores }} of {{ it.cores }}{% if it.sleeping_cores %}, and {{ it.sleeping_cores }} on demand{% endif %}</td>
            <td>{{ parts.figure(it.most.cores) }} cores, {{ parts.figure(it.most.memory) }} GB{% if it.most.gpus %}, {{ parts.figure(it.most.gpus) }} GPUs{% endif %}</td>
          </tr>
          {% endfor %}
          {% endcall %}
          {% endif %}

          <h2>My newest jobs</h2>
          {% if jobs is none %}{{ parts.silent("Slurm's database") }}
          {% elif not jobs %}<p class="text-body-secondary">You have had no job in the last two days.</p>
          {% else %}
          {% call parts.table("My newest jobs", ["Job", "State", "Time", "Cores used", "GB used"]) %}
          {% for job in jobs %}
          <tr>
            <th scope="row" class="text">{{ job.id }} {{ job.name }}</th>
            <td>{{ {"PENDING": "waiting", "TIMEOUT": "time was up"}.get(job.state, job.state | lower | replace("_", " ")) }}</td>
            <td class="text-nowrap">{% if job.seconds >= 60 %}{{ parts.duration(job.seconds) }}{% elif job.seconds %}{{ job.seconds | int }} s{% endif %}</td>
            <td>{% if job.seconds and job.cpu_seconds is not none %}{{ parts.figure(job.cpu_seconds / job.seconds) }}{% else %}–{% endif %} of {{ job.cores | int }}</td>
            <td>{% if job.memory_used %}{{ size(job.memory_used) }}{% else %}–{% endif %} of {{ size(job.memory) }}</td>
          </tr>
          {% endfor %}
          {% endcall %}
          {% endif %}

          <h2>My limits</h2>
          {% if accounts is none %}{{ parts.silent("Slurm's database") }}{% endif %}
          {% for it in accounts or [] %}
          <p>
            <strong>{{ it.name }}</strong>{{ " (your default)" if it.is_default and loop.length > 1 }}:
            {% for name, unit in {"cores": "cores", "memory": "GB", "gpus": "GPUs", "hours": "h"}.items() if it.most[name] is not none -%}
            {{ "a session may have " if loop.first }}{{ parts.figure(it.most[name]) }}&nbsp;{{ unit }}{{ "." if loop.last else "," }}
            {% else %}a session may be as large as a node.{% endfor %}
            {% if it.budget %}<label class="d-block">{{ it.budget.text }}.<progress max="100" value="{{ it.budget.percent }}"></progress></label>{% endif %}
          </p>
          {% endfor %}
          <ul class="list-unstyled">{% for line in storage or [] %}<li>{{ line }}</li>{% endfor %}</ul>
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/join.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% block main %}
        <main class="container" style="max-width: 34rem">
          {% if joined %}
          {% if joined.waiting %}
          <h1>Your request waits for an admin</h1>
          <p>Once it is approved, sign in as <strong>{{ joined.waiting }}</strong>. No mail will tell you.</p>
          {% else %}
          <h1>{{ "Your account is ready" if joined.admitted else "Your password is changed" }}</h1>
          <p>Your username is <strong>{{ joined.admitted or joined.new_password }}</strong>.
            {{ "Your browsers are signed out and your tokens are void. Your jobs go on." if joined.new_password }}</p>
          <a class="btn btn-primary" href="{{ base_url }}login?username={{ joined.admitted or joined.new_password }}">Sign in</a>
          {% endif %}
          {% else %}
          <h1 class="mb-3">{{ "A new password for " ~ invitation.name if invitation and invitation.has_account else "Join " ~ cluster_name }}</h1>
          {{ parts.outcome() }}
          {% if invitation is defined %}
          <form method="post" action="{{ base_url }}join">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <input type="hidden" name="key" value="{{ key }}">
            {% if not invitation.has_account %}
            {{ parts.field("name", "Username", "username", invitation.name or typed.name, hint="Letters from a to z, and digits. It cannot be changed later.", is_fixed=invitation.name) }}
            {{ parts.field("full_name", "Full name", "name", typed.full_name, hint="The cluster's other users see it.") }}
            {{ parts.field("email", "Mail address", "email", typed.email, hint="Only the admins see it.") }}
            {% endif %}
            {{ parts.field("password", "Password", "new-password", hint="At least 12 characters. A few words make a good one.") }}
            {{ parts.field("again", "The password again", "new-password") }}
            <button type="submit" class="btn btn-primary w-100">{{ "Save" if invitation.has_account else "Join" if key else "Ask to join" }}</button>
          </form>
          {% endif %}
          {% endif %}
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/login.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "templates/login.html" %}
        {% block username_input %}
        {% if directory and login_error and username %}<p class="text-body-secondary">An account that waits for approval, or is locked, cannot sign in either. An admin can also give you a link for a new password.</p>{% endif %}
        {% if sso_label %}
        <a id="sso" class="btn btn-primary w-100" href="{{ base_url }}sso{% if next %}?next={{ next }}{% endif %}">Sign in with {{ sso_label }}</a>
        <p class="text-body-secondary my-3">Or use a password of this cluster.</p>
        {% endif %}
        {{ super() }}
        {% endblock %}
        {% block login_terms %}
        {% if directory and directory.signup == "approve" %}<p class="mt-3 mb-0 text-center"><a href="{{ base_url }}join">Ask for an account</a></p>{% endif %}
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/not_running.html
      state: present
      content: |
        {#- Written by Muster. The hub and its proxy show it in place of a session that does not answer. -#}
        <!doctype html>
        <html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="0; url={{ base_url }}session"><title>{{ cluster_name }}</title>
        <a href="{{ base_url }}session">See what has become of your session.</a></html>
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/page.html
      state: present
      content: |
        {#- Written by Muster. Every page of the hub extends it. -#}
        {% extends "templates/page.html" %}
        {% block title %}{{ cluster_name }}{% endblock %}
        {% block stylesheet %}
        {{ super() }}
        <style>
          main { max-width: 60rem; padding-bottom: 3rem }
          main h1 { font-size: 1.6rem } main h2 { font-size: 1.25rem; margin-top: 2rem }
          main .table { font-variant-numeric: tabular-nums; margin-bottom: 0 }
          main th { font-weight: 500 }
          main .text { overflow-wrap: anywhere }
          main table .text { min-width: 6.5em }
          main .btn-outline-danger { --bs-btn-color: var(--bs-danger-text-emphasis) }
          main .btn-outline-secondary { --bs-btn-color: var(--bs-secondary-text-emphasis) }
          @media (max-width: 30rem) { main .table { font-size: 0.8rem } }
          main progress { width: 100%; min-width: 4rem; display: block }
          main svg { width: 100%; height: auto }
          main pre { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 16rem }
        </style>
        {% endblock %}
        {% block logo %}<a class="navbar-brand fw-semibold" href="{{ base_url }}home">{{ cluster_name }}</a>{% endblock %}
        {% block nav_bar_left_items %}
        <li class="nav-item"><a class="nav-link" href="{{ base_url }}home">Home</a></li>
        {% if user.name in admins %}<li class="nav-item"><a class="nav-link" href="{{ base_url }}cluster">Cluster</a></li>{% endif %}
        {% if directory and user.name in directory.admins %}<li class="nav-item"><a class="nav-link" href="{{ base_url }}people">People</a></li>{% endif %}
        {% if directory %}<li class="nav-item"><a class="nav-link" href="{{ base_url }}account">Account</a></li>{% endif %}
        {% if has_grafana %}<li class="nav-item"><a class="nav-link" href="{{ base_url }}monitoring/grafana/">Grafana</a></li>{% endif %}
        <li class="nav-item"><a class="nav-link" href="{{ base_url }}token">Token</a></li>
        {% endblock %}
        {% block script %}
        {{ super() }}
        <script>
          // A double click would send a form twice, and the second answer would be a refusal.
          let sent = -Infinity;
          addEventListener("submit", (event) => (event.timeStamp - sent < 3000 ? event.preventDefault() : (sent = event.timeStamp)));
        </script>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/parts.html
      state: present
      content: |
        {#- Written by Muster. What several pages show. -#}
        {% macro duration(seconds) -%}
          {%- set minutes = (seconds / 60) | round | int -%}
          {%- if minutes < 1 %}less than a minute
          {%- elif minutes < 60 %}{{ minutes }} min
          {%- elif minutes % 60 %}{{ minutes // 60 }} h {{ minutes % 60 }} min
          {%- else %}{{ minutes // 60 }} h{% endif -%}
        {%- endmacro %}

        {% macro figure(value) %}{{ "%g" % (value | round(2)) }}{% endmacro %}

        {% macro silent(who) %}<p class="text-body-secondary">{{ who }} does not answer just now.</p>{% endmacro %}

        {% macro outcome() %}
        {% if error %}<p class="alert alert-danger" role="alert">{{ error }}</p>{% elif done %}<p class="alert alert-success" role="status">{{ done }}</p>{% endif %}
        {% endmacro %}

        {% macro field(name, label, meaning, value="", hint="", is_needed=true, is_fixed=false) %}
        <div class="mb-3">
          <label class="form-label" for="{{ name }}">{{ label }}</label>
          <input class="form-control" id="{{ name }}" name="{{ name }}" value="{{ value }}" autocomplete="{{ meaning }}" aria-describedby="{{ name }}-hint"
            type="{{ 'password' if 'password' in meaning else 'text' }}" {{ "required" if is_needed }} {{ "readonly" if is_fixed }}>
          <div class="form-text" id="{{ name }}-hint">{{ hint }}</div>
        </div>
        {% endmacro %}

        {% macro table(label, columns) %}
        <div class="table-responsive" role="region" aria-label="{{ label }}" tabindex="0">
          <table class="table table-sm align-middle">
            <thead><tr>{% for column in columns %}<th scope="col" class="text-body-secondary">{{ column }}</th>{% endfor %}</tr></thead>
            <tbody>{{ caller() }}</tbody>
          </table>
        </div>
        {% endmacro %}

        {% macro start_again(session, label, changes, style) %}
        <form method="post" action="{{ base_url }}spawn">
          <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
          {% for name, value in dict(session.choices, **changes).items() %}<input type="hidden" name="{{ name }}" value="{{ value }}">{% endfor %}
          <button class="btn btn-{{ style }}">{{ label }}</button>
        </form>
        {% endmacro %}

        {% macro stop(label, plain="") %}
        <form method="post" action="{{ base_url }}session">
          <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
          <button class="btn btn-outline-danger" name="plain" value="{{ plain }}" {% if not plain %}id="stop"{% endif %}>{{ label }}</button>
        </form>
        {% endmacro %}

        {% macro card(session, may_be_ending=false) %}
        {% set phase = session.phase.name %}
        <section id="session" class="card card-body" aria-live="polite" data-phase="{{ phase }}">
          <h1>
            {% if phase in ["WAITING", "STARTING", "STOPPING"] %}<span class="spinner-border spinner-border-sm align-middle me-1" aria-hidden="true"></span>{% endif %}
            {{ session.title }}
          </h1>
          <p>
            {{ session.words }}
            {% if phase == "NONE" %}A session is a notebook, terminal or desktop that runs on the cluster, as a Slurm job of yours.{% endif %}
            {% if phase == "RUNNING" and session.seconds %}It has <strong>{{ duration(session.seconds) }}</strong> left.{% endif %}
            {% if phase == "WAITING" and session.seconds and 60 < session.seconds < 86400 %}Slurm expects it to start within {{ duration(session.seconds) }}.{% endif %}
            {% if session.job %}<span class="text-body-secondary">It is job {{ session.job }}.</span>{% endif %}
          </p>
          {% if session.log %}
          <p class="mb-1 text-body-secondary">The end of .portal.log in your home:</p>
          <pre class="bg-body-tertiary p-2 rounded" tabindex="0">{{ session.log }}</pre>
          {% endif %}
          <div class="d-flex flex-wrap gap-2">
            {% if phase == "RUNNING" %}
            <a class="btn btn-primary" href="{{ base_url }}spawn-pending/{{ user.escaped_name }}">Open it</a>
            {{ stop("End it") }}
            {% elif phase in ["WAITING", "STARTING"] %}
            {% if session.is_stuck_in_shell_files %}{{ stop("My shell files hang", plain="yes") }}{% endif %}
            {{ stop("Cancel") }}
            {% elif phase == "ENDED" %}
            {% if session.ending.name == "HOME_IS_FULL" %}{{ start_again(session, "Open a terminal", {"kind": "terminal"}, "primary") }}
            {% elif session.ending.is_in_the_log %}
            {{ start_again(session, "Start without my shell files", {"plain": "yes"}, "primary") }}
            {{ start_again(session, "Try again", {}, "outline-secondary") }}
            {% else %}{{ start_again(session, "Start it again", {}, "primary") }}{% endif %}
            <a class="btn btn-outline-secondary" href="{{ base_url }}spawn">Choose anew</a>
            {% elif phase == "NONE" %}
            <a class="btn btn-primary" href="{{ base_url }}spawn">Start a session</a>
            {% endif %}
          </div>
        </section>
        {% if phase in ["WAITING", "STARTING", "STOPPING"] or (phase == "RUNNING" and may_be_ending) %}<script>{% include "follow.js" %}</script>{% endif %}
        {% endmacro %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/people.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% macro button(verb, label, style="outline-secondary") %}<button class="btn btn-sm btn-{{ style }}" name="verb" value="{{ verb }}">{{ label }}</button>{% endmacro %}
        {% macro row(person) %}
        <form method="post" id="person-{{ person.name }}" class="d-flex flex-wrap gap-2 align-items-center border-bottom py-2">
          <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
          <input type="hidden" name="name" value="{{ person.name }}">
          <span class="text me-auto"><strong>{{ person.name }}</strong>{% if person.is_locked %} <span class="badge text-bg-danger">locked</span>{% endif %}
            <span class="d-block text-body-secondary"><bdi>{{ person.full_name }}</bdi>, <bdi>{{ person.email }}</bdi></span></span>
          {{ caller() }}
        </form>
        {% endmacro %}
        {% block main %}
        <main class="container">
          <h1 class="mb-3">People</h1>
          {{ parts.outcome() }}
          {% if link %}
          <p class="alert alert-success" role="status">This link {{ purpose }}. It works once, for a week. Send it yourself.<code id="link" class="text d-block user-select-all">{{ link }}</code></p>
          {% endif %}

          {% if directory.signup == "closed" %}<p>Nobody can join, since <code>directory_signup</code> is <code>closed</code>.</p>{% else %}
          <form method="post" class="d-flex gap-2">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <input class="form-control" id="invited" name="name" aria-label="Username of the invited person" placeholder="A username, or empty to let them choose" autocapitalize="off">
            <button class="btn btn-primary" name="verb" value="invite">Invite</button>
          </form>
          {% endif %}

          {% if links %}
          <h2>Links that are still open</h2>
          {% for name, count in links.items() %}
          <form method="post" class="d-flex gap-2 align-items-center border-bottom py-2">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <input type="hidden" name="name" value="{{ name }}">
            <span class="me-auto">{{ count }} for {{ name or "a username of the person's choice" }}</span>{{ button("withdraw", "Withdraw") }}
          </form>
          {% endfor %}
          {% endif %}

          {% if requests %}
          <h2>Asking to join</h2>
          <p class="text-body-secondary">They typed these names and addresses themselves, and nothing has checked them.</p>
          {% for person in requests %}{% call row(person) %}{{ button("approve", "Approve", "primary") }}{{ button("refuse", "Refuse") }}{% endcall %}{% endfor %}
          {% endif %}

          <h2>Accounts</h2>
          <form class="mb-2"><input class="form-control" type="search" name="search" value="{{ search }}" aria-label="Search" placeholder="Search"></form>
          {% for person in users %}
          {% call row(person) %}
          {% for project in projects %}
          <label class="form-check mb-0"><input class="form-check-input" type="checkbox" name="projects" value="{{ project }}" {{ "checked" if project in person.projects }}> {{ project }}</label>
          {% endfor %}
          {% if projects %}{{ button("projects", "Save projects") }}{% endif %}
          {% if person.is_locked %}{{ button("unlock", "Unlock") }}{% else %}
          {{ button("password", "New password") }}{% if has_mfa %}{{ button("reset_codes", "New codes") }}{% endif %}{{ button("lock", "Lock", "outline-danger") }}
          {% endif %}
          {% endcall %}
          {% else %}<p>There is none.</p>{% endfor %}
          {% if found > users | length %}<p class="mt-2">These are the first {{ users | length }} of {{ found }}. Search for the others.</p>{% endif %}
        </main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/session.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {#- A server that has just stopped leads here before its job has ended. -#}
        {% block main %}<main class="container">{{ parts.card(session, may_be_ending=true) }}</main>{% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/signed_out.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% block main %}
        <main class="container"><section class="card card-body">
          <h1>You are signed out</h1>
          {% if session %}
          <p>
            {{ session.title }}, and holds its cores
            {%- if session.phase.name == "RUNNING" and session.seconds %} for up to {{ parts.duration(session.seconds) }} more{% endif %}.
            End it if you are done, so that others can use them. Or leave it, and sign in later to go on.
          </p>
          <form method="post" action="{{ base_url }}logout" class="d-flex flex-wrap gap-2">
            <button class="btn btn-primary" name="proof" value="{{ proof }}" autofocus>End it</button>
            <a class="btn btn-outline-secondary" href="{{ login_url }}">Leave it running</a>
          </form>
          {% else %}
          <p class="mb-0">Your session has ended, and your files are kept.</p>
          {% endif %}
        </section></main>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/jupyterhub/templates/spawn.html
      state: present
      content: |
        {#- Written by Muster. -#}
        {% extends "page.html" %}
        {% import "parts.html" as parts with context %}
        {% macro number(name, label, placeholder="") %}
        <div class="col-6 col-sm">
          <label class="form-label" for="{{ name }}">{{ label }}</label>
          <input class="form-control" id="{{ name }}" name="{{ name }}" type="number" value="{{ chosen[name] }}" aria-describedby="{{ name }}-most"
            {% if name in ["cores", "gpus"] %}min="1"{% else %}min="0" step="any"{% endif %}
            {% if placeholder %}placeholder="{{ placeholder }}"{% else %}required{% endif %}>
          <div class="form-text" id="{{ name }}-most"></div>
        </div>
        {% endmacro %}
        {% block main %}
        <main class="container" style="max-width: 44rem">
          <h1 class="mb-3">Start a session</h1>
          {% if error %}<p class="alert alert-danger" role="alert">{{ error }}</p>
          {% elif session.ending and session.ending.name not in ["STOPPED", "LEFT"] %}
          <p class="alert alert-secondary">{{ session.title }}. {{ session.words }} {% if session.ending.is_in_the_log %}<a href="{{ base_url }}session">See its log.</a>{% endif %}</p>
          {% endif %}
          <form id="start" method="post" action="{{ base_url }}spawn">
            <input type="hidden" name="_xsrf" value="{{ xsrf_token }}">
            <fieldset class="mb-3">
              <legend class="form-label fs-6">Start with</legend>
              {% for kind in kinds %}
              <label class="form-check form-check-inline">
                <input class="form-check-input" type="radio" name="kind" value="{{ kind }}" {{ "checked" if kind == chosen.kind }}> {{ kinds[kind].label }}
              </label>
              {% endfor %}
            </fieldset>
            <div class="row g-3 mb-3">
              <div class="col-sm">
                <label class="form-label" for="partition">Partition</label>
                <select class="form-select" id="partition" name="partition">
                  {% for it in partitions %}
                  <option value="{{ it.name }}" data-most="{{ it.most | tojson | forceescape }}" {{ "selected" if it.name == chosen.partition }}>
                    {{- it.name }} ({{ it.free_cores }} of {{ it.cores }} cores free{% if it.sleeping_cores %}, {{ it.sleeping_cores }} on demand{% endif %})</option>
                  {% endfor %}
                </select>
              </div>
              <div class="col-sm" {{ "hidden" if accounts | length < 2 }}>
                <label class="form-label" for="account">Account</label>
                <select class="form-select" id="account" name="account">
                  {% for it in accounts %}
                  <option data-most="{{ it.most | tojson | forceescape }}" {{ "selected" if it.name == chosen.account }}>{{ it.name }}</option>
                  {% endfor %}
                </select>
              </div>
            </div>
            <div class="row g-3 mb-3">
              {{ number("cores", "Cores") }}
              {{ number("memory", "Memory (GB)", "the cores' share") }}
              {% if has_gpus %}{{ number("gpus", "GPUs", "none") }}{% endif %}
              {{ number("hours", "Hours") }}
            </div>
            <label class="form-check mb-3">
              <input class="form-check-input" type="checkbox" name="plain" value="yes" {{ "checked" if chosen.plain }}>
              Without my shell files and Jupyter settings
            </label>
            <p class="text-body-secondary">This starts a Slurm job under your name. It ends when the time is up; your files stay.</p>
            <button type="submit" class="btn btn-primary w-100">Start</button>
          </form>
        </main>
        <script>
          const start = document.getElementById("start");
          function showLimits() {
            const limits = [...start.querySelectorAll("option:checked")].map((option) => JSON.parse(option.dataset.most));
            for (const field of start.querySelectorAll("[type=number]")) {
              const most = Math.min(...limits.map((it) => it[field.name] ?? Infinity));
              const hint = document.getElementById(`${field.name}-most`);
              hint.textContent = most === Infinity ? "" : most ? `At most ${Math.floor(most * 100) / 100}` : "None here";
              hint.classList.toggle("text-danger", Number(field.value) > most);
            }
          }
          start.addEventListener("input", showLimits);
          showLimits();
        </script>
        {% endblock %}
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /usr/local/libexec/muster-portal
      state: present
      content: sha256:2de37b8cb95468319221c9208afbf34058a8fe2fddbc129d46bea725f54653ae
      owner: root
      mode: "0755"
      notify: restart
      holds_admin_keys: false
    - path: /etc/pam.d/muster-portal
      state: present
      content: |
        @include common-auth
        @include common-account
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/sudoers.d/muster-portal
      state: present
      content: |
        Defaults!/usr/local/libexec/muster-portal !syslog, !pam_session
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
        Environment=PYTHONPATH=/etc/jupyterhub PATH=/opt/muster/jupyter/bin:/usr/bin
        EnvironmentFile=-/etc/muster/proxy
        UMask=0077
        ExecStart=/opt/muster/jupyter/bin/jupyterhub --upgrade-db --config=/etc/jupyterhub/jupyterhub_config.py
        # It is ready when its proxy leads to it.
        ExecStartPost=/bin/bash -c 'until { printf "GET /hub/health HTTP/1.0\r\n\r\n" >&3; grep -q " 200 " <&3; } 3<>/dev/tcp/10.213.4.2/8000; do [ -e /proc/$MAINPID ] || exit; sleep 0.2; done 2>/dev/null'
        # The hub ends its proxy itself. It has saved all that it needs, so a busy one need not be waited for.
        KillMode=mixed
        TimeoutStopSec=20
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
- module: node_backup
  args:
    settings:
      cluster_name: hpc
      state_dir: /var/lib/state
      volumes:
        home: /home
        project: /project
      repository: s3:https://s3.example.org/hpc
      passphrase: made-up-backup-passphrase
      schedule: 02:00
      keep:
        last: 3
        daily: 7
        weekly: 4
        monthly: 6
      access_key: made-up-access-key
      secret_key: made-up-secret-key
    action: configure
- module: node_service
  args:
    name: backup
    optional: true
    on_retire:
    - rm
    - --force
    - /etc/muster/backup.json
    end_jobs: false
    files:
    - path: /etc/systemd/system/muster-backup.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Back up the cluster's state and its shared volumes
        After=network-online.target remote-fs.target mariadb.service
        [Service]
        ExecStart=/usr/local/bin/muster backup now
        SyslogIdentifier=muster-backup
        Nice=10
        IOSchedulingClass=best-effort
        IOSchedulingPriority=7
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-backup.timer
      state: present
      content: |
        # Written by Muster.
        [Timer]
        OnCalendar=02:00
        AccuracySec=1s
        Persistent=true
        [Install]
        WantedBy=timers.target
      owner: root
      notify: restart
      holds_admin_keys: false
    units:
    - name: muster-backup.timer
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
