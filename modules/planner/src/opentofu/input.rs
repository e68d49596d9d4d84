//! The variables of a cloud's module: the `Spec` with every choice made, and what has to stay as it is.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{
    EFA, GPU_TYPE, Node, NodeVolume, PLACEMENT_GROUP, Pick, Public, ROOT_SIZE, ROOT_TYPE,
    SERVER_GROUP, SPOT_EVICTION, SPOT_PRICE, Spec, VolumeKey, VolumeSource, ZONE,
};
use muster_slurm::hostlist;
use serde_json::{Map, Value, json};

use super::clouds::{Cloud, DNS, HOST_KEYS, Part};
use super::duties::Duties;
use super::names::{
    EXISTING, OWN_TAG, cloud_name, digest, image_key, key_text, prefix, server_name, slot,
    volume_key,
};
use super::observe::attached_to;
use super::record::Record;
use super::state::{State, text};
use super::{rules, tags, templates};
use crate::catalog::image_variable;
use crate::cloud_config;
use crate::observed::{HostKeys, Observed, Owned, ServerId, ServerState, VolumeNotes};

pub const ROOT_GB: u32 = 32;

pub struct FirstBoot {
    pub user_data: String,
    pub host_key: String,
}

/// Made anew by each run, for every host, since OpenTofu may find that any server has to be created.
pub struct FirstBoots {
    pub hosts: BTreeMap<String, FirstBoot>,
    /// A public key whose private half nobody has.
    pub unused_key: String,
}

pub(crate) struct Input<'a> {
    pub cloud: &'a Cloud,
    pub spec: &'a Spec,
    pub state: &'a State,
    pub owned: &'a Owned<'a>,
    pub boots: &'a FirstBoots,
    /// The hosts that get a new root disk, and its image.
    pub fresh: &'a BTreeMap<&'a str, Pick>,
    pub deleted_volumes: &'a BTreeSet<VolumeKey>,
    pub duties: Option<&'a Duties>,
    pub templates: &'a templates::Keys,
}

