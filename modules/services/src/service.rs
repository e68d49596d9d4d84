//! What a service has to say of itself.

use std::collections::BTreeSet;

use muster_inventory::spec::Roles;
use muster_planner::resolved::ClusterValues;
use muster_protocol::faults::Faults;
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::context::{Context, Lacks};
use crate::distributions::Distribution;
use crate::manifest::Manifest;

/// A service, or the part of one that runs on one kind of node.
pub trait Service: 'static {
    /// Its role and tag, with which its variables start.
    const ROLE: &'static str;
    /// For a role of several parts, this part's name.
    const NAME: &'static str = Self::ROLE;
    /// The other roles and tags that run it.
    const ALSO_OF: &'static [&'static str] = &[];
    const SWITCH: Switch = Switch::AlwaysOn;
    /// A cluster without a scheduler does not have it.
    const NEEDS_SLURM: bool = false;
    /// In an inventory that has none of its groups, each of these variables switches it on for all hosts.
    const IMPLIED_BY: &'static [&'static str] = &[];
    /// As shell patterns, the variables of the makers' role that it runs.
    const MAKERS_VARIABLES: &'static [&'static str] = &[];
    /// Its variables. The doc comment describes the role.
    type Settings: DeserializeOwned + JsonSchema + Default + 'static;

    fn runs_on(place: &Place) -> bool {
        place.is_member
    }

    /// What the types cannot say. It needs no node, so `provision.yml` checks it too.
    fn check(_: &Self::Settings, _: &mut Faults) {}

    fn compile(settings: &Self::Settings, node: &Context, manifest: &mut Manifest) -> Compiled;

    /// What an image gets, so that a node has nothing to install.
    fn for_image(_: &Self::Settings, _: &Context) -> Result<node_service::Args, Lacks> {
        Ok(Default::default())
    }

    /// The names under which its `optional` requests are recorded. A record that no service names is switched off.
    fn records(_: &Self::Settings, _: &Context) -> Vec<String> {
        vec![Self::NAME.to_owned()]
    }

    /// The variables of other hosts that `compile` reads for a compute node, each with its host.
    fn reads_elsewhere(_: &Self::Settings, _: &ClusterValues) -> Vec<(String, &'static str)> {
        Vec::new()
    }
}

pub type Compiled = Result<(), Lacks>;

#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    AlwaysOn,
    /// It is on when one of these groups has a host.
    Groups(&'static [&'static str]),
    /// It runs only where a playbook or a hook names its role.
    RoleAlone,
}

/// A node, as far as it decides what runs there.
pub struct Place<'a> {
    pub roles: Roles,
    /// The node is in one of the service's groups, or the service needs none.
    pub is_member: bool,
    /// Users come in here: it is a login node, or control where there is none.
    pub is_way_in: bool,
    /// The node serves the portal of this name.
    pub serves: Option<&'a str>,
    /// The groups of the cluster that have a host.
    pub filled_groups: &'a BTreeSet<&'a str>,
}

/// For an image: only these packages.
pub fn packages(
    node: &Context,
    of: impl Fn(&Distribution) -> Vec<&'static str>,
) -> Result<node_service::Args, Lacks> {
    Ok(node_service::Args {
        packages: strings(of(node.distribution()?)),
        ..Default::default()
    })
}

pub fn strings(texts: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    texts.into_iter().map(|text| text.to_string()).collect()
}
