//! A state as the rest of Muster sees a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use muster_inventory::fault::Faults;
use muster_inventory::spec::{LOGIN_GROUP, Pick, Spec, VolumeKey, VolumeSource};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::clouds::{Cloud, HOST_KEYS, Part, VOLUME_NOTES};
use super::duties::Duties;
use super::names::{EXISTING, OWN_TAG, device_id, image_key, volume_key};
use super::record::{check_owner, location};
use super::state::{State, last_part, text};
use super::tags::{self, Tags};
use crate::observed::networking::{Group, Networking, Port, PortKey, PublicAddress};
use crate::observed::{
    AddressId, Attachment, Credential, Flavor, FlavorId, GroupId, HostKeys, Image, ImageId,
    NetworkId, Observed, PortId, Powers, Server, ServerId, ServerState, SubnetId, Topology, Volume,
    VolumeId, VolumeNotes,
};

/// `age` is the seconds since a plan was last applied, when any server may have started.
pub fn observe(cloud: &Cloud, spec: &Spec, state: &State, age: u64) -> Result<Observed, Faults> {
    check_owner(cloud, spec, state)?;
    let duties = Duties::stored(state)?;
    let keys: BTreeMap<ServerId, HostKeys> = state.record(HOST_KEYS).unwrap_or_default();
    let servers = state
        .all(cloud.resource(Part::Server))
        .map(|(host, values)| {
            let mut server = server(cloud, spec, state, host, values, age);
            if let Some(keys) = keys
                .get(&server.id)
                .filter(|_| !has_disk_of_control(cloud, values))
            {
                server.host_keys = keys.clone();
            }
            server
        });
    let servers = Vec::from_iter(servers);
    let picks = BTreeSet::from_iter(spec.nodes.values().map(|node| &node.image));
    // Only a plan looks images up.
    let images = match duties {
        Some(duties) if state.images.is_empty() => &duties.images,
        _ => &state.images,
    };
    let places = places(cloud, state, duties);
    Ok(Observed {
        location: location(spec),
        volumes: volumes(cloud, spec, state),
        images: picks
            .into_iter()
            .filter_map(|pick| image(images, pick))
            .collect(),
        topology: Topology::Ports(networking(spec, &places, &servers)),
        servers,
        credential: duties.map(|_| Credential {
            powers: Powers::ServersAndVolumes,
            maker: None,
            is_refused: false,
        }),
        unprepared: Duties::unprepared(duties, spec),
        flavors: duties.map(|it| it.flavors.clone()).unwrap_or_default(),
        ..Observed::default()
    })
}

/// The host keys of such a disk are in the cloud, and the state's may be old.
pub fn has_disks_of_control(cloud: &Cloud, state: &State) -> bool {
    let mut servers = state.all(cloud.resource(Part::Server));
    servers.any(|(_, values)| has_disk_of_control(cloud, values))
}

fn has_disk_of_control(cloud: &Cloud, server: &Value) -> bool {
    text(server, &format!("{}/{}", cloud.server_tags, tags::KEYS)).is_some()
}

pub(crate) fn image(images: &BTreeMap<String, Option<String>>, pick: &Pick) -> Option<Image> {
    let id = images.get(&image_key(pick))?.clone()?;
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
    let tags = Tags::from_iter(
        tags.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))),
    );
    let (disk, host_keys) = tags::read(&tags);
    let tags = BTreeMap::from_iter(
        tags.iter()
            .filter_map(|(name, value)| Some((name.strip_prefix(OWN_TAG)?, &**value))),
    );
    let mut size = tags
        .get("flavor")
        .copied()
        .unwrap_or_default()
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
        disk,
        host_keys,
        placement: (tags.iter().filter(|(name, _)| name.starts_with("node_")))
            // Google Cloud takes no dot in a key.
            .map(|(name, value)| (name.replace('-', "."), value.to_string()))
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

/// A host's addresses, which outlast its servers.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Place {
    private: IpAddr,
    public: Option<IpAddr>,
}

/// Those of the hosts that have a server, or that control can give one.
pub(super) fn places(
    cloud: &Cloud,
    state: &State,
    duties: Option<&Duties>,
) -> BTreeMap<String, Place> {
    let lasting = state
        .all(cloud.resource(Part::Server))
        .map(|(host, _)| host);
    let pool = duties
        .into_iter()
        .flat_map(|it| it.pool.keys())
        .map(String::as_str);
    let places = lasting.chain(pool).filter_map(|host| {
        let mut public = cloud.public_addresses.iter();
        let place = Place {
            private: address(
                state.get(cloud.resource(Part::Port), host)?,
                cloud.port_address,
            )?,
            public: public
                .find_map(|(resource, pointer)| address(state.get(resource, host)?, pointer)),
        };
        Some((host.to_owned(), place))
    });
    places.collect()
}

/// As much as tells the way to each server.
pub(super) fn networking(
    spec: &Spec,
    places: &BTreeMap<String, Place>,
    servers: &[Server],
) -> Networking {
    let ids = BTreeMap::from_iter(servers.iter().map(|it| (&it.host, &it.id)));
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
    for (host, Place { private, public }) in places {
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
            server: ids.get(host).copied().cloned(),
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