impl Input<'_> {
    fn members(&self) -> impl Iterator<Item = &Node> {
        self.spec.nodes.values().filter(|_| !self.spec.is_absent())
    }

    /// Those whose servers are OpenTofu's.
    fn hosts(&self) -> impl Iterator<Item = &Node> {
        self.members().filter(|it| !it.pool)
    }

    fn pool(&self) -> Map<String, Value> {
        let pool = self.members().filter(|it| it.pool).map(|node| {
            let mut input = self.node(node);
            (input["boot"], input["has_image"], input["is_stopped"]) =
                (Value::Null, Value::Null, false.into());
            input["fallbacks"] = node.fallbacks.iter().map(Pick::to_string).collect();
            input["root_types"] = node
                .flavors()
                .map(|it| (it.to_string(), json!(self.root_type(node, it))))
                .collect();
            input["template"] = json!(self.templates[&node.name]);
            (node.name.clone(), input)
        });
        pool.collect()
    }

    /// Control's host, if its server stays and has an identity now.
    fn has_identity(&self) -> Option<&String> {
        let (cloud, control) = (self.cloud, &self.spec.control);
        let server = self.state.get(cloud.resource(Part::Server), control);
        let stays = !self.spec.is_absent() && !self.fresh.contains_key(&**control);
        // A site may have given control one of its own.
        let is_musters = cloud
            .resources(Part::Identity)
            .any(|it| self.state.all(it).next().is_some());
        (stays && is_musters && server.is_some_and(|it| text(it, cloud.server_identity).is_some()))
            .then_some(control)
    }

    fn pick<'a>(&'a self, node: &'a Node) -> &'a Pick {
        self.fresh.get(&*node.name).unwrap_or(&node.image)
    }

    pub fn variables(&self) -> Value {
        let (spec, vars) = (self.spec, &self.spec.vars);
        let existing = spec.nodes[&spec.control].interfaces[0].network.as_ref();
        let mut host_keys: BTreeMap<ServerId, HostKeys> =
            self.state.record(HOST_KEYS).unwrap_or_default();
        let servers = BTreeSet::from_iter(self.owned.servers.values().map(|it| &it.id));
        host_keys.retain(|id, _| servers.contains(id));
        let (volumes, attachments) = self.volumes();
        let pool = self.pool();
        let control = self.duties.map(|it| {
            let rebuilds = it
                .rebuilds
                .iter()
                .filter(|host| spec.nodes.get(*host).is_some_and(|it| !it.pool));
            json!({"host": spec.control, "rebuilds": Vec::from_iter(rebuilds)})
        });
        let user_data = self
            .hosts()
            .map(|it| (it.name.clone(), json!(self.boots.hosts[&it.name].user_data)));
        json!({
            "cluster": {
                "name": spec.name(),
                "prefix": prefix(spec),
                "mark": Record::of(spec),
                "tags": {"muster_cluster": spec.name(), "muster_id": spec.mark.cluster_id},
                "cloud": vars.cluster_cloud,
                "region": vars.cluster_region,
                "resource_group": vars.cluster_resource_group,
                "network": {
                    "own": existing.is_none() && !spec.is_absent(),
                    "existing": existing.filter(|_| !spec.is_absent()),
                    "cidr": spec.cidr,
                    "nameservers": vars.cluster_dns_nameservers,
                },
                "subnets": self.subnets(),
                "groups": rules::groups(spec),
                "existing_groups": rules::existing_groups(spec),
                "rules": rules::rules(spec),
                "images": self.images(),
                "nodes": Map::from_iter(self.hosts().map(|it| (it.name.clone(), self.node(it)))),
                "templates": templates::of(spec.name(), &pool),
                "pool": pool,
                "control": control,
                "duties": self.duties,
                "has_identity": self.has_identity(),
                "volume_notes": self.volume_notes(&volumes),
                "volumes": volumes,
                "attachments": attachments,
                "unused_key": self.boots.unused_key,
                "host_keys": host_keys,
                "dns": self.state.record::<Value>(DNS),
                "new_records": [],
            },
            "user_data": Map::from_iter(user_data),
        })
    }

    fn node(&self, node: &Node) -> Value {
        let (spec, set) = (self.spec, |variable| node.placement.get(variable));
        let name = format!("{}-{}", spec.name(), node.name);
        let server = self
            .owned
            .servers
            .get(&*node.name)
            .filter(|_| !self.fresh.contains_key(&*node.name));
        let own_tags = fixed(self.cloud, node)
            .into_iter()
            .map(|(name, value)| (format!("{OWN_TAG}{name}"), value));
        let (admin, digest) = (
            &spec.vars.cluster_admin_user,
            cloud_config::digest(spec, node),
        );
        json!({
            "name": server_name(spec, &node.name),
            "fqdn": node.fqdn,
            "flavor": node.flavor.to_string(),
            "image": image_key(self.pick(node)),
            "has_image": server.map(|it| &it.disk.image),
            "image_plan": node.image_plan,
            "is_stopped": server.is_some_and(|it| it.state == ServerState::Stopped),
            "boot": tags::boot(admin, &digest, &self.boots.hosts[&node.name].host_key),
            "metadata": BTreeMap::from_iter(node.metadata.clone().into_iter().chain(own_tags)),
            "zone": set(ZONE),
            "subnet": subnet_key(node),
            "address": node.address,
            "groups": BTreeSet::from_iter(&node.interfaces[0].groups),
            "public": node.public != Public::No,
            "allocates": node.public == Public::Allocated,
            "public_name": cloud_name(&format!("{name}.public")),
            "public_address": node.public.given().filter(|_| matches!(node.public, Public::Address(_))),
            "public_id": node.public.given().filter(|_| matches!(node.public, Public::Id(_))),
            "root_size": set(ROOT_SIZE).and_then(|it| it.parse().ok()).unwrap_or(ROOT_GB),
            "root_type": self.root_type(node, &node.flavor),
            "spot": set(SPOT_EVICTION).map(|it| json!({"eviction": it, "max_price": set(SPOT_PRICE)})),
            "efa": set(EFA).is_some(),
            "placement_group": set(PLACEMENT_GROUP),
            "server_group": set(SERVER_GROUP),
            "gpu_type": set(GPU_TYPE),
            "gpus": node.gpus,
        })
    }

    fn root_type<'a>(&self, node: &'a Node, flavor: &Pick) -> Option<&'a str> {
        let given = node.placement.get(ROOT_TYPE).map(String::as_str);
        given.or(self.usual_disk_type(flavor))
    }

    fn usual_disk_type(&self, flavor: &Pick) -> Option<&'static str> {
        let types = self.cloud.disk_types.as_ref()?;
        Some((types.usual)(&flavor.to_string()))
    }

    /// Those of an existing network, each looked up once.
    fn subnets(&self) -> Map<String, Value> {
        let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in self
            .members()
            .filter(|it| it.interfaces[0].network.is_some())
        {
            users.entry(subnet_key(node)).or_default().push(node);
        }
        let subnets = users.into_iter().map(|(key, nodes)| {
            let hosts = hostlist::fold(nodes.iter().map(|it| &it.name));
            (key, json!({"name": nodes[0].interfaces[0].subnet, "zone": nodes[0].placement.get(ZONE), "hosts": hosts}))
        });
        subnets.collect()
    }

    /// The cloud may have retired the image of a server that stays.
    fn images(&self) -> Map<String, Value> {
        let mut waiting: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in self.members() {
            let hosts = waiting.entry(self.pick(node)).or_default();
            let is_new = self.fresh.contains_key(&*node.name)
                || node.pool
                || self.duties.is_some_and(|it| it.has(&node.name))
                || !self.owned.servers.contains_key(&*node.name);
            hosts.extend(is_new.then_some(&node.name));
        }
        let images = waiting.into_iter().map(|(pick, hosts)| {
            let mut image = look_up(self.cloud, pick);
            image["needed"] = (!hosts.is_empty()).into();
            image["if_missing"] = format!(
                "{} on {}: no image matches {pick}; write one that is not your own as OWNER/NAME.",
                image_variable(pick),
                hostlist::fold(hosts)
            )
            .into();
            (image_key(pick), image)
        });
        images.collect()
    }

    /// A volume that no host uses stays as the state has it.
    fn volumes(&self) -> (Map<String, Value>, Map<String, Value>) {
        let (cloud, cluster) = (self.cloud, self.spec.name());
        let mut volumes = Map::new();
        for (key, volume) in self
            .owned
            .volumes
            .iter()
            .filter(|(key, _)| !self.deleted_volumes.contains(key))
        {
            let values = self.state.get(cloud.resource(Part::Volume), &key_text(key));
            let zone = values.and_then(|it| text(it, cloud.volume_zone));
            let kept = json!({
                "name": cloud_name(&volume.name), "size": volume.size_gb, "type": volume.kind, "description": volume.name, "zone": zone, "host": null,
            });
            volumes.insert(key_text(key), kept);
        }
        let (mut attachments, hosts) = (Map::new(), attached_to(cloud, self.state));
        let mut taken: BTreeMap<&str, BTreeMap<&str, u64>> = BTreeMap::new();
        for (key, values) in self.state.all(cloud.resource(Part::Attachment)) {
            taken
                .entry(hosts.get(key).unwrap_or(&""))
                .or_default()
                .extend(slot(values).map(|it| (key, it)));
        }
        for node in self.hosts() {
            let taken = taken.remove(&*node.name).unwrap_or_default();
            let mut free = (0..).filter(|slot| !taken.values().any(|it| it == slot));
            for wanted in &node.volumes {
                let key = self.attachment_key(wanted);
                if let VolumeSource::Own {
                    size_gb,
                    kind,
                    description,
                } = &wanted.source
                {
                    let (name, has) = (
                        wanted.key.name(cluster),
                        self.owned.volumes.get(&wanted.key),
                    );
                    let volume = json!({
                        "name": cloud_name(&name),
                        "size": size_gb,
                        "type": kind.as_deref().or(has.and_then(|it| it.kind.as_deref())).or(self.usual_disk_type(&node.flavor)),
                        "description": description.as_ref().unwrap_or(&name),
                        "zone": null,
                    });
                    volumes.insert(key.clone(), volume);
                }
                if let Some(volume) = volumes.get_mut(&key) {
                    volume["host"] = json!(node.name);
                }
                let attachment = json!({
                    "host": node.name,
                    "existing": key.strip_prefix(EXISTING),
                    "slot": taken.get(&*key).copied().or_else(|| free.next()),
                    "serial": format!("m{:.19}", digest(&format!("{cluster}/{key}"))),
                });
                attachments.insert(key, attachment);
            }
        }
        (volumes, attachments)
    }

    /// A volume that the state lacks is one that OpenTofu will make empty.
    fn volume_notes(&self, volumes: &Map<String, Value>) -> BTreeMap<String, VolumeNotes> {
        let notes = volumes.keys().map(|key| {
            let found = self.owned.volumes.get(&volume_key(key));
            let notes = found.map_or_else(VolumeNotes::of_new_volume, |it| it.notes.clone());
            (key.clone(), notes)
        });
        notes.collect()
    }

    fn attachment_key(&self, wanted: &NodeVolume) -> String {
        let own = self
            .owned
            .candidates(wanted)
            .into_iter()
            .find_map(|it| it.owner.as_ref());
        match (&wanted.source, own) {
            (_, Some((_, key))) => key_text(key),
            (VolumeSource::Existing(given), _) => format!("{EXISTING}{given}"),
            _ => key_text(&wanted.key),
        }
    }
}

