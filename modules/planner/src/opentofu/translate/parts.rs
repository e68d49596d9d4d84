//! What the changes of one thing's resources mean: for its fields, its jobs and its data.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

use super::fields;
use super::resource::{Unmount, action, plain_fields, reason_for};
use crate::observed::Owned;
use crate::opentofu::clouds::{Cloud, Part};
use crate::opentofu::names::{EXISTING, volume_key};
use crate::opentofu::request::{Request, forcing};
use crate::opentofu::state::{ResourceChange, State, text};
use crate::plan::{Action, Change, Effect, Field, Plan, Reason, Scope, Subject};

/// Above this size an Azure disk is of another kind, and cannot get there while its server runs.
const AZURE_SMALL_DISK_GB: u64 = 4096;

pub(crate) struct Translation<'a> {
    pub cloud: &'a Cloud,
    pub spec: &'a Spec,
    pub scope: &'a Scope,
    pub request: &'a Request,
    pub state: &'a State,
    pub owned: &'a Owned<'a>,
    pub attached_to: BTreeMap<&'a str, &'a str>,
    pub review: &'a Plan,
    /// The hosts whose servers are deleted or replaced.
    pub going: BTreeSet<&'a str>,
    pub interrupted: BTreeSet<String>,
    pub unmounts: Vec<Unmount>,
    pub faults: Faults,
}

