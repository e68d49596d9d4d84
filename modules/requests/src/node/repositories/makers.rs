//! The public repositories of the makers whose packages the distributions lack.

use super::{Key, Repository};
use crate::node_facts::Family;

const OPENHPC: &str = "http://repos.openhpc.community/OpenHPC";
const OPENHPC_2_KEY: &str = "5392744D3C543ED5784765E68A306019DA565C6C";
const OPENHPC_3_KEY: &str = "6E19BE11D9A082C00A7DB41A7AC05F0940A90CC8";
const OPENHPC_4_KEY: &str = "5E333CA3A1BDBBC9DF149D7409ADFAE4D722A692";
const OPENHPC_4_KEYS_COMMIT: &str = "ce79c1b4a0911065fe805f26fb41c8bfd4967d14";

const GRAFANA_KEY: &str = "B53AE77BADB630A683046005963FA27710458545";

const NVIDIA: &str = "https://developer.download.nvidia.com/compute/cuda/repos";
const NVIDIA_DEBIAN_13_KEY: &str = "02182E60104FCDC26EAE1B8597A5D4CB8793F200";
const NVIDIA_UBUNTU_24_KEY: &str = "EB693B3035CD5710E231E123A4B469963BF863CC";
const NVIDIA_UBUNTU_26_KEY: &str = "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40";
const NVIDIA_RHEL_10_KEY: &str = "327FC5D76A76DC2099AEF71F7ABC4241CDF6BA43";
const NVIDIA_RPM_KEY: &str = "610C7B14E068A878070DA4E99CD0A493D42D0685";

const CVMFS: &str = "https://cvmrepo.s3.cern.ch/cvmrepo";
const CVMFS_KEY: &str = "FD80468D49B3B24C341741FC8CE0A76C497EA957";
/// The packages from before November 2024 still have its signature. apt refuses a key that is so short.
const CVMFS_OLD_KEY: &str = "70B9890488208E315ED45208230D389D8AE45CE7";

const CEPH: &str = "https://download.ceph.com";
const CEPH_KEY: &str = "08B73419AC32B4E966C1A330E84AC2C0460F3994";

/// `machine` is what `uname -m` prints.
pub fn of_makers(family: Family, machine: &str) -> Vec<Repository> {
    match family {
        Family::Debian => for_apt("trixie", nvidia("debian13", machine, NVIDIA_DEBIAN_13_KEY)),
        Family::Ubuntu24 => for_apt("noble", nvidia("ubuntu2404", machine, NVIDIA_UBUNTU_24_KEY)),
        Family::Ubuntu26 => for_apt(
            "resolute",
            nvidia("ubuntu2604", machine, NVIDIA_UBUNTU_26_KEY),
        ),
        // Its makers have no repositories before its release.
        Family::Debian14 => Vec::new(),
        // Ceph's later releases have no packages for 8.
        Family::El8 => for_dnf(
            8,
            machine,
            openhpc(2, 8, "v2.8.GA", OPENHPC_2_KEY),
            "17.2.7",
        ),
        Family::El9 => for_dnf(9, machine, openhpc(3, 9, "v3.1.GA", OPENHPC_3_KEY), "squid"),
        Family::El10 => for_dnf(
            10,
            machine,
            openhpc(4, 10, OPENHPC_4_KEYS_COMMIT, OPENHPC_4_KEY),
            "tentacle",
        ),
    }
}

fn for_apt(suite: &str, nvidia: Repository) -> Vec<Repository> {
    vec![
        Repository {
            suite: Some("stable main".into()),
            ..grafana("https://apt.grafana.com")
        },
        nvidia,
        Repository {
            suite: Some(format!("{suite}-prod main")),
            ..cvmfs(
                "apt",
                vec![key(format!("{CVMFS}/apt/cernvm.gpg"), CVMFS_KEY)],
            )
        },
    ]
}

