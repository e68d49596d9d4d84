//! How the nodes mount `cluster_shares`. It holds keys, so it is in none of the values that Ansible sees.

use muster_inventory::spec::Spec;
use muster_inventory::vars::ShareProtocol;
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};

use crate::observed::Owned;
use crate::observed::shares::Client;
use crate::share_access;

#[derive(Clone, Deserialize, Serialize)]
pub struct CloudShare {
    pub path: String,
    pub source: String,
    pub options: Vec<String>,
    /// For CephFS, the client's name and key.
    pub ceph_user: Option<(String, Secret)>,
}

/// It fails unless all can be mounted, since a manifest that lacked one would unmount it.
pub fn of(spec: &Spec, owned: &Owned) -> Result<Vec<CloudShare>, String> {
    let shares = spec.shares.iter().map(|wanted| {
        let lacks = |what: &str| {
            format!(
                "the share `{}` of cluster_shares {what}; run provision.yml first",
                wanted.label
            )
        };
        let share = share_access::find(owned, wanted).ok().flatten();
        let share = share.ok_or_else(|| lacks("is not there"))?;
        let source =
            share_access::source(spec, owned, share).ok_or_else(|| lacks("is not served yet"))?;
        let in_force = || share.rules.iter().filter(|rule| rule.is_in_force);
        let user = share_access::ceph_user(spec, share);
        let is_users = |client: &Client| matches!(client, Client::CephUser(it) if *it == user);
        let key = in_force()
            .find(|rule| is_users(&rule.access.client))
            .and_then(|rule| rule.key.clone());
        let is_admitted = match share.protocol {
            Some(ShareProtocol::Cephfs) => key.is_some(),
            _ => in_force().next().is_some(),
        };
        if !is_admitted {
            return Err(lacks("does not admit the cluster yet"));
        }
        let options = share
            .mount_options
            .iter()
            .chain(&wanted.mount_options)
            .cloned();
        Ok(CloudShare {
            path: wanted.mount_point.clone(),
            source: source.clone(),
            options: options
                .chain(wanted.read_only.then(|| "ro".into()))
                .collect(),
            ceph_user: key.map(|key| (user, key)),
        })
    });
    shares.collect()
}
