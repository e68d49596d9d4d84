---
- module: site_network
  args:
    ca_certificates:
    - |
      -----BEGIN CERTIFICATE-----
      made-up-site-authority
      -----END CERTIFICATE-----
    no_proxy: mirror.example.org,10.0.0.0/8,.hpc.example.org
    only_these: true
    proxy: http://proxy.example.org:3128
    python_index: https://mirror.example.org/python/simple
    repositories: ['deb https://mirror.example.org/debian trixie main']
    resolvers: ['192.0.2.53']
    search_domains: [example.org]
- module: node_system
  args:
    auth_profile: sssd
    booleans: [use_nfs_home_dirs]
    labelled_like: {}
    open: []
    packages: [epel-release, dnf-plugins-core, policycoreutils-python-utils, python3.11, tar, cronie]
    permissive: [sshd_t]
    repositories: [crb]
    streams: []
    trusted: 10.213.7.254,10.213.4.2,10.213.4.4,10.213.4.5,10.213.4.3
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
        made-up-private-key-of-cpu-0
      mode: '0600'
      notify: reload
    - path: /etc/ssh/muster_host_key-cert.pub
      content: |
        ssh-ed25519-cert-v01@openssh.com made-up-certificate-of-cpu-0
      notify: reload
    - path: /etc/ssh/muster_known_hosts
      content: |
        @cert-authority * ssh-ed25519 made-up-authority
      notify: nothing
    - path: /etc/ssh/ssh_config.d/90-muster.conf
      content: |
        GlobalKnownHostsFile /etc/ssh/ssh_known_hosts /etc/ssh/muster_known_hosts
      notify: nothing
    - path: /etc/pam.d/sshd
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
        account sufficient pam_succeed_if.so quiet user ingroup [operators]
        account required pam_slurm_adopt.so service=sshd nodename=cpu-0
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
        AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys
        AuthorizedKeysCommandUser nobody
      validate: [sshd, -t, -h, /etc/ssh/ssh_host_ed25519_key, -f, '%s']
      notify: reload
    name: sshd
    units:
    - name: sshd
- module: etc_hosts
  args:
    extra: |
      192.0.2.7 licences
    hosts: '[{"address":"10.213.7.254","names":["burst-0.hpc.example.org","burst-0"]},{"address":"10.213.4.2","names":["control-0.hpc.example.org","control-0"]},{"address":"10.213.4.4","names":["cpu-0.hpc.example.org","cpu-0"]},{"address":"10.213.4.5","names":["gpu-0.hpc.example.org","gpu-0"]},{"address":"10.213.4.3","names":["login-0.hpc.example.org","login-0"]}]'
- module: node_service
  args:
    files:
    - path: /etc/chrony.conf
      content: |
        # Written by Muster; change it through the inventory.
        server 10.213.4.2 iburst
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
      source: 10.213.4.2:/exports/home
      volume_id: null
      type: nfs
      options: [hard, nodev, nosuid, _netdev]
    - path: /project
      source: 10.213.4.2:/exports/project
      volume_id: null
      type: nfs
      options: [hard, nodev, nosuid, _netdev]
    - path: /scratch
      source: 10.213.4.2:/exports/scratch
      volume_id: null
      type: nfs
      options: [hard, nodev, nosuid, _netdev]
    packages:
      nfs: [nfs-utils]
      ceph: [ceph-common]
      lustre: []
    runs_jobs: true
    shares:
    - options: [ro]
      path: /apps
      source: files.example.org:/apps
    - key: made-up-ceph-key
      path: /data
      source: 192.0.2.20:6789:/data
      type: cephfs
      user: hpc