impl Translation<'_> {
    pub fn change(
        &mut self,
        subject: Subject,
        parts: &[(Option<Part>, &ResourceChange)],
    ) -> Option<Change> {
        let changing = Vec::from_iter(
            parts
                .iter()
                .filter_map(|(part, it)| Some((*part, *it, action(it)?))),
        );
        let is_main = |part| {
            use Part::*;
            !matches!(
                part,
                Some(Power | OnPort | OnPublicAddress | Attachment | Rule | OnNetwork)
            )
        };
        let all =
            |wanted| changing.len() == parts.len() && changing.iter().all(|it| it.2 == wanted);
        let (_, first, _) = changing.first()?;
        let (lead, action) = match changing.iter().find(|it| is_main(it.0)) {
            Some((_, main, action)) => (main, *action),
            // Google Cloud's groups are nothing but their rules.
            None if matches!(subject, Subject::SecurityGroup { .. }) && all(Action::Create) => {
                (first, Action::Create)
            }
            None if matches!(subject, Subject::SecurityGroup { .. }) && all(Action::Delete) => {
                (first, Action::Delete)
            }
            None => (first, Action::Update),
        };
        let reason = reason_for(self.spec, lead, action);
        let mut change = Change {
            subject,
            action,
            reason,
            fields: Vec::new(),
            steps: Vec::new(),
        };
        for &(part, resource, action) in &changing {
            let fields = match part {
                Some(Part::Server) => self.server(resource, &mut change),
                Some(Part::Volume) => self.volume(resource, &mut change),
                Some(Part::Attachment) => self.attachment(resource, action, change.action),
                _ => self.other(part, resource, action, change.action),
            };
            change.fields.extend(fields);
        }
        // A volume that only follows its host to a new server.
        if change.action == Action::Update
            && change.fields.is_empty()
            && changing.iter().all(|it| it.0 == Some(Part::Attachment))
        {
            return None;
        }
        self.check_scope(&change);
        Some(change)
    }

    fn server(&mut self, resource: &ResourceChange, change: &mut Change) -> Vec<Field> {
        let (host, delta, cloud) = (resource.key(), &resource.change, self.cloud);
        let (node, server) = (self.spec.nodes.get(host), self.owned.servers.get(host));
        let [from, to] = [&delta.before, &delta.after]
            .map(|it| text(it, cloud.server_flavor).map(str::to_owned));
        let flavor = Field::new("flavor", from, to);
        let image = text(&delta.after, &format!("{}/muster_image", cloud.server_tags));
        let image = Field::new(
            "image",
            server.map(|it| it.disk.image.to_string()),
            image.map(str::to_owned),
        );
        if self.going.contains(host) {
            self.interrupted.insert(host.into());
        }
        match (change.action, node.zip(server)) {
            (Action::Create, _) => {
                let settings = node
                    .into_iter()
                    .flat_map(|it| &it.placement)
                    .map(|(name, value)| Field::added(name, value));
                [flavor, image].into_iter().chain(settings).collect()
            }
            (Action::Replace, Some((node, server))) => {
                let mut causes = forcing(cloud, node, server);
                if causes.is_empty() && !matches!(self.scope, Scope::Rebuild { .. }) {
                    causes = fields::forcing(delta);
                }
                if resource.action_reason == "replace_by_triggers" {
                    causes.push(
                        Field::added(fields::PORT, "a new one").with(Effect::ForcesReplacement),
                    );
                }
                if matches!(self.scope, Scope::Rebuild { .. })
                    && causes.is_empty()
                    && flavor.from == flavor.to
                {
                    (change.action, change.reason) = (Action::Rebuild, Reason::Requested);
                    return vec![image];
                }
                if self.spec.vars.cluster_replace.contains(&node.name) {
                    change.reason = Reason::Requested;
                }
                causes.into_iter().chain([flavor, image]).collect()
            }
            (Action::Update, _) => {
                let mut shown = Vec::new();
                for attribute in fields::changed(delta) {
                    let restarts = !cloud.live.contains(&attribute)
                        && server.is_some_and(|it| it.is_running());
                    self.interrupted.extend(restarts.then(|| host.to_owned()));
                    let fields = match cloud.server_flavor[1..] == *attribute {
                        true => vec![flavor.clone()],
                        false => fields::of(delta, attribute),
                    };
                    shown.extend(fields.into_iter().map(|field| Field {
                        effect: restarts.then_some(Effect::Restarts),
                        ..field
                    }));
                }
                shown
            }
            _ => Vec::new(),
        }
    }

    /// Whatever OpenTofu makes of an edit or a site's template, only a volume that was named for it is deleted.
    fn volume(&mut self, resource: &ResourceChange, change: &mut Change) -> Vec<Field> {
        let (key, delta, cloud) = (resource.key(), &resource.change, self.cloud);
        let [from, to] = [&delta.before, &delta.after]
            .map(|it| it.pointer(cloud.volume_size).and_then(|it| it.as_u64()));
        let mut size = Field::new(
            "size",
            from.map(|it| format!("{it} GB")),
            to.map(|it| format!("{it} GB")),
        );
        let is_named = self
            .review
            .changes
            .iter()
            .any(|it| it.subject == change.subject && it.action == Action::Delete);
        match change.action {
            Action::Delete if is_named => {
                change.reason = Reason::NamedForDeletion;
                vec![size.with(Effect::DestroysData)]
            }
            Action::Delete | Action::Replace => {
                let causes = fields::forcing(delta);
                let was = causes
                    .first()
                    .and_then(|it| it.from.as_ref())
                    .map(|it| format!(" to {it}"));
                let problem = format!(
                    "this would destroy the data of the volume {}, which cannot move or be made again; set it back{}",
                    volume_key(key).name(self.spec.name()),
                    was.unwrap_or_default()
                );
                let variable = causes.first().map_or("tf_cluster_templates", |it| &it.name);
                match self.attached_to.get(key) {
                    Some(host) => self.faults.add_for(host, variable, problem),
                    None => self.faults.add(variable, problem),
                }
                Vec::new()
            }
            Action::Create => vec![
                size,
                Field::new(
                    "type",
                    None,
                    text(&delta.after, cloud.volume_type).map(str::to_owned),
                ),
            ],
            _ if from == to => plain_fields(resource, Action::Update),
            _ => {
                let is_small = |size: Option<u64>| size < Some(AZURE_SMALL_DISK_GB);
                let needs_rest = is_small(from) != is_small(to)
                    || text(&delta.after, cloud.volume_type) == Some("Standard_LRS");
                if let Some(host) = self
                    .attached_to
                    .get(key)
                    .filter(|_| cloud.stops_to_grow_disks && needs_rest)
                {
                    self.interrupted.insert(host.to_string());
                    size = size.with(Effect::Restarts);
                }
                vec![size]
            }
        }
    }

    fn attachment(
        &mut self,
        resource: &ResourceChange,
        action: Action,
        of_volume: Action,
    ) -> Vec<Field> {
        let key = resource.key();
        let from = self
            .attached_to
            .get(key)
            .copied()
            .filter(|_| action != Action::Create);
        let to = self.request.variables["cluster"]["attachments"][key]["host"].as_str();
        let name = key
            .strip_prefix(EXISTING)
            .map_or_else(|| volume_key(key).name(self.spec.name()), str::to_owned);
        let volume = self.owned.all.volumes.iter().find(|it| it.name == name);
        if let Some((host, volume)) = from.zip(volume).filter(|_| action != Action::Update) {
            self.interrupted.insert(host.into());
            self.unmounts
                .extend(
                    volume
                        .attachment
                        .iter()
                        .flat_map(|it| &it.key)
                        .map(|key| Unmount {
                            host: host.into(),
                            name: name.clone(),
                            volume: volume.id.clone(),
                            key: key.clone(),
                            server_goes: self.going.contains(host),
                            volume_goes: of_volume == Action::Delete,
                        }),
                );
        }
        let field = Field::new(
            "attached_to",
            from.map(str::to_owned),
            to.map(str::to_owned),
        );
        match of_volume {
            _ if from.is_some_and(|it| self.going.contains(it)) && (from == to || to.is_none()) => {
                Vec::new()
            }
            Action::Update => vec![field.with(Effect::KeepsData)],
            _ => vec![field],
        }
    }

    fn other(
        &mut self,
        part: Option<Part>,
        resource: &ResourceChange,
        action: Action,
        of_whole: Action,
    ) -> Vec<Field> {
        let (key, delta) = (resource.key(), &resource.change);
        let marked = |name: &str, value: &str, comes: bool| match comes {
            true => Field::added(name, value),
            false => Field::removed(name, value),
        };
        let (comes, detail) = (
            action != Action::Delete,
            key.split_once('/').map_or(key, |it| it.1),
        );
        match (part, action) {
            (Some(Part::Power), _) => vec![Field::changed("state", "stopped", "running")],
            (Some(Part::Rule), _) => vec![marked("allows", detail, comes)],
            (Some(Part::Rules), _) => {
                let rules = fields::rules(delta)
                    .into_iter()
                    .map(|(rule, comes)| marked("allows", rule, comes));
                rules.collect()
            }
            (Some(Part::OnNetwork), _) if of_whole != Action::Delete => {
                vec![marked("with", &resource.address.replace('"', ""), comes)]
            }
            (Some(Part::OnPort), _) if key.contains('/') && of_whole == Action::Update => {
                vec![marked("security_group", detail, comes)]
            }
            (Some(Part::OnPublicAddress), _) => vec![marked("leads_to", key, comes)],
            (Some(Part::OnNetwork | Part::OnPort), _) => Vec::new(),
            (Some(Part::Network), Action::Create) => {
                Vec::from_iter(self.spec.cidr.map(|it| Field::added("cidr", it)))
            }
            (Some(Part::Port), Action::Create) => {
                let groups = self
                    .spec
                    .nodes
                    .get(key)
                    .map(|it| it.interfaces[0].groups.join(", "));
                vec![Field::new("security_groups", None, groups)]
            }
            (Some(Part::Port), Action::Update) => {
                // Azure restarts a server for a new address.
                let wanted = self
                    .spec
                    .nodes
                    .get(key)
                    .and_then(|it| it.address)
                    .map(|it| it.to_string());
                let has = self
                    .state
                    .get(resource.resource(), key)
                    .and_then(|it| text(it, self.cloud.port_address));
                let [from, to] = [&delta.before, &delta.after]
                    .map(|it| text(it, "/ip_configuration/0/subnet_id"));
                if from != to || wanted.is_some_and(|it| Some(&*it) != has) {
                    self.interrupted.insert(key.into());
                }
                plain_fields(resource, action)
            }
            (Some(_), Action::Create) => Vec::new(),
            _ => plain_fields(resource, action),
        }
    }

    /// OpenTofu adds to a target whatever it depends on.
    fn check_scope(&mut self, change: &Change) {
        let host = match &change.subject {
            Subject::Server { host } | Subject::Port { host, .. } => Some(host),
            _ => None,
        };
        let named = crate::render::subject(self.spec.name(), &change.subject);
        let is_removal = change.action == Action::Delete
            || (change.subject == Subject::Network
                && change.fields.iter().any(|it| it.to.is_none()));
        let is_of_identity = |it: &Field| it.name == self.cloud.identity_attribute();
        let only_gets_identity = host == Some(&self.spec.control)
            && change.action == Action::Update
            && change.fields.iter().all(is_of_identity);
        match self.scope {
            Scope::ViaSlurm(_) if !only_gets_identity => self.faults.add(
                "hosts",
                format!("the inventory also changes {named}; run provision.yml first"),
            ),
            Scope::Rebuild { .. } if change.action != Action::Rebuild => self.faults.add(
                "hosts",
                format!("the inventory also changes {named}; run provision.yml first"),
            ),
            Scope::Limit(hosts)
                if host.is_some_and(|it| !hosts.contains(it))
                    || (is_removal && !matches!(change.subject, Subject::PublicAddress { .. })) =>
            {
                self.faults.add(
                    "--limit",
                    format!("these hosts cannot change unless {named} does too; run without it"),
                )
            }
            _ => {}
        }
    }
}
