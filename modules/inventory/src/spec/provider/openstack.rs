//! What OpenStack cannot hold or honour.

use std::collections::BTreeMap;

use muster_protocol::public_keys;
use ssh_key::PublicKey;

use super::foreign::cannot_honour;
use crate::fault::Faults;
use crate::spec::text::is_word;
use crate::vars::{Bastion, ClusterVars, NodeVars, SecurityGroup};

/// The start of the keys that Muster keeps in a server's metadata.
pub const OWN_METADATA: &str = "muster_";
/// Nova's limit on a metadata key or value, and Neutron's on a description.
pub const LONGEST_TEXT: usize = 255;
/// What the mark leaves of that.
const LONGEST_ENVIRONMENT: usize = 60;

pub(crate) fn check(
    cluster: &ClusterVars,
    environment: &str,
    nodes: &BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) {
    if environment.len() > LONGEST_ENVIRONMENT || !is_storable(environment) {
        let problem = format!(
            "its name goes into the owner's mark; give its folder one of at most {LONGEST_ENVIRONMENT} plain characters"
        );
        faults.add("the environment", problem);
    }
    if let Some(bastion) = &cluster.cluster_bastion {
        check_bastion(bastion, faults);
    }
    for (index, group) in cluster.cluster_security_groups.iter().enumerate() {
        check_group(index, group, faults);
    }
    for (host, node) in nodes {
        if node.node_spot.is_some() {
            faults.add_for(host, "node_spot", cannot_honour(cluster.cluster_provider));
        }
        if let Some(problem) = metadata_problem(&node.node_metadata) {
            faults.add_for(host, "node_metadata", problem);
        }
    }
}

pub(crate) fn check_group(index: usize, group: &SecurityGroup, faults: &mut Faults) {
    if !is_word(&group.name, "-_.") || group.name.len() > 63 {
        let problem = "use at most 63 letters, digits, dots, hyphens and underscores";
        faults.add(&format!("cluster_security_groups[{index}].name"), problem);
    }
    if !group
        .description
        .iter()
        .all(|text| is_storable(text.trim()))
    {
        let variable = format!("cluster_security_groups[{index}].description");
        faults.add(&variable, "keep it to one line of plain characters");
    }
}

/// The services' databases hold three bytes a character.
fn is_storable(text: &str) -> bool {
    text.chars().all(|c| c.len_utf8() < 4 && !c.is_control())
}

fn metadata_problem(metadata: &BTreeMap<String, String>) -> Option<String> {
    // Muster records the keys, so as to know later which entries are the inventory's.
    if metadata.keys().map(|key| key.len() + 1).sum::<usize>() > LONGEST_TEXT {
        return Some(format!(
            "its keys must fit into {LONGEST_TEXT} characters together; shorten them"
        ));
    }
    metadata.iter().find_map(|(key, value)| match () {
        _ if !is_word(key, "-_:. ") || key.starts_with(OWN_METADATA) => Some(format!(
            "the key {key:?} will not do; use letters, digits and -_:. and do not start with {OWN_METADATA}"
        )),
        _ if value.chars().count() > LONGEST_TEXT => Some(format!(
            "the value of {key} has over {LONGEST_TEXT} characters; shorten it"
        )),
        _ => None,
    })
}

pub(crate) fn check_bastion(bastion: &Bastion, faults: &mut Faults) {
    let is_plain = |text: &str, more| is_word(text, more) && !text.starts_with('-');
    if !is_plain(&bastion.host, "-_.:") {
        let problem =
            "give only a host name or an address; the account and port have keys of their own";
        faults.add("cluster_bastion.host", problem);
    }
    if !bastion.user.iter().all(|user| is_plain(user, "-_.@")) {
        faults.add("cluster_bastion.user", "give only an account's name");
    }
    if bastion.host_key.is_some() && bastion.pinned_key().is_none() {
        let problem =
            "give a public key such as `ssh-ed25519 AAAA...`, without a host name before it";
        faults.add("cluster_bastion.host_key", problem);
    }
}

impl Bastion {
    pub fn pinned_key(&self) -> Option<String> {
        let is_key = |line: &str| PublicKey::from_openssh(line).is_ok();
        let lines = public_keys::lines(self.host_key.as_ref()?, is_key).ok()?;
        let [line] = &lines[..] else {
            return None;
        };
        let mut key = PublicKey::from_openssh(line).ok()?;
        key.set_comment("");
        key.to_openssh().ok()
    }
}
