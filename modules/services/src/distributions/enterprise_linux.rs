//! Rocky Linux and AlmaLinux, with OpenHPC and EPEL.

use super::table::{
    Agent, Chrony, Directory, Distribution, Hpctests, Mariadb, Monitoring, Nfs, Nvidia,
    OpenOnDemand, Portal, Rdma, Slurm, Sshd, Sssd, System,
};

pub const EL9: Distribution = Distribution {
    lacks: &[],
    confined: &[],
    system: System {
        packages: &[
            "epel-release",
            "dnf-plugins-core",
            "policycoreutils-python-utils",
            "python3.11",
            "tar",
            "cronie",
        ],
        directory_packages: &["authselect"],
        repositories: &["crb"],
        streams: &[],
        own_python: "/usr/bin/python3",
        too_new_ansible: None,
    },
    agent: Agent {
        packages: &["python3.11"],
        requirements: &["ansible-core~=2.19.0"],
    },
    chrony: Chrony {
        unit: "chronyd",
        config: "/etc/chrony.conf",
        usual_sources: &["pool 2.pool.ntp.org iburst", "sourcedir /run/chrony-dhcp"],
    },
    directory: Directory {
        packages: &["openldap-servers", "openldap-clients"],
        schemas: "/etc/openldap/schema",
        preamble: &[],
    },
    fail2ban: &[
        "fail2ban-server",
        "fail2ban-selinux",
        "nftables",
        "python3-systemd",
    ],
    hpctests: Hpctests {
        packages: &["gcc", "openmpi-devel", "hpl-openmpi", "fio"],
        prelude: "export PATH=/usr/lib64/openmpi/bin:$PATH LD_LIBRARY_PATH=/usr/lib64/openmpi/lib",
        program: "xhpl_openmpi",
    },
    rsyslog_reads_journal: true,
    mariadb: Mariadb {
        config: "/etc/my.cnf.d/zz-muster.cnf",
        accounts: "/etc/my.cnf.d/muster.sql",
        socket: "/var/lib/mysql/mysql.sock",
        prepares_itself: true,
    },
    monitoring: Monitoring {
        packages: &["prometheus", "alertmanager"],
        exporter_package: "node-exporter",
        exporter: "prometheus-node-exporter",
        alertmanager: "prometheus-alertmanager",
        has_grafana: true,
    },
    nfs: Nfs {
        server: &["nfs-utils"],
        client: &["nfs-utils"],
        ceph_client: &["ceph-common"],
        quota: &["quota", "quota-rpc"],
    },
    nvidia: Nvidia {
        packages: &["nvidia-driver-cuda", "kmod-nvidia-open-dkms"],
    },
    openondemand: OpenOnDemand {
        packages: &["httpd", "mod_authnz_external", "pwauth"],
        password_checker: "/usr/bin/pwauth",
        unit: "httpd",
    },
    portal: Portal {
        proxy: &["caddy"],
        hub: &["python3.11", "pam", "nodejs", "npm"],
        hub_streams: &["nodejs:22"],
        // The Python package of this name passes on only ten requests at a time, and each waiting user holds one.
        hub_npm_packages: &["configurable-http-proxy@5.2"],
        jupyter: &[
            "python3.11",
            "tigervnc-server",
            "dbus-x11",
            "xfce4-session",
            "xfwm4",
            "xfce4-panel",
            "xfdesktop",
            "xfce4-settings",
            "xfce4-terminal",
            "Thunar",
            "adwaita-icon-theme",
            "dejavu-sans-fonts",
        ],
        pam: &[
            "auth include password-auth",
            "account include password-auth",
        ],
    },
    rdma: Rdma {
        packages: &["rdma-core", "libibverbs-utils", "ucx-ib", "openmpi"],
        has_cloud_kernel: false,
        open_mpi_settings: None,
    },
    slurm: Slurm {
        common: &["slurm-ohpc", "logrotate", "pmix-ohpc"],
        control: &["slurm-slurmctld-ohpc"],
        compute: &["slurm-slurmd-ohpc", "slurm-pam_slurm-ohpc"],
        client: &["slurm-sackd-ohpc"],
        accounting: &["slurm-slurmdbd-ohpc"],
        log_rotation: "logrotate.timer",
        rotates_its_logs: false,
        accounts: &[],
    },
    software: &["lmod-ohpc", "clustershell", "xorg-x11-xauth"],
    sshd: Sshd {
        unit: "sshd",
        config: "/etc/ssh/sshd_config.d/10-muster.conf",
        // The lasting key is not there yet at the first check.
        check: &[
            "sshd",
            "-t",
            "-h",
            "/etc/ssh/ssh_host_ed25519_key",
            "-f",
            "%s",
        ],
        preamble: &[],
        // This sshd can use no other.
        pam_service: "sshd",
        pam: &[
            "auth substack password-auth",
            "account required pam_nologin.so",
            "account substack password-auth",
            "password include password-auth",
            "-session required pam_selinux.so close",
            "session required pam_loginuid.so",
            "-session required pam_selinux.so open env_params",
            "session required pam_limits.so",
            "session required pam_unix.so",
        ],
    },
    sssd: Sssd {
        packages: &["sssd-ldap", "sssd-client"],
        mode: 0o600,
    },
};

pub const EL8: Distribution = Distribution {
    system: System {
        repositories: &["powertools"],
        streams: &["mariadb:10.11"],
        // Python 3.6.
        own_python: "/usr/libexec/platform-python",
        too_new_ansible: Some("2.17"),
        ..EL9.system
    },
    agent: Agent {
        requirements: &["ansible-core~=2.16.0"],
        ..EL9.agent
    },
    // EPEL has renamed them only from 9 on.
    monitoring: Monitoring {
        packages: &[
            "golang-github-prometheus",
            "golang-github-prometheus-alertmanager",
        ],
        exporter_package: "golang-github-prometheus-node-exporter",
        ..EL9.monitoring
    },
    slurm: Slurm {
        log_rotation: "crond",
        ..EL9.slurm
    },
    sshd: Sshd {
        // This sshd includes no files.
        config: "/etc/ssh/sshd_config",
        preamble: &[
            "UsePAM yes",
            // While this is on, this sshd asks for passwords whatever KbdInteractiveAuthentication says.
            "ChallengeResponseAuthentication no",
            "SyslogFacility AUTHPRIV",
            "AcceptEnv LANG LC_*",
            "Subsystem sftp internal-sftp",
        ],
        ..EL9.sshd
    },
    ..EL9
};

/// It has no module streams.
pub const EL10: Distribution = Distribution {
    lacks: &[
        ("portal", "Caddy"),
        ("portal_jupyter", "a VNC server and Xfce"),
    ],
    system: System {
        packages: &[
            "epel-release",
            "dnf-plugins-core",
            "policycoreutils-python-utils",
            "python3",
            "tar",
            "cronie",
        ],
        ..EL9.system
    },
    agent: Agent {
        packages: &["python3"],
        ..EL9.agent
    },
    portal: Portal {
        proxy: &[],
        hub: &["python3", "pam", "nodejs", "nodejs-npm"],
        hub_streams: &[],
        jupyter: &[],
        ..EL9.portal
    },
    ..EL9
};
