//! What OpenTofu is asked to plan.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::{EFA, Node, Pick, Spec};
use serde_json::{Value, json};

use super::clouds::{Cloud, DNS, HOST_KEYS, MARK, Part, VOLUME_NOTES};
use super::duties::{Duties, Flavors};
use super::input::{FirstBoots, Input, fixed};
use super::names::key_text;
use super::observe::attached_to;
use super::state::{State, list};
use super::templates;
use crate::dns::Records;
use crate::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use crate::plan::{Action, Effect, Field, Scope, Subject};
use crate::planner;

#[derive(PartialEq)]
pub struct Request {
    pub variables: Value,
    /// None means everything.
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    /// What control has afterwards.
    pub duties: Option<Duties>,
}

fn instance(resource: &str, key: &str) -> String {
    // HCL reads JSON's strings, but for its own two kinds of template.
    format!(
        "{resource}[{}]",
        json!(key)
            .to_string()
            .replace("${", "$${")
            .replace("%{", "%%{")
    )
}

/// The variables that have changed since the server was made, and need a new one.
pub(crate) fn forcing(cloud: &Cloud, node: &Node, server: &Server) -> Vec<Field> {
    let (has, wants) = (&server.placement, &fixed(cloud, node));
    let names = BTreeSet::from_iter(has.keys().chain(wants.keys()));
    let fields = names
        .into_iter()
        .map(|name| Field::new(name, has.get(name).cloned(), wants.get(name).cloned()));
    fields
        .filter(|it| it.from != it.to)
        .map(|it| it.with(Effect::ForcesReplacement))
        .collect()
}

impl Request {
    pub fn new(
        cloud: &Cloud,
        spec: &Spec,
        (state, observed): (&State, &Observed),
        scope: &Scope,
        (boots, flavors): (&FirstBoots, &Flavors),
    ) -> Result<Self, Faults> {
        let owned = &observed.owned_by(&spec.mark);
        let review = planner::review(spec, observed, scope)?;
        let templates = &templates::keys(spec);
        let duties = Duties::wanted(spec, (state, owned), scope, (flavors, templates))?;
        let deleted_volumes =
            &BTreeSet::from_iter(review.changes.iter().filter_map(
                |change| match &change.subject {
                    Subject::Volume(key) if change.action == Action::Delete => Some(key.clone()),
                    _ => None,
                },
            ));
        let (mut fresh, mut replace, mut faults) = (BTreeMap::new(), Vec::new(), Faults::default());
        for node in spec
            .nodes
            .values()
            .filter(|it| scope.covers(&it.name) && !spec.is_absent())
        {
            let host = &*node.name;
            if boots.hosts[host].user_data.len() > cloud.longest_user_data {
                let problem = format!(
                    "with Muster's own it is too long for the cloud, which takes {} bytes; move some into a hook",
                    cloud.longest_user_data
                );
                faults.add_for(host, "node_user_data", problem);
            }
            let Some(server) = owned.servers.get(host).filter(|_| !node.pool) else {
                continue;
            };
            let forcing = forcing(cloud, node, server);
            let image = match scope {
                Scope::Rebuild { image, .. } => {
                    image.clone().map_or(node.image.clone(), Pick::NameOrId)
                }
                _ if spec.vars.cluster_replace.contains(&node.name) || !forcing.is_empty() => {
                    node.image.clone()
                }
                _ => continue,
            };
            fresh.insert(host, image);
            replace.push(instance(cloud.resource(Part::Server), host));
            if forcing.iter().any(|it| it.name == EFA) {
                replace.push(instance(cloud.resource(Part::Port), host));
            }
        }
        if let Some(types) = cloud.disk_types.as_ref().filter(|_| !spec.is_absent()) {
            for node in spec.nodes.values().filter(|it| scope.covers(&it.name)) {
                let server = state.get(cloud.resource(Part::Server), &node.name);
                let staying = server.filter(|_| !fresh.contains_key(&*node.name));
                types.check(cloud.server_flavor, node, staying, owned, &mut faults);
            }
        }
        let variables = Input {
            cloud,
            spec,
            state,
            owned,
            boots,
            fresh: &fresh,
            duties: duties.as_ref(),
            templates,
            deleted_volumes,
        }
        .variables();
        let targets = targets(cloud, state, scope, &variables["cluster"]);
        faults.or(Self {
            variables,
            targets,
            replace,
            duties,
        })
    }

