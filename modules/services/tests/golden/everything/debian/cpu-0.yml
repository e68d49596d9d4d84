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
    labelled_like:
      /etc/ssh/muster_host_key: /etc/ssh/ssh_host_ed25519_key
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
        made-up-private-key-of-cpu-0
      owner: root
      mode: "0600"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/muster_host_key-cert.pub
      state: present
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-cpu-0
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
        account required pam_slurm_adopt.so service=sshd-jobs nodename=cpu-0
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
        UsePAM yes
        PAMServiceName sshd-jobs
        AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys
        AuthorizedKeysCommandUser nobody
        # Everybody comes through a login node, so one user's failures would shut out all others and the deploy host.
        PerSourcePenalties no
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
        server 10.213.4.2 iburst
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
- module: nfs_exports
  args:
    end_jobs: false
- module: node_shares
  args:
    own:
    - path: /home
      source: 10.213.4.2:/exports/home
      type: nfs
      options:
      - hard
      - nodev
      - nosuid
      - _netdev
    - path: /project
      source: 10.213.4.2:/exports/project
      type: nfs
      options:
      - hard
      - nodev
      - nosuid
      - _netdev
    - path: /scratch
      source: 10.213.4.2:/exports/scratch
      type: nfs
      options:
      - hard
      - nodev
      - nosuid
      - _netdev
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
    is_server: false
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
    name: logs
    packages:
    - rsyslog
    optional: true
    end_jobs: false
    files:
    - path: /etc/rsyslog.d/10-muster.conf
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        module(load="imfile")
        input(type="imfile" File="/var/log/slurm/slurmd.log" Tag="slurmd:")
        # Only the journal knows who wrote a line. It has a rate limit of its own, for each service.
        module(load="imjournal" StateFile="muster-journal" Ratelimit.Interval="0")
        template(name="ToControl" type="string"
          string="<%pri%>1 %timestamp:::date-rfc3339% %hostname% - - made-up-logs-password - %syslogtag%%msg:::sp-if-no-1st-sp%%msg%")
        # A user's line may claim to be any program's, so only those of the kernel, the system's accounts and the admin's are sent.
        if $inputname == "imfile" or ($inputname == "imjournal" and ($!_TRANSPORT == "kernel" or re_match($!_UID, "^([0-9]{1,3}|59000)\$"))) then {
          # The queue holds them while control is away, and drops them rather than hold the node up.
          action(type="omfwd" target="10.213.4.2" port="601" protocol="tcp"
            template="ToControl" TCP_Framing="octet-counted"
            action.resumeRetryCount="-1" action.resumeInterval="5" queue.type="LinkedList" queue.size="50000" queue.timeoutEnqueue="0")
        }
        # The node's own files get these lines from the journal's socket.
        if $inputname == "imjournal" then stop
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
      state: absent
      notify: restart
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
    cluster_directory: ldap://10.213.4.2:389
    packages:
    - sssd-ldap
    - libnss-sss
    - libpam-sss
    mode: "0640"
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
    manage_homes: false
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
      content: "{\"node\":\"cpu-0\",\"own_disks\":[\"/\"],\"memory_mib\":1960,\"gpus\":0,\"checks\":[{\"name\":\"licences\",\"command\":\"nc -z licences 27000\",\"timeout\":10}]}"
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
      content: "{\"host\":\"cpu-0\",\"mode\":\"mend\",\"link\":{\"munge\":\"10.213.4.2:6833\"}}"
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
    - path: /etc/tmpfiles.d/muster.conf
      state: present
      content: |
        # Written by Muster.
        f! /run/muster-catching-up 0644 root root - root\nmuster\n
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/muster-catch-up.service
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Description=Catch up on the runs that this node has missed
        After=munge.service
        StartLimitIntervalSec=0
        [Service]
        ExecStart=/usr/local/bin/muster drift catch-up
        SyslogIdentifier=muster-drift
        Restart=on-failure
        RestartSec=5
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/systemd/system/multi-user.target.d/muster.conf
      state: present
      content: |
        # Written by Muster.
        [Unit]
        Wants=muster-catch-up.service
      owner: root
      notify: nothing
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
- module: node_service
  args:
    name: software
    packages:
    - lmod
    - clustershell
    - xauth
    - git
    - tmux
    - apptainer
    optional: true
    end_jobs: false
    files:
    - path: /etc/profile.d/muster-modules.sh
      state: present
      content: |
        # Written by Muster; change it through the inventory. A job keeps the modules of the shell that submitted it.
        if [ -z "${MUSTER_MODULES_LOADED:-}" ] && [ "$(id -u)" != 0 ] && command -v module >/dev/null; then
          export MUSTER_MODULES_LOADED=1
          module use /apps/modules
          module use '/apps/more modules'
          module try-load gcc/14
        fi
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/clustershell/groups
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        all: burst-0,control-0,cpu-0,gpu-0,login-0
        burst: burst-0
        compute: burst-0,cpu-0,gpu-0
        cpu: cpu-0
        gpu: gpu-0
        login: login-0
      owner: root
      notify: restart
      holds_admin_keys: false