fn for_dnf(release: u8, machine: &str, openhpc: Repository, ceph: &str) -> Vec<Repository> {
    let mut cvmfs_keys = vec![key(
        format!("{CVMFS}/yum/RPM-GPG-KEY-CernVM-2048"),
        CVMFS_KEY,
    )];
    cvmfs_keys.extend(
        (release < 10).then(|| key(format!("{CVMFS}/yum/RPM-GPG-KEY-CernVM"), CVMFS_OLD_KEY)),
    );
    vec![
        openhpc,
        grafana("https://rpm.grafana.com"),
        match release {
            10 => nvidia("rhel10", machine, NVIDIA_RHEL_10_KEY),
            _ => Repository {
                stream: Some("nvidia-driver:open-dkms".into()),
                ..nvidia(&format!("rhel{release}"), machine, NVIDIA_RPM_KEY)
            },
        },
        cvmfs(&format!("yum/cvmfs/EL/{release}/{machine}"), cvmfs_keys),
        repository(
            "ceph",
            &["ceph-common", "ceph-fuse"],
            &[machine, "noarch"].map(|folder| format!("{CEPH}/rpm-{ceph}/el{release}/{folder}")),
            vec![key(format!("{CEPH}/keys/release.asc"), CEPH_KEY)],
        ),
    ]
}

/// The key is in the source of OpenHPC, at `tag`.
fn openhpc(series: u8, release: u8, tag: &str, fingerprint: &str) -> Repository {
    let key_url = format!(
        "https://raw.githubusercontent.com/openhpc/ohpc/{tag}/components/admin/ohpc-release/SOURCES/RPM-GPG-KEY-OpenHPC-{series}"
    );
    repository(
        "openhpc",
        &["*-ohpc", "ohpc-*"],
        &["", "updates/"].map(|part| format!("{OPENHPC}/{series}/{part}EL_{release}")),
        vec![key(key_url, fingerprint)],
    )
}

fn grafana(url: &str) -> Repository {
    let keys = vec![key(format!("{url}/gpg.key"), GRAFANA_KEY)];
    repository("grafana", &["grafana"], &[url.into()], keys)
}

fn nvidia(distribution: &str, machine: &str, fingerprint: &str) -> Repository {
    let folder = match machine {
        "aarch64" => "sbsa",
        other => other,
    };
    let url = format!("{NVIDIA}/{distribution}/{folder}");
    // The key's file is named after the last eight digits, of one key in lower case.
    let name = match fingerprint {
        NVIDIA_UBUNTU_24_KEY => fingerprint[32..].to_lowercase(),
        _ => fingerprint[32..].to_owned(),
    };
    let keys = vec![key(format!("{url}/{name}.pub"), fingerprint)];
    let packages = [
        "nvidia-*",
        "libnvidia-*",
        "kmod-nvidia-*",
        "cuda-*",
        "nvlsm",
    ];
    repository("nvidia", &packages, &[url], keys)
}

fn cvmfs(path: &str, keys: Vec<Key>) -> Repository {
    repository("cvmfs", &["cvmfs*"], &[format!("{CVMFS}/{path}")], keys)
}

fn repository(name: &str, packages: &[&str], urls: &[String], keys: Vec<Key>) -> Repository {
    Repository {
        name: name.into(),
        packages: packages.iter().map(ToString::to_string).collect(),
        urls: urls.into(),
        keys,
        ..Default::default()
    }
}

fn key(url: String, fingerprint: &str) -> Key {
    Key {
        url,
        fingerprint: fingerprint.into(),
    }
}

#[cfg(test)]
mod tests {
    use muster_protocol::faults::Faults;

    use super::*;

    #[test]
    fn each_passes_the_check_that_a_sites_own_must() {
        for family in [
            Family::Debian,
            Family::Ubuntu24,
            Family::Ubuntu26,
            Family::El8,
            Family::El9,
            Family::El10,
        ] {
            let mut faults = Faults::default();
            super::super::check(&of_makers(family, "x86_64"), &mut faults);
            assert_eq!(faults.into_pairs(), []);
        }
    }

    #[test]
    fn nvidia_has_a_name_of_its_own_for_arm() {
        let all = of_makers(Family::El9, "aarch64");
        let nvidia = all.iter().find(|it| it.name == "nvidia").unwrap();
        assert!(nvidia.keys[0].url.ends_with("/rhel9/sbsa/D42D0685.pub"));
    }
}
