//! A state as the rest of Muster sees a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use muster_inventory::fault::Faults;
use muster_inventory::spec::{LOGIN_GROUP, Pick, Spec, VolumeKey, VolumeSource};
use serde_json::Value;

use super::clouds::{Cloud, HOST_KEYS, Part, VOLUME_NOTES};
use super::names::{EXISTING, OWN_TAG, device_id, image_key, volume_key};
use super::record::{check_owner, location};
use super::state::{State, last_part, text};
use crate::observed::networking::{Group, Networking, Port, PortKey, PublicAddress};
use crate::observed::{
    AddressId, Attachment, Disk, Flavor, FlavorId, GroupId, HostKeys, Image, ImageId, NetworkId,
    Observed, PortId, Server, ServerId, ServerState, SubnetId, Topology, Volume, VolumeId,
    VolumeNotes,
};

/// `age` is the seconds since a plan was last applied, when any server may have started.
pub fn observe(cloud: &Cloud, spec: &Spec, state: &State, age: u64) -> Result<Observed, Faults> {
    check_owner(cloud, spec, state)?;
    let keys: BTreeMap<ServerId, HostKeys> = state.record(HOST_KEYS).unwrap_or_default();
    let servers = state.all(cloud.resource(Part::Server));
    let mut servers =
        Vec::from_iter(servers.map(|(host, values)| server(cloud, spec, state, host, values, age)));
    for server in &mut servers {
        if let Some(keys) = keys.get(&server.id) {
            server.host_keys = keys.clone();
        }
    }
    let picks = BTreeSet::from_iter(spec.nodes.values().map(|node| &node.image));
    Ok(Observed {
        location: location(spec),
        volumes: volumes(cloud, spec, state),
        images: picks
            .into_iter()
            .filter_map(|pick| image(state, pick))
            .collect(),
        topology: Topology::Ports(networking(cloud, spec, state, &servers)),
        servers,
        ..Observed::default()
    })
}

pub(crate) fn image(state: &State, pick: &Pick) -> Option<Image> {
    let id = state.images.get(&image_key(pick))?.clone()?;
    Some(Image {
        name: pick.to_string(),
        id: ImageId(id),
        created: 0,
        ready: true,
        needs: Default::default(),
        answers: Some(pick.clone()),
    })
}

fn server(
    cloud: &Cloud,
    spec: &Spec,
    state: &State,
    host: &str,
    values: &Value,
    age: u64,
) -> Server {
    let tags = values
        .pointer(cloud.server_tags)
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let tags = BTreeMap::from_iter(
        tags.filter_map(|(name, value)| Some((name.strip_prefix(OWN_TAG)?, value.as_str()?))),
    );
    let tag = |name| tags.get(name).copied().unwrap_or_default();
    let mut boot = tag("boot").splitn(3, ' ').map(str::to_owned);
    let mut size = tag("flavor")
        .split(' ')
        .map(|it| it.parse::<u32>().unwrap_or_default());
    let flavor = text(values, cloud.server_flavor).unwrap_or_default();
    let power = text(values, cloud.server_state)
        .filter(|_| state.refreshed.iter().any(|it| it.covers(host)));
    let port = state.get(cloud.resource(Part::Port), host);
    Server {
        id: ServerId(text(values, cloud.server_id).unwrap_or_default().into()),
        mark: Some(spec.mark.clone()),
        host: host.to_owned(),
        zone: None,
        hypervisor: None,
        scratch_volume: None,
        login: None,
        fqdn: spec
            .nodes
            .get(host)
            .map_or_else(|| format!("{host}.{}", spec.domain()), |it| it.fqdn.clone()),
        state: match power.map(str::to_lowercase).as_deref() {
            Some("stopped" | "stopping" | "terminated" | "suspended") => ServerState::Stopped,
            _ => ServerState::Running { for_seconds: age },
        },
        flavor: Flavor {
            id: FlavorId(flavor.into()),
            name: flavor.into(),
            vcpus: size.next().unwrap_or_default(),
            ram_mib: size.next().unwrap_or_default().into(),
            gpus: size.next().unwrap_or_default(),
            disk_gb: 0,
        },
        address: port
            .and_then(|it| address(it, cloud.port_address))
            .unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
        disk: Disk {
            image: ImageId(tag("image").into()),
            admin_user: boot.next().unwrap_or_default(),
            user_data_digest: boot.next().unwrap_or_default(),
        },
        host_keys: HostKeys {
            throwaway: boot.next(),
            lasting: Vec::new(),
        },
        placement: (tags.iter().filter(|(name, _)| name.starts_with("node_")))
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect(),
        metadata: BTreeMap::new(),
        boots_from_volume: false,
    }
}

fn address(values: &Value, pointer: &str) -> Option<IpAddr> {
    text(values, pointer)?.parse().ok()
}