    /// For a look at the cloud, or a change that none of its servers is part of.
    pub fn for_no_host(
        cloud: &Cloud,
        spec: &Spec,
        (state, observed): (&State, &Observed),
        boots: &FirstBoots,
    ) -> Result<Self, Faults> {
        let duties = Duties::stored(state)?.filter(|_| !spec.is_absent());
        let (owned, fresh, deleted_volumes) = (
            &observed.owned_by(&spec.mark),
            &BTreeMap::new(),
            &BTreeSet::new(),
        );
        Ok(Self {
            variables: Input {
                cloud,
                spec,
                state,
                owned,
                boots,
                fresh,
                deleted_volumes,
                duties,
                templates: &templates::keys(spec),
            }
            .variables(),
            targets: Vec::new(),
            replace: Vec::new(),
            duties: duties.cloned(),
        })
    }

    pub fn only_host_keys(mut self, keys: &[(&ServerId, &HostKeys)]) -> Self {
        for (server, keys) in keys {
            self.variables["cluster"]["host_keys"][&server.0] = json!(keys);
        }
        self.targets = vec![HOST_KEYS.into()];
        self
    }

    pub fn only_volume_notes(mut self, notes: &[(&Volume, VolumeNotes)]) -> Self {
        for (volume, notes) in notes {
            if let Some((_, key)) = &volume.owner {
                self.variables["cluster"]["volume_notes"][key_text(key)] = json!(notes);
            }
        }
        self.targets = vec![VOLUME_NOTES.into()];
        self
    }

    /// `None` when the state has those records.
    pub fn only_dns(
        mut self,
        cloud: &Cloud,
        state: &State,
        zone: &str,
        ttl: u32,
        wanted: &Records,
    ) -> Option<Self> {
        let resource = cloud.resource(Part::Dns);
        let records = BTreeMap::from_iter(wanted.iter().map(|((name, kind), values)| {
            (
                format!("{name} {kind}"),
                json!({"name": name, "type": kind, "values": values}),
            )
        }));
        if records.is_empty()
            && state.all(resource).next().is_none()
            && self.variables["cluster"]["dns"].is_null()
        {
            return None;
        }
        let cluster = &mut self.variables["cluster"];
        cluster["new_records"] = records
            .keys()
            .filter(|key| state.get(resource, key).is_none())
            .cloned()
            .collect();
        cluster["dns"] = json!(
            (!records.is_empty()).then(|| json!({"zone": zone, "ttl": ttl, "records": records}))
        );
        self.targets = vec![resource.into(), DNS.into()];
        Some(self)
    }
}

/// A target takes in the whole of each resource that it depends on, unless some instance of that one is a target
/// too; so each has one, if only one that does not exist.
fn targets(cloud: &Cloud, state: &State, scope: &Scope, cluster: &Value) -> Vec<String> {
    let Some(hosts) = scope
        .hosts()
        .filter(|_| !matches!(scope, Scope::ViaSlurm(_)))
    else {
        return Vec::new();
    };
    let entries = |name: &str| cluster[name].as_object().into_iter().flatten();
    let mut of_hosts = BTreeSet::from(["-".to_owned()]);
    for (host, node) in entries("nodes")
        .chain(entries("pool"))
        .filter(|(host, _)| hosts.contains(*host))
    {
        of_hosts.insert(host.clone());
        let groups = list(&node["groups"]).filter_map(Value::as_str);
        of_hosts.extend(groups.map(|group| format!("{host}/{group}")));
    }
    let wanted =
        entries("attachments").filter_map(|(key, it)| Some((&**key, it["host"].as_str()?)));
    let of_volumes = wanted
        .chain(attached_to(cloud, state))
        .filter(|(_, host)| hosts.contains(*host));
    let of_volumes = BTreeSet::from_iter(of_volumes.map(|(key, _)| key).chain(["-"]));
    let mut targets = BTreeSet::from([MARK, VOLUME_NOTES].map(String::from));
    targets.extend(cloud.lookups.iter().map(|it| it.to_string()));
    for &(resource, part) in cloud.parts {
        if part.belongs_to_host() {
            let has = state
                .all(resource)
                .map(|(key, _)| key)
                .filter(|key| hosts.contains(host_of(key)));
            let wants = of_hosts
                .iter()
                .map(String::as_str)
                .filter(|key| part == Part::OnPort || !key.contains('/'));
            targets.extend(has.chain(wants).map(|key| instance(resource, key)));
        } else if part.belongs_to_volume() {
            targets.extend(of_volumes.iter().map(|key| instance(resource, key)));
        } else if ![Part::Dns, Part::Identity, Part::Template].contains(&part)
            && matches!(scope, Scope::Limit(_))
        {
            targets.insert(resource.into());
        }
    }
    targets.into_iter().collect()
}

pub(crate) fn host_of(key: &str) -> &str {
    key.split('/').next().unwrap_or_default()
}