/// For a site's own resources beside a cluster that Muster makes itself.
pub fn site_input(spec: &Spec, observed: &Observed) -> Value {
    let owned = observed.owned_by(&spec.mark);
    let lasting = owned
        .servers
        .iter()
        .filter(|(host, _)| !spec.is_in_pool(host));
    let nodes = lasting.map(|(host, server)| {
        let port = owned.access_port(host);
        let values = json!({
            "id": server.id,
            "address": server.address,
            "public_address": owned.public_address(server),
            "network_id": port.map(|it| &it.network),
            "subnet_id": port.and_then(|it| it.addresses.first()).map(|(subnet, _)| subnet),
        });
        (host.to_string(), values)
    });
    json!({"cluster": {"name": spec.name(), "mark": Record::beside(spec, observed), "nodes": Map::from_iter(nodes)}})
}

/// What only a new server can change. The providers overlook the removal of some of these.
pub(crate) fn fixed(cloud: &Cloud, node: &Node) -> BTreeMap<String, String> {
    let mut fixed = node.placement.clone();
    fixed.remove(ZONE);
    if cloud.spot_fixes_flavor && fixed.contains_key(SPOT_EVICTION) {
        fixed.insert("node_flavor_name".into(), node.flavor.to_string());
    }
    if fixed.contains_key(GPU_TYPE) {
        fixed.insert(
            "node_gpus".into(),
            node.gpus.unwrap_or_default().to_string(),
        );
    }
    fixed
}

fn subnet_key(node: &Node) -> String {
    let [subnet, zone] = [node.interfaces[0].subnet.as_ref(), node.placement.get(ZONE)];
    format!(
        "{}@{}",
        subnet.map_or("", |it| it),
        zone.map_or("", |it| it)
    )
}

fn look_up(cloud: &Cloud, pick: &Pick) -> Value {
    let given = pick.to_string();
    let is_id = match pick {
        Pick::NameOrId(_) => ["ami-", "projects/", "https://", "/"]
            .iter()
            .any(|it| given.starts_with(it)),
        _ => matches!(pick, Pick::Id(_)),
    };
    let given = match &*given {
        "debian-13" => cloud.debian_image,
        given => given,
    };
    let (owner, name) = given
        .split_once('/')
        .map_or((None, given), |(owner, name)| (Some(owner), name));
    match pick {
        _ if is_id => json!({"id": given, "owner": null, "name": null, "pattern": null}),
        Pick::Pattern(_) => json!({"id": null, "owner": owner, "name": null, "pattern": name}),
        _ => json!({"id": null, "owner": owner, "name": name, "pattern": null}),
    }
}
