//! What Muster has to know of a distribution.

type Words = &'static [&'static str];

pub struct Distribution {
    /// The optional services that it has no packages for, each with what is missing.
    pub lacks: &'static [(&'static str, &'static str)],
    /// AppArmor's profiles that know nothing of where Muster keeps files, each with its service.
    pub confined: &'static [(&'static str, &'static str)],
    pub system: System,
    pub agent: Agent,
    pub chrony: Chrony,
    pub directory: Directory,
    pub fail2ban: Words,
    pub hpctests: Hpctests,
    /// rsyslog's own main file reads the journal already.
    pub rsyslog_reads_journal: bool,
    pub mariadb: Mariadb,
    pub monitoring: Monitoring,
    pub nfs: Nfs,
    pub nvidia: Nvidia,
    pub openondemand: OpenOnDemand,
    pub portal: Portal,
    pub rdma: Rdma,
    pub slurm: Slurm,
    pub software: Words,
    pub sshd: Sshd,
    pub sssd: Sssd,
}

pub struct System {
    pub packages: Words,
    /// What switches PAM and the name service over to sssd.
    pub directory_packages: Words,
    pub repositories: Words,
    pub streams: Words,
    /// The one that the distribution's libraries, such as dnf's and FreeIPA's, are installed for.
    pub own_python: &'static str,
    /// The first ansible-core whose modules do not run on that Python.
    pub too_new_ansible: Option<&'static str>,
}

pub struct Agent {
    /// For Ansible, which runs the hooks.
    pub packages: Words,
    /// Where the distribution's own Ansible is too old.
    pub requirements: Words,
}

pub struct Chrony {
    pub unit: &'static str,
    pub config: &'static str,
    pub usual_sources: Words,
}

pub struct Hpctests {
    pub packages: Words,
    pub prelude: &'static str,
    pub program: &'static str,
}

pub struct Mariadb {
    pub config: &'static str,
    pub accounts: &'static str,
    pub socket: &'static str,
    /// The package's unit makes the data folder itself.
    pub prepares_itself: bool,
}

pub struct Monitoring {
    pub packages: Words,
    pub exporter_package: &'static str,
    pub exporter: &'static str,
    pub alertmanager: &'static str,
    pub has_grafana: bool,
}

pub struct Nfs {
    pub server: Words,
    pub client: Words,
    pub ceph_client: Words,
    /// The command `quota`, and its server.
    pub quota: Words,
}

pub struct Directory {
    /// slapd, `ldapmodify` and `sss_cache`.
    pub packages: Words,
    /// The folder of slapd's schemas.
    pub schemas: &'static str,
    /// What its settings need for the database `mdb`.
    pub preamble: Words,
}

pub struct Nvidia {
    pub packages: Words,
}

pub struct OpenOnDemand {
    pub packages: Words,
    pub password_checker: &'static str,
    pub unit: &'static str,
}

pub struct Portal {
    pub proxy: Words,
    pub hub: Words,
    /// The module streams that the hub's packages are in.
    pub hub_streams: Words,
    /// From npm, where the distribution lacks the hub's proxy.
    pub hub_npm_packages: Words,
    pub jupyter: Words,
    pub pam: Words,
}

pub struct Rdma {
    pub packages: Words,
    /// Its cloud images have a kernel with fewer drivers.
    pub has_cloud_kernel: bool,
    /// The file in which its Open MPI is kept from using RDMA.
    pub open_mpi_settings: Option<&'static str>,
}

pub struct Slurm {
    /// The first one's version is the node's version of Slurm.
    pub common: Words,
    pub control: Words,
    pub compute: Words,
    pub client: Words,
    pub accounting: Words,
    /// The unit that runs logrotate.
    pub log_rotation: &'static str,
    pub rotates_its_logs: bool,
    /// Those that the packages do not make.
    pub accounts: Words,
}

pub struct Sshd {
    pub unit: &'static str,
    pub config: &'static str,
    pub check: Words,
    pub preamble: Words,
    /// The PAM service of nodes that are for jobs alone.
    pub pam_service: &'static str,
    pub pam: Words,
}

pub struct Sssd {
    pub packages: Words,
    /// Of `sssd.conf`.
    pub mode: u32,
}
