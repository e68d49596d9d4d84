//! The tags in which a server says how its root disk was made, and which host keys it has.

use std::collections::BTreeMap;

use muster_inventory::spec::Spec;

use crate::observed::{Disk, HostKeys, ImageId};

const BOOT: &str = "muster_boot";
const IMAGE: &str = "muster_image";
/// Only a disk that control has made has it. The keys of the others are in the state, which control cannot write.
pub const KEYS: &str = "muster_keys";
/// Only a pool server has it.
pub const HOST: &str = "muster_host";

pub type Tags = BTreeMap<String, String>;

pub(super) fn boot(admin: &str, digest: &str, throwaway: &str) -> String {
    format!("{admin} {digest} {throwaway}")
}

/// The throwaway key, which may be empty, and then the lasting ones.
pub fn of_keys(keys: &HostKeys) -> String {
    let all = [keys.throwaway.clone().unwrap_or_default()]
        .into_iter()
        .chain(keys.lasting.clone());
    Vec::from_iter(all).join(",")
}

pub fn of_new_disk(disk: &Disk, keys: &HostKeys) -> Tags {
    let throwaway = keys.throwaway.as_deref().unwrap_or_default();
    Tags::from([
        (
            BOOT.into(),
            boot(&disk.admin_user, &disk.user_data_digest, throwaway),
        ),
        (IMAGE.into(), disk.image.0.clone()),
        (KEYS.into(), of_keys(keys)),
    ])
}

/// It lacks `muster_cluster`, by which a module finds what its state ought to have.
pub fn of_pool_server(spec: &Spec, host: &str) -> Tags {
    Tags::from([
        ("muster_pool".into(), spec.name().into()),
        ("muster_id".into(), spec.mark.cluster_id.clone()),
        (HOST.into(), host.into()),
    ])
}

pub fn read(tags: &Tags) -> (Disk, HostKeys) {
    let tag = |name| tags.get(name).map_or("", |it| it);
    let mut boot = tag(BOOT).splitn(3, ' ').map(str::to_owned);
    let disk = Disk {
        image: ImageId(tag(IMAGE).into()),
        admin_user: boot.next().unwrap_or_default(),
        user_data_digest: boot.next().unwrap_or_default(),
    };
    let mut keys = tags
        .get(KEYS)
        .into_iter()
        .flat_map(|it| it.split(','))
        .map(str::to_owned);
    let keys = HostKeys {
        throwaway: keys.next().or(boot.next()).filter(|it| !it.is_empty()),
        lasting: keys.collect(),
    };
    (disk, keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retired_throwaway_key_stays_retired() {
        let disk = Disk {
            image: ImageId("ami-1".into()),
            admin_user: "muster".into(),
            user_data_digest: "0123".into(),
        };
        let first = HostKeys {
            throwaway: Some("ssh-ed25519 AAA".into()),
            lasting: Vec::new(),
        };
        let mut tags = of_new_disk(&disk, &first);
        for keys in [
            first.clone(),
            first.expecting("ssh-ed25519 BBB"),
            HostKeys::only("ssh-ed25519 BBB"),
        ] {
            tags.insert(KEYS.into(), of_keys(&keys));
            assert_eq!(read(&tags), (disk.clone(), keys));
        }
        tags.remove(KEYS);
        assert_eq!(read(&tags), (disk, first));
    }
}