- module: node_service
  args:
    directories: []
    files:
    - path: /etc/rsyslog.d/10-muster.conf
      content: |
        # Written by Muster; change it through the inventory.
        module(load="imfile")
        input(type="imfile" File="/var/log/slurm/slurmd.log" Tag="slurmd:")
        template(name="ToControl" type="string"
          string="<%pri%>1 %timestamp:::date-rfc3339% %hostname% - - made-up-logs-password - %syslogtag%%msg:::sp-if-no-1st-sp%%msg%")
        # A user's line may claim to be any program's, so only those of the kernel, the system's accounts and the admin's are sent.
        if $inputname == "imfile" or ($inputname == "imjournal" and ($!_TRANSPORT == "kernel" or re_match($!_UID, "^([0-9]{1,3}|59000)\$"))) then {
          # The queue holds them while control is away, and drops them rather than hold the node up.
          action(type="omfwd" target="10.213.4.2" port="601" protocol="tcp"
            template="ToControl" TCP_Framing="octet-counted"
            action.resumeRetryCount="-1" action.resumeInterval="5" queue.type="LinkedList" queue.size="50000" queue.timeoutEnqueue="0")
        }
      mode: '0600'
      validate: [sh, -c, sed "1i global(workDirectory=\"/run\")" "$0" | rsyslogd -N1 -f /dev/stdin, '%s']
    - path: /usr/local/libexec/muster-rotate-log
      content: |
        #!/bin/sh
        mv /var/lib/state/logs/nodes.log /var/lib/state/logs/nodes.log.1
      mode: '0755'
      state: absent
    name: logs
    optional: true
    packages: [rsyslog]
    units:
    - name: rsyslog
- module: sssd
  args:
    domains:
    - access_filter: (memberOf=cn=hpc,ou=groups,dc=example,dc=org)
      bind_dn: cn=reader,dc=example,dc=org
      bind_password: made-up-bind-password
      name: campus
      search_base: dc=example,dc=org
      uris: ['ldaps://ldap.example.org']
    mode: '0600'
    packages: [sssd-ldap, sssd-client]
    shell: ''
- module: basic_users
  args:
    default_shell: ''
    exclusive: true
    generate_ssh_key: false
    groups:
    - gid: 3000
      name: chemistry
      project: true
    - gid: 3001
      name: operators
    guests:
    - name: guest001
      uid: 58001
      password: $6$made-up$hash-of-guest001
      admission: '0000000000000001'
    - name: guest002
      uid: 58002
      password: $6$made-up$hash-of-guest002
      admission: '0000000000000002'
    homes_path: /home
    manage_homes: false
    override_directory: true
    server_shares: [/home, /project, /scratch, /apps, /data]
    shares: [/home, /project, /scratch, /apps, /data]
    uid_min: 2000
    user_defaults:
      ssh_key_type: ecdsa
    users:
    - groups: [chemistry]
      name: alice
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB alice
      sudo: alice ALL=(ALL) NOPASSWD:ALL
      uid: 2001
    - name: bob
      shell: /bin/sh
      uid: 2002
    - name: carol
      state: absent
      uid: 2003
- module: node_service
  args:
    files:
    - path: /etc/munge/munge.key
      content_base64: bWFkZS11cC1tdW5nZS1rZXktbWFkZS11cC1tdW5nZS1rZXk=
      owner: munge
      mode: '0400'
    name: munge
    packages: [munge]
    units:
    - name: munge
- module: node_service
  args:
    files:
    - path: /etc/profile.d/muster-modules.sh
      content: |
        # Written by Muster; change it through the inventory. A job keeps the modules of the shell that submitted it.
        if [ -z "${MUSTER_MODULES_LOADED:-}" ] && [ "$(id -u)" != 0 ] && command -v module >/dev/null; then
          export MUSTER_MODULES_LOADED=1
          module use /apps/modules
          module use '/apps/more modules'
          module try-load gcc/14
        fi
    - path: /etc/clustershell/groups
      content: |
        # Written by Muster; change it through the inventory.
        all: burst-0,control-0,cpu-0,gpu-0,login-0
        burst: burst-0
        compute: burst-0,cpu-0,gpu-0
        cpu: cpu-0
        gpu: gpu-0
        login: login-0
    name: software
    optional: true
    packages: [lmod-ohpc, clustershell, xorg-x11-xauth, git, tmux, apptainer]
