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
    - crb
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
        made-up-private-key-of-login-0
      owner: root
      mode: "0600"
      notify: reload
      holds_admin_keys: false
    - path: /etc/ssh/muster_host_key-cert.pub
      state: present
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-login-0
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
        # Ansible reaches many nodes through this one at once.
        MaxStartups 100:30:200
        X11Forwarding yes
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
    name: sshd_exemptions
    optional: false
    end_jobs: false
    files:
    - path: /etc/ssh/sshd_config.d/11-muster-exemptions.conf
      state: present
      content: |
        # Written by Muster. Many users share each of the nodes' addresses.
        PerSourcePenaltyExemptList 10.213.16.2,10.213.16.5,10.213.16.3,10.213.16.4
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
    units:
    - name: sshd
      state: unchanged
      follows_files: true
- module: node_service
  args:
    name: quotas
    optional: true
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
      content: "{\"node\":\"login-0\",\"own_disks\":[\"/\"],\"memory_mib\":2048,\"gpus\":0,\"checks\":[]}"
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
      content: "{\"host\":\"login-0\",\"mode\":\"report\",\"link\":{\"munge\":\"10.213.16.2:6833\"}}"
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
    lines:
    - path: /etc/pam.d/sshd
      line: >-
        account required pam_listfile.so quiet item=user sense=allow onerr=succeed
        file=/run/muster-catching-up
      first: true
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
    - slurm-sackd-ohpc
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
        node=login-0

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
      state: present
      content: |
        # Written by Muster. It is tried until the controller is there.
        [Unit]
        After=munge.service
        StartLimitIntervalSec=0
        [Service]
        ExecStart=
        ExecStart=/usr/sbin/sackd --systemd --conf-server 10.213.16.2 $SACKD_OPTIONS
        Restart=on-failure
        RestartSec=3
      owner: root
      notify: restart
      holds_admin_keys: false
    - path: /etc/slurm/slurm.conf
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
      state: started
      follows_files: true
