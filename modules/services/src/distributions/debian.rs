//! Debian 13 and 14.

use super::table::{
    Agent, Chrony, Directory, Distribution, Hpctests, Mariadb, Monitoring, Nfs, Nvidia,
    OpenOnDemand, Portal, Rdma, Slurm, Sshd, Sssd, System,
};

pub const DEBIAN: Distribution = Distribution {
    lacks: &[],
    confined: &[],
    system: System {
        packages: &[],
        directory_packages: &[],
        repositories: &[],
        streams: &[],
        own_python: "/usr/bin/python3",
        too_new_ansible: None,
    },
    agent: Agent {
        packages: &["ansible-core"],
        requirements: &[],
    },
    chrony: Chrony {
        unit: "chrony",
        config: "/etc/chrony/chrony.conf",
        usual_sources: &[
            "pool 2.debian.pool.ntp.org iburst",
            "sourcedir /run/chrony-dhcp",
        ],
    },
    directory: Directory {
        packages: &["slapd", "ldap-utils", "sssd-tools"],
        schemas: "/etc/ldap/schema",
        preamble: &["modulepath /usr/lib/ldap", "moduleload back_mdb"],
    },
    fail2ban: &["fail2ban", "nftables", "python3-systemd"],
    hpctests: Hpctests {
        packages: &[
            "gcc",
            "libc6-dev",
            "openmpi-bin",
            "libopenmpi-dev",
            "hpcc",
            "libopenblas0-serial",
            "fio",
        ],
        prelude: "",
        program: "hpcc",
    },
    rsyslog_reads_journal: false,
    mariadb: Mariadb {
        config: "/etc/mysql/mariadb.conf.d/90-muster.cnf",
        accounts: "/etc/mysql/muster.sql",
        socket: "/run/mysqld/mysqld.sock",
        prepares_itself: false,
    },
    monitoring: Monitoring {
        packages: &["prometheus", "prometheus-alertmanager"],
        exporter_package: "prometheus-node-exporter",
        exporter: "prometheus-node-exporter",
        alertmanager: "prometheus-alertmanager",
        has_grafana: false,
    },
    nfs: Nfs {
        server: &["nfs-kernel-server"],
        client: &["nfs-common"],
        ceph_client: &["ceph-common"],
        quota: &["quota"],
    },
    nvidia: Nvidia {
        packages: &["nvidia-driver-cuda", "nvidia-kernel-open-dkms"],
    },
    openondemand: OpenOnDemand {
        packages: &["apache2", "libapache2-mod-authnz-external", "pwauth"],
        password_checker: "/usr/sbin/pwauth",
        unit: "apache2",
    },
    portal: Portal {
        proxy: &["caddy"],
        hub: &["python3-venv", "node-configurable-http-proxy"],
        hub_streams: &[],
        hub_npm_packages: &[],
        jupyter: &[
            "python3-venv",
            "tigervnc-standalone-server",
            "dbus-x11",
            "xfce4-session",
            "xfwm4",
            "xfce4-panel",
            "xfdesktop4",
            "xfce4-settings",
            "xfce4-terminal",
            "thunar",
            "adwaita-icon-theme",
            "librsvg2-common",
            "fonts-dejavu-core",
        ],
        pam: &["@include common-auth", "@include common-account"],
    },
    rdma: Rdma {
        packages: &[
            "rdma-core",
            "ibverbs-providers",
            "ibverbs-utils",
            "openmpi-bin",
        ],
        has_cloud_kernel: true,
        open_mpi_settings: Some("/etc/openmpi/openmpi-mca-params.conf"),
    },
    slurm: Slurm {
        common: &["slurm-client", "logrotate", "libpmix2t64"],
        control: &["slurmctld"],
        compute: &["slurmd", "libpam-slurm-adopt"],
        client: &["sackd"],
        accounting: &["slurmdbd", "slurm-wlm-mysql-plugin"],
        log_rotation: "logrotate.timer",
        rotates_its_logs: true,
        accounts: &[],
    },
    software: &["lmod", "clustershell", "xauth"],
    sshd: Sshd {
        unit: "ssh",
        config: "/etc/ssh/sshd_config.d/10-muster.conf",
        check: &["sshd", "-G", "-f", "%s"],
        preamble: &[],
        pam_service: "sshd-jobs",
        pam: &[
            "@include common-auth",
            "account required pam_nologin.so",
            // Its `sufficient` lines must not skip the check for a job.
            "account substack common-account",
            "session required pam_loginuid.so",
            "@include common-session-noninteractive",
            "session required pam_limits.so",
            "session required pam_env.so",
            "@include common-password",
        ],
    },
    sssd: Sssd {
        packages: &["sssd-ldap", "libnss-sss", "libpam-sss"],
        mode: 0o640,
    },
};

/// What Slurm's own source builds, for Debian and Ubuntu alike.
pub const SCHEDMD: Slurm = Slurm {
    common: &["slurm-smd-client", "slurm-smd", "logrotate", "libpmix2t64"],
    control: &["slurm-smd-slurmctld"],
    compute: &["slurm-smd-slurmd", "slurm-smd-libpam-slurm-adopt"],
    client: &["slurm-smd-sackd"],
    accounting: &["slurm-smd-slurmdbd"],
    rotates_its_logs: false,
    accounts: &["slurm"],
    ..DEBIAN.slurm
};
