//! What Muster keeps in the metadata of servers and volumes, because the cloud cannot tell it back. The mark's format covers it.

use std::collections::BTreeMap;

use muster_inventory::spec::{LONGEST_TEXT, VolumeKey};
use muster_planner::observed::{Disk, HostKeys, VolumeId, VolumeNotes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mark;

pub type Metadata = BTreeMap<String, String>;

/// The id of the flavor, which outlasts the flavor.
pub const FLAVOR: &str = "muster_flavor";
/// The id of the root volume.
pub const ROOT: &str = "muster_root";
/// The id of the scratch volume.
pub const SCRATCH: &str = "muster_scratch";
/// On control: whose credential it has. Keystone shows a credential only to its own user.
pub const CREDENTIAL: &str = "muster_credential";
/// The keys that the inventory set, with commas between.
const USERS_KEYS: &str = "muster_metadata";
const ORIGIN: &str = "muster_origin";
const HOST_KEYS: &str = "muster_host_keys";
const VOLUME_NOTES: &str = "muster_notes";
const SHARE: &str = "muster_share_";

#[derive(Deserialize, Serialize)]
pub struct Origin {
    pub disk: Disk,
    pub placement: BTreeMap<String, String>,
}

impl Origin {
    pub fn of(metadata: &Metadata) -> Option<Self> {
        read(metadata, ORIGIN)
    }

    pub fn entries(&self) -> Metadata {
        entries(ORIGIN, self)
    }
}

pub fn host_keys(metadata: &Metadata) -> HostKeys {
    read(metadata, HOST_KEYS).unwrap_or_default()
}

pub fn host_key_entries(keys: &HostKeys) -> Metadata {
    entries(HOST_KEYS, keys)
}

pub fn volume_notes(metadata: &Metadata) -> VolumeNotes {
    read(metadata, VOLUME_NOTES).unwrap_or_default()
}

pub fn volume_note_entries(notes: &VolumeNotes) -> Metadata {
    entries(VOLUME_NOTES, notes)
}

/// The ids of the volumes that go with the server.
pub fn servers_volumes(metadata: &Metadata) -> impl Iterator<Item = &String> {
    [ROOT, SCRATCH]
        .into_iter()
        .filter_map(|key| metadata.get(key))
}

/// On the state volume, for a share that the cluster has or has access to.
pub fn share_entry(label_or_id: &str) -> String {
    format!("{SHARE}{label_or_id}")
}

pub fn shares(metadata: &Metadata) -> impl Iterator<Item = &str> {
    metadata.keys().filter_map(|key| key.strip_prefix(SHARE))
}

pub fn users(metadata: &Metadata) -> Metadata {
    let keys = metadata
        .get(USERS_KEYS)
        .into_iter()
        .flat_map(|it| it.split(','));
    keys.filter_map(|key| Some((key.to_owned(), metadata.get(key)?.clone())))
        .collect()
}

pub fn users_entries(given: &Metadata) -> Metadata {
    let keys = Vec::from_iter(given.keys().cloned()).join(",");
    let index = (!given.is_empty()).then(|| (USERS_KEYS.to_owned(), keys));
    given.clone().into_iter().chain(index).collect()
}

/// Where the server has what it calls a volume, when that is not what the volume's own mark says.
pub fn volume_entry(volume: &VolumeId) -> String {
    format!("muster_volume_{volume}")
}

pub fn volume_key(metadata: &Metadata, volume: &VolumeId) -> Option<VolumeKey> {
    mark::volume_key(metadata.get(&volume_entry(volume))?)
}

/// JSON over as many entries as it takes, since an RSA key is longer than a value may be.
fn entries(name: &str, value: &impl Serialize) -> Metadata {
    let text = Vec::from_iter(serde_json::json!(value).to_string().chars());
    let parts = text.chunks(LONGEST_TEXT).enumerate();
    parts
        .map(|(index, part)| (format!("{name}_{index}"), String::from_iter(part)))
        .collect()
}

/// The parts of an earlier, longer text may follow; so one request replaces a value.
fn read<T: DeserializeOwned>(metadata: &Metadata, name: &str) -> Option<T> {
    let text = String::from_iter(
        (0..).map_while(|index| metadata.get(&format!("{name}_{index}")).cloned()),
    );
    serde_json::Deserializer::from_str(&text)
        .into_iter()
        .next()?
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shorter_keys_replace_longer_ones_in_one_write() {
        let long = HostKeys::only(&format!("ssh-rsa {}", "A".repeat(700)));
        let mut metadata = host_key_entries(&long);
        assert!(metadata.values().all(|it| it.len() <= LONGEST_TEXT));
        assert_eq!(host_keys(&metadata), long);
        metadata.extend(host_key_entries(&HostKeys::only("ssh-ed25519 B")));
        assert_eq!(
            metadata["muster_host_keys_0"],
            r#"{"throwaway":null,"lasting":["ssh-ed25519 B"]}"#
        );
        assert_eq!(host_keys(&metadata), HostKeys::only("ssh-ed25519 B"));
    }
}