- module: node_service
  args:
    files:
    - path: /etc/cvmfs/default.local
      content: |
        # Written by Muster; change it through the inventory.
        CVMFS_REPOSITORIES=software.eessi.io
        CVMFS_STRICT_MOUNT=no
        CVMFS_HTTP_PROXY="http://10.213.4.2:3128;DIRECT"
        CVMFS_QUOTA_LIMIT=8192
      notify: nothing
    - path: /etc/auto.master.d/cvmfs.autofs
      content: |
        /cvmfs /etc/auto.cvmfs
      notify: reload
    - path: /etc/profile.d/muster-cvmfs.sh
      content: |
        # Written by Muster; change it through the inventory. An admin's login never waits for the network.
        if [ -n "${BASH_VERSION:-}" ] && [ "$(id -u)" != 0 ] && [ "$(id -un)" != muster ]; then
          start=/cvmfs/software.eessi.io/versions/2025.06/init/bash
          [ ! -r "$start" ] || . "$start" >/dev/null
          unset start
        fi
      notify: nothing
    name: cvmfs
    optional: true
    packages: [cvmfs, cvmfs-config-default, autofs]
    units:
    - name: autofs
- module: node_service
  args:
    directories:
    - path: /var/log/slurm
      owner: slurm
    - path: /var/lib/slurm/slurmd
      owner: slurm
    files:
    - path: /etc/systemd/system/slurmd.service.d/muster.conf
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
      state: present
    - path: /usr/local/libexec/muster-mount
      content: |
        #!/bin/sh
        # Written by Muster. Mounts those of its volumes and shares that are not mounted, and fails if one cannot be.
        awk '$1 !~ /^#/ && $4 ~ /x-muster/ {print $2}' /etc/fstab | sort | while read -r path; do
          mountpoint --quiet "$path" || mount "$path" || exit
        done
      mode: '0755'
      notify: nothing
    - path: /usr/local/libexec/muster-slurmd-prepare
      content: |
        #!/bin/bash
        # Written by Muster. Runs before slurmd.
        set -euo pipefail
        # The configuration that slurmd has cached may name an earlier control.
        export SLURM_CONF=/run/muster-slurmd-prepare.conf SLURM_TIME_FORMAT=%s
        printf '%s\n' ClusterName=hpc SlurmUser=slurm 'SlurmctldHost=control(10.213.4.2)' >$SLURM_CONF
        node=cpu-0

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
      mode: '0755'
      notify: nothing
    - path: /usr/local/libexec/muster-task-prolog
      content: |
        #!/bin/sh
        # Written by Muster. Slurm runs it before each task, and sets the variables that it prints.
        # A job inherits those of the login session, which name what this node lacks or loses at a logout.
        echo "unset XDG_SESSION_ID"
        case ${DBUS_SESSION_BUS_ADDRESS-} in
          *=/run/user/*) echo "unset DBUS_SESSION_BUS_ADDRESS" ;;
        esac
        [ -S "${SSH_AUTH_SOCK-}" ] || echo "unset SSH_AUTH_SOCK"

        case ${XDG_RUNTIME_DIR-} in
          "" | /run/user/*) ;;
          *) [ ! -d "$XDG_RUNTIME_DIR" ] || exit 0 ;;
        esac
        # A /tmp of the job's own belongs to its user, and goes with the job. Elsewhere nothing would remove the folder.
        folder=/tmp/.runtime
        # shellcheck disable=SC3065,SC3067 # dash and bash have both tests.
        if [ -O /tmp ] && [ ! -k /tmp ] && { [ -d $folder ] || /bin/mkdir -m 700 $folder 2>/dev/null || [ -d $folder ]; }; then
          echo "export XDG_RUNTIME_DIR=$folder"
        else
          echo "unset XDG_RUNTIME_DIR"
        fi
      mode: '0755'
      notify: nothing
    - path: /etc/systemd/logind.conf.d/muster.conf
      content: |
        # Written by Muster. A job is no login session, so logind takes a user whose last session ends for one who has gone.
        [Login]
        RemoveIPC=no
        KillUserProcesses=no
      state: present
    - path: /usr/local/libexec/muster-health
      content: |
        #!/bin/bash
        # Written by Muster. slurmd runs it. It drains this node while something is missing, and ends only that drain.
        PATH=/usr/sbin:/usr/bin:/sbin:/bin
        node=cpu-0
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
      mode: '0755'
      notify: nothing
    - path: /etc/logrotate.d/muster-slurm
      content: |
        /var/log/slurm/*.log {
          weekly
          rotate 4
          compress
          copytruncate
          missingok
        }
      state: present
      notify: nothing
    - path: /etc/systemd/system/sackd.service.d/muster.conf
      content: |
        # Written by Muster. It is tried until the controller is there.
        [Unit]
        After=munge.service
        StartLimitIntervalSec=0
        [Service]
        ExecStart=
        ExecStart=/usr/sbin/sackd --systemd --conf-server 10.213.4.2 $SACKD_OPTIONS
        Restart=on-failure
        RestartSec=3
      state: absent
    - path: /etc/slurm/slurm.conf
      state: absent
    name: slurm
    no_newer_than:
      package: slurm-ohpc
      version: '24.11.5-4'
      peer: control-0
    packages: [slurm-ohpc, logrotate, pmix-ohpc, slurm-slurmd-ohpc, slurm-pam_slurm-ohpc]
    units:
    - name: slurmd
      state: started
    - name: sackd
      state: stopped
    - name: systemd-logind
      state: unchanged
    - name: logrotate.timer
      follows_files: false
- module: node_service
  args:
    files:
    - path: /etc/systemd/system/prometheus-node-exporter.service.d/muster.conf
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
    name: monitoring_node
    optional: true
    packages: [golang-github-prometheus-node-exporter]
    units:
    - name: prometheus-node-exporter
- module: node_service
  args:
    files:
    - path: /opt/muster/jupyter/etc/jupyter/labconfig/default_setting_overrides.json
      content: |
        {
          "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": false}
        }
    - path: /opt/muster/jupyter/etc/jupyter/jupyter_server_config.py
      content: |
        """Written by Muster. The settings of each user's Jupyter server."""

        from traitlets.config import get_config

        c = get_config()
        # For how many seconds the hub's word on a cookie or token is good. It is 300 by default, and 0 means for ever.
        c.HubOAuth.cache_max_age = 1
        c.ServerApp.tornado_settings = {"xsrf_cookie_kwargs": {"secure": True}}
    - path: /opt/muster/jupyter/share/jupyter/kernels/python3/kernel.json
      content: |
        {
          "argv": [
            "python",
            "-c",
            "import sys; sys.path[:] = filter(None, sys.path); from ipykernel.kernelapp import IPKernelApp; IPKernelApp.launch_instance()",
            "-f",
            "{connection_file}"
          ],
          "display_name": "Python 3 (ipykernel)",
          "language": "python",
          "metadata": {"debugger": true}
        }
    - path: /opt/muster/jupyter/bin/vncserver
      content: sha256:5d693374cfdee69456baadbe29e50cabaa90b25053766ea9806c9186b406ef19
      mode: '0755'
    name: portal_jupyter
    packages: [python3.11, tigervnc-server, dbus-x11, xfce4-session, xfwm4, xfce4-panel, xfdesktop, xfce4-settings, xfce4-terminal, Thunar, adwaita-icon-theme, dejavu-sans-fonts]
    python:
      path: /opt/muster/jupyter
      interpreter: /usr/bin/python3.11
      requirements: [jupyter-remote-desktop-proxy~=3.0, jupyterhub~=5.3, notebook~=7.4, numpy>=2, pandas]
- module: slurm_programs
  args:
    compute: true
    config:
      MaxArraySize: 10000
      Prolog: /etc/slurm/prolog.sh
      SchedulerParameters: [bf_continue, sched_interval=30]
    control: false
    has_hooks: false
    login: false
    name: cpu-0
    plugstack: |
      optional /usr/local/lib/spank.so