/// The host of each attachment, by its key.
pub(crate) fn attached_to<'a>(cloud: &Cloud, state: &'a State) -> BTreeMap<&'a str, &'a str> {
    let servers = state.all(cloud.resource(Part::Server));
    let hosts = BTreeMap::from_iter(
        servers.filter_map(|(host, it)| Some((last_part(text(it, "/id")?), host))),
    );
    let attachments = state.all(cloud.resource(Part::Attachment));
    attachments
        .filter_map(|(key, attachment)| {
            Some((
                key,
                *hosts.get(&last_part(text(attachment, cloud.attachment_server)?))?,
            ))
        })
        .collect()
}

fn volumes(cloud: &Cloud, spec: &Spec, state: &State) -> Vec<Volume> {
    let hosts = attached_to(cloud, state);
    let notes: BTreeMap<String, VolumeNotes> = state.record(VOLUME_NOTES).unwrap_or_default();
    let volume = |key: &str, name: String, owner: Option<VolumeKey>| {
        let attachment = hosts.get(key).and_then(|host| {
            let mut entries = spec.nodes.get(*host).into_iter().flat_map(|it| &it.volumes);
            let user = entries
                .find(|it| matches!(&it.source, VolumeSource::Existing(given) if *given == name));
            let unlabelled = VolumeKey {
                host: Some(host.to_string()),
                label: String::new(),
            };
            Some(Attachment {
                server: ServerId(
                    text(
                        state.get(cloud.resource(Part::Server), host)?,
                        cloud.server_id,
                    )?
                    .into(),
                ),
                key: Some(
                    user.map(|it| it.key.clone())
                        .or(owner.clone())
                        .unwrap_or(unlabelled),
                ),
            })
        });
        let device = state
            .get(cloud.resource(Part::Attachment), key)
            .and_then(|it| device_id(cloud, it, &name));
        let values = state
            .get(cloud.resource(Part::Volume), key)
            .unwrap_or(&Value::Null);
        Volume {
            id: VolumeId(device.unwrap_or(name.clone())),
            size_gb: values
                .pointer(cloud.volume_size)
                .and_then(Value::as_u64)
                .unwrap_or_default() as u32,
            kind: text(values, cloud.volume_type).map(str::to_owned),
            owner: owner.map(|key| (spec.mark.clone(), key)),
            notes: notes.get(key).cloned().unwrap_or_default(),
            name,
            attachment,
            zone: None,
        }
    };
    let own = state.all(cloud.resource(Part::Volume)).map(|(key, _)| {
        let owner = volume_key(key);
        volume(key, owner.name(spec.name()), Some(owner))
    });
    let mut volumes = Vec::from_iter(own);
    // The module looks for the others, and fails if one is not there.
    let wanted = spec
        .nodes
        .values()
        .flat_map(|it| &it.volumes)
        .filter_map(|volume| match &volume.source {
            VolumeSource::Existing(given) if volumes.iter().all(|own| own.name != *given) => {
                Some(&**given)
            }
            _ => None,
        });
    let others = BTreeSet::from_iter(
        hosts
            .keys()
            .filter_map(|key| key.strip_prefix(EXISTING))
            .chain(wanted),
    );
    volumes.extend(
        others
            .into_iter()
            .map(|given| volume(&format!("{EXISTING}{given}"), given.into(), None)),
    );
    volumes
}

/// As much as tells the way to each server.
fn networking(cloud: &Cloud, spec: &Spec, state: &State, servers: &[Server]) -> Networking {
    let login = GroupId(LOGIN_GROUP.into());
    let mut networking = Networking {
        groups: vec![Group {
            id: login.clone(),
            name: LOGIN_GROUP.into(),
            owner: Some((spec.mark.clone(), LOGIN_GROUP.into())),
            description: String::new(),
            rules: BTreeSet::new(),
        }],
        ..Networking::default()
    };
    for Server {
        host,
        id,
        address: private,
        ..
    } in servers
    {
        let mut places = cloud.public_addresses.iter();
        let public =
            places.find_map(|(resource, pointer)| address(state.get(resource, host)?, pointer));
        let admits_ssh = match spec.nodes.get(host) {
            Some(node) => node.interfaces[0].groups.iter().any(|it| it == LOGIN_GROUP),
            None => public.is_some(),
        };
        let key = PortKey {
            host: host.clone(),
            number: 0,
            is_access: true,
        };
        networking.ports.push(Port {
            id: PortId(host.clone()),
            owner: Some((spec.mark.clone(), key)),
            network: NetworkId(String::new()),
            addresses: vec![(SubnetId(String::new()), *private)],
            server: Some(id.clone()),
            groups: admits_ssh.then(|| login.clone()).into_iter().collect(),
            port_security: None,
            vnic_type: String::new(),
            profile: Default::default(),
        });
        networking
            .addresses
            .extend(public.map(|address| PublicAddress {
                id: AddressId(host.clone()),
                address,
                owner: None,
                port: Some(PortId(host.clone())),
            }));
    }
    networking
}
