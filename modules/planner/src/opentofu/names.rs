//! The keys, names and ids that a module's input and its state have in common.

use muster_inventory::spec::{Pick, Spec, VolumeKey};
use muster_protocol::devices::AZURE_LUN;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::clouds::{Cloud, DeviceId};
use super::state::text;
use crate::catalog::image_variable;

/// The start of the tags in which a server says how it was made.
pub(crate) const OWN_TAG: &str = "muster_";
pub(crate) const EXISTING: &str = "existing:";
/// What the three clouds all take, less room for a suffix of a module's own.
const LONGEST_NAME: usize = 52;

pub(crate) fn image_key(pick: &Pick) -> String {
    format!("{}={pick}", image_variable(pick))
}

pub(crate) fn key_text(key: &VolumeKey) -> String {
    key.host
        .as_ref()
        .map_or(key.label.clone(), |host| format!("{host}/{}", key.label))
}

pub(crate) fn volume_key(text: &str) -> VolumeKey {
    let (host, label) = text
        .split_once('/')
        .map_or((None, text), |(host, label)| (Some(host.into()), label));
    VolumeKey {
        host,
        label: label.into(),
    }
}

/// Azure's LUN, or the place of AWS's device name after `/dev/sdf`.
pub(crate) fn slot(attachment: &Value) -> Option<u64> {
    let letter =
        text(attachment, "/device_name").and_then(|it| it.strip_prefix("/dev/sd")?.bytes().next());
    attachment["lun"]
        .as_u64()
        .or(letter.map(|it| it.saturating_sub(b'f').into()))
}

/// What the node finds the volume by.
pub(crate) fn device_id(cloud: &Cloud, attachment: &Value, name: &str) -> Option<String> {
    match cloud.device_id {
        DeviceId::VolumeId => text(attachment, "/volume_id").map(|it| it.replace('-', "")),
        DeviceId::Lun => {
            slot(attachment).map(|lun| format!("{AZURE_LUN}{lun}-{:.12}", digest(name)))
        }
        DeviceId::DeviceName => text(attachment, "/device_name").map(str::to_owned),
    }
}

pub(crate) fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

pub fn prefix(spec: &Spec) -> String {
    cloud_name(spec.name())
}

/// That of a lasting host.
pub(crate) fn server_name(spec: &Spec, host: &str) -> String {
    cloud_name(&format!("{}-{host}", spec.name()))
}

/// The name itself where Google Cloud, the strictest, takes it; otherwise a likeness that no other name has.
pub(crate) fn cloud_name(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    let plain = Vec::from_iter(words).join("-");
    let start = if plain.starts_with(|c: char| c.is_ascii_lowercase()) {
        ""
    } else {
        "m"
    };
    match plain == name && start.is_empty() && name.len() <= LONGEST_NAME {
        true => plain,
        false => format!("{start}{plain:.*}-{:.8}", LONGEST_NAME - 10, digest(name)),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_fit_every_cloud_and_stay_apart() {
        let long = "c".repeat(40) + "-" + &"h".repeat(63);
        let given = [
            "hpc-cpu-0",
            "1st-cpu-0",
            "hpc-a_b",
            "hpc-a-b",
            "hpc-a.b",
            "hpc-A-b",
            &long,
            &(long.clone() + "2"),
        ];
        let names = BTreeSet::from_iter(given.map(cloud_name));
        assert_eq!(names.len(), given.len());
        assert!(names.contains("hpc-cpu-0"));
        let rule = regex_lite::Regex::new("^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$").unwrap();
        assert!(names.iter().all(|it| rule.is_match(it)), "{names:?}");
    }
}
