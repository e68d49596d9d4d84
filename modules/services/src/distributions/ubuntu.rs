//! Ubuntu 24.04 and 26.04. Their packages have Debian's names, and most are in `universe`.

use super::debian::DEBIAN;
use super::table::{Chrony, Distribution, Nvidia, Rdma, Sshd, Sssd};

pub const UBUNTU_26: Distribution = Distribution {
    confined: &[
        ("directory", "usr.sbin.slapd"),
        ("logs", "usr.sbin.rsyslogd"),
        ("mariadb", "mariadbd"),
    ],
    chrony: Chrony {
        usual_sources: &[
            "pool ntp.ubuntu.com iburst maxsources 4",
            "sourcedir /run/chrony-dhcp",
        ],
        ..DEBIAN.chrony
    },
    nvidia: Nvidia {
        packages: &["libnvidia-compute", "nvidia-dkms-open"],
    },
    rdma: Rdma {
        has_cloud_kernel: false,
        ..DEBIAN.rdma
    },
    ..DEBIAN
};

pub const UBUNTU_24: Distribution = Distribution {
    confined: &[
        ("directory", "usr.sbin.slapd"),
        ("logs", "usr.sbin.rsyslogd"),
    ],
    // This sshd can use no other.
    sshd: Sshd {
        pam_service: "sshd",
        ..DEBIAN.sshd
    },
    sssd: Sssd {
        mode: 0o600,
        ..DEBIAN.sssd
    },
    ..UBUNTU_26
};