- module: node_service
  args:
    name: cvmfs
    packages:
    - cvmfs
    - cvmfs-config-default
    - autofs
    optional: true
    end_jobs: false
    files:
    - path: /etc/cvmfs/default.local
      state: present
      content: |
        # Written by Muster; change it through the inventory.
        CVMFS_REPOSITORIES=software.eessi.io
        CVMFS_STRICT_MOUNT=no
        CVMFS_HTTP_PROXY="http://10.213.4.2:3128;DIRECT"
        CVMFS_QUOTA_LIMIT=8192
      owner: root
      notify: nothing
      holds_admin_keys: false
    - path: /etc/auto.master.d/cvmfs.autofs
      state: present
      content: |
        /cvmfs /etc/auto.cvmfs
      owner: root
      notify: reload
      holds_admin_keys: false
    - path: /etc/profile.d/muster-cvmfs.sh
      state: present
      content: |
        # Written by Muster; change it through the inventory. An admin's login never waits for the network.
        if [ -n "${BASH_VERSION:-}" ] && [ "$(id -u)" != 0 ] && [ "$(id -un)" != muster ]; then
          start=/cvmfs/software.eessi.io/versions/2025.06/init/bash
          [ ! -r "$start" ] || . "$start" >/dev/null
          unset start
        fi
      owner: root
      notify: nothing
      holds_admin_keys: false
    units:
    - name: autofs
      state: started
      follows_files: true
- module: node_service
  args:
    name: rdma
    optional: true
    asks_first: true
    end_jobs: false
    files:
    - path: /etc/security/limits.d/muster-rdma.conf
      state: present
      content: |
        # Written by Muster. RDMA locks the memory that it sends.
        * - memlock unlimited
      owner: root
      notify: nothing
      holds_admin_keys: false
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
    - slurm-client
    - logrotate
    - libpmix2t64
    - slurmd
    - libpam-slurm-adopt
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
        ExecStart=/usr/sbin/slurmd --systemd -N cpu-0 --conf-server 10.213.4.2 $SLURMD_OPTIONS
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
        printf '%s\n' ClusterName=hpc SlurmUser=slurm 'SlurmctldHost=control(10.213.4.2)' >$SLURM_CONF
        node=cpu-0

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
    - path: /etc/slurm/slurm.conf
      state: absent
      notify: restart
    units:
    - name: logrotate.timer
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
        ExecStart=/usr/bin/prometheus-node-exporter --web.listen-address=10.213.4.4:9100 \
          --collector.systemd --collector.systemd.unit-include=slurmd.service \
          --collector.filesystem.mount-points-exclude=^/(dev|proc|run|sys|var/spool/jobs/.+|var/lib/cloud/seed)($$|/) \
          --collector.textfile.directory=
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
    name: portal_jupyter
    packages:
    - python3-venv
    - tigervnc-standalone-server
    - dbus-x11
    - xfce4-session
    - xfwm4
    - xfce4-panel
    - xfdesktop4
    - xfce4-settings
    - xfce4-terminal
    - thunar
    - adwaita-icon-theme
    - librsvg2-common
    - fonts-dejavu-core
    optional: false
    python:
      path: /opt/muster/jupyter
      interpreter: /usr/bin/python3
      requirements:
      - jupyter-remote-desktop-proxy>=3.0.1,<4
      - jupyterhub~=5.3
      - notebook~=7.4
      - numpy>=2
      - pandas
      - py-rattler~=0.30.0
      user_packages: true
    conda:
      path: /opt/muster/vscode
      python: /opt/muster/jupyter/bin/python
      channel: conda-forge
      packages:
      - code-server>=4.100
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
- module: slurm_programs
  args:
    name: cpu-0
    config:
      MaxArraySize: 10000
      Prolog: /etc/slurm/prolog.sh
      SchedulerParameters:
      - bf_continue
      - sched_interval=30
    plugstack: |
      optional /usr/local/lib/spank.so
    control: false
    login: false
    compute: true
    has_hooks: false
