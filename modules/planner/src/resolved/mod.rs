//! The values that roles read, worked out once on the deploy host so that no role computes.

pub mod cloud_shares;
mod reach;
pub mod shares;
mod topology;

pub use reach::{Reach, missing_file_server};

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use muster_inventory::spec::{
    HOME_LABEL, Node, NodeVolume, Roles, SPOT_EVICTION, STATE_LABEL, Spec,
};
use muster_inventory::vars::{Endpoints, Filesystem, HOMES, Provider};
use muster_slurm::{hostlist, layout};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cloud_config::admin_home;
use crate::observed::login::Login;
use crate::observed::{Flavor, Owned, Provenance, Server, Volume, VolumeId};
use crate::ssh::{self, Access};
use crate::{control, dns};

/// What a host gets in the inventory. A host without a server has only `muster_node`.
#[derive(Serialize)]
pub struct HostVars {
    #[serde(flatten)]
    pub connection: Option<Connection>,
    /// These two are for an existing machine, whose other settings are the inventory's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ansible_ssh_extra_args: Option<String>,
    #[serde(skip)]
    pub login: Option<Login>,
    pub muster_node: NodeValues,
}

#[derive(Serialize)]
pub struct Connection {
    pub ansible_host: IpAddr,
    pub ansible_user: String,
    pub ansible_ssh_args: String,
    pub ansible_control_path: String,
    pub ansible_ssh_host_key_checking: bool,
    pub ansible_ssh_pipelining: bool,
    pub ansible_python_interpreter: &'static str,
    pub instance_id: String,
    pub node_fqdn: String,
    /// The access address comes first.
    pub node_addresses: Vec<IpAddr>,
    pub node_public_address: Option<IpAddr>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct NodeValues {
    pub name: String,
    pub fqdn: String,
    #[serde(flatten)]
    pub roles: Roles,
    pub slurm: bool,
    pub pool: bool,
    /// Muster did not make the machine, and is a guest there.
    pub existing: bool,
    /// Control configures it, and this run does not.
    pub by_control: bool,
    /// Users may log in only while they have a job here.
    pub jobs_only: bool,
    /// It runs Slurm's commands, and none of its daemons.
    pub client_only: bool,
    pub ram_mib: Option<u64>,
    pub address: Option<IpAddr>,
    pub gpus: u32,
    /// The MIG instances of each GPU, in the order in which they are made.
    pub mig: Vec<String>,
    pub admin_user: String,
    pub admin_home: String,
    pub volumes: Vec<VolumeValues>,
    pub shares: Vec<shares::Share>,
    pub scratch_volume: Option<VolumeId>,
    /// The parts of optional services that it runs.
    pub services: BTreeSet<String>,
    /// Only on a commercial cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud: Option<CloudValues>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct CloudValues {
    pub provider: Provider,
    /// Where the metadata service is, if not at its usual address.
    pub metadata: Option<SocketAddr>,
    pub is_spot: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct VolumeValues {
    pub id: VolumeId,
    pub label: String,
    pub mount_point: String,
    pub filesystem: Option<Filesystem>,
    pub mount_options: Vec<String>,
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ClusterValues {
    pub name: String,
    #[serde(default)]
    pub id: String,
    pub domain: String,
    pub present: bool,
    pub control: String,
    pub control_address: Option<IpAddr>,
    pub state_dir: String,
    pub state_volume_id: Option<VolumeId>,
    /// In GB.
    pub state_volume_size: u32,
    /// A server has a volume that is yet to be formatted.
    pub has_empty_volumes: bool,
    pub end_jobs: bool,
    /// Control has a bundle, and launches or rebuilds nodes.
    pub control_acts: bool,
    /// This run is control's own, for nodes that it has launched or rebuilt.
    pub on_control: bool,
    pub pool_idle_time: u32,
    /// On control, the last is its agent's.
    pub admin_keys: Vec<String>,
    /// These two go to every node, so they are text, which costs Ansible the same at any length: a JSON list of
    /// `address` and `names`, and addresses with commas between them.
    pub etc_hosts: String,
    pub addresses: String,
    /// The host that holds the shared volumes, their labels, and the host that makes the homes.
    pub file_server: String,
    pub shared_volumes: Vec<String>,
    pub home_server: String,
    /// Where every node has the homes.
    #[serde(default = "usual_homes")]
    pub homes: String,
    /// The addresses that the file server serves them to.
    pub clients: Vec<IpAddr>,
    /// The folders that it exports over NFS.
    pub exports: Vec<String>,
    pub volume_exports: Vec<shares::VolumeExport>,
    /// All parts of optional services that any node runs.
    pub services: BTreeSet<String>,
    /// Where the cluster has DNS records, whatever the inventory now says.
    pub dns_location: Option<dns::Location>,
    pub portal: Option<Portal>,
    pub targets: Vec<Target>,
    /// For ClusterShell: `all`, `login`, `compute` and each partition, as host lists.
    pub host_lists: BTreeMap<String, String>,
    /// On the deploy host.
    pub environment_folder: String,
    pub host_keys: Vec<HostKeyRequest>,
    pub slurm_nodes: Vec<layout::Node>,
    pub partitions: Vec<layout::Partition>,
    pub reach: BTreeMap<String, reach::Reach>,
    /// The nodes in service that `--limit` leaves out.
    pub outside_limit: Vec<String>,
    #[serde(default)]
    pub released: BTreeSet<String>,
}

fn usual_homes() -> String {
    HOMES.into()
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Portal {
    pub host: String,
    /// Where users reach it.
    pub address: IpAddr,
    /// Unless `portal_names` is set.
    pub names: Vec<String>,
    /// `site.yml` fills it in.
    pub url: Option<String>,
}

/// A node, as monitoring knows it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Target {
    pub host: String,
    pub address: IpAddr,
    pub pool: bool,
    /// It runs slurmd.
    pub compute: bool,
    #[serde(default)]
    pub existing: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct HostKeyRequest {
    pub host: String,
    pub login: bool,
    pub principals: Vec<String>,
}

pub fn hosts(spec: &Spec, owned: &Owned, access: &Access) -> BTreeMap<String, HostVars> {
    let nodes = spec.nodes.values().filter(|_| !spec.is_absent());
    nodes
        .map(|node| {
            let server = owned.servers.get(&*node.name).copied();
            let login = server.and_then(|server| server.login.clone());
            let made = server.filter(|_| login.is_none());
            let vars = HostVars {
                ansible_ssh_extra_args: login.as_ref().and_then(|it| it.extra_args.clone()),
                login,
                connection: made.map(|server| connection(spec, node, server, owned, access)),
                muster_node: node_values(spec, node, server, owned),
            };
            (node.name.clone(), vars)
        })
        .collect()
}

fn connection(
    spec: &Spec,
    node: &Node,
    server: &Server,
    owned: &Owned,
    access: &Access,
) -> Connection {
    let sharing = [
        "ControlMaster=auto".to_owned(),
        "ControlPersist=60s".to_owned(),
    ];
    let options = sharing
        .into_iter()
        .chain(ssh::options(server, owned, access));
    let arguments: Vec<_> = options
        .flat_map(|option| ["-o".to_owned(), option])
        .collect();
    Connection {
        ansible_host: ssh::address(server, owned),
        ansible_user: server.disk.admin_user.clone(),
        ansible_ssh_args: ssh::join(arguments.iter().map(String::as_str)),
        ansible_control_path: ssh::control_path(server, owned),
        ansible_ssh_host_key_checking: true,
        ansible_ssh_pipelining: true,
        ansible_python_interpreter: "auto_silent",
        instance_id: server.id.to_string(),
        node_fqdn: node.fqdn.clone(),
        node_addresses: owned.addresses(&server.host, server.address),
        node_public_address: owned.outside_address(spec, node),
    }
}

fn node_values(spec: &Spec, node: &Node, server: Option<&Server>, owned: &Owned) -> NodeValues {
    let admin_user = server.map_or(&spec.vars.cluster_admin_user, |server| {
        &server.disk.admin_user
    });
    let volumes = node.volumes.iter().filter_map(|wanted| {
        let volume = attached(owned, wanted, server?)?;
        Some(VolumeValues {
            id: volume.id.clone(),
            provenance: provenance(spec, owned, volume),
            label: wanted.key.label.clone(),
            mount_point: wanted.mount_point.clone(),
            filesystem: wanted.filesystem,
            mount_options: wanted.mount_options.clone(),
        })
    });
    let Roles {
        control,
        login,
        compute,
        ..
    } = node.roles;
    NodeValues {
        name: node.name.clone(),
        fqdn: node.fqdn.clone(),
        roles: node.roles,
        slurm: node.roles.slurm(),
        pool: node.pool,
        existing: node.existing,
        by_control: node.pool && !owned.all.is_seen_from_control,
        jobs_only: node.roles.only_compute() && node.roles.slurm(),
        client_only: login && !compute && !control && node.roles.slurm(),
        ram_mib: server
            .map(|server| server.flavor.ram_mib)
            .filter(|it| *it > 0),
        address: server.map(|server| server.address),
        gpus: server.map_or(0, |server| node.gpus(server.flavor.gpus)),
        mig: layout::mig_instances(&node.mig)
            .into_iter()
            .cloned()
            .collect(),
        admin_user: admin_user.clone(),
        admin_home: admin_home(admin_user),
        volumes: volumes.collect(),
        shares: shares::of(spec, node, owned),
        scratch_volume: server.and_then(|server| server.scratch_volume.clone()),
        services: node.services.clone(),
        cloud: spec
            .vars
            .cluster_provider
            .is_commercial()
            .then(|| CloudValues {
                provider: spec.vars.cluster_provider,
                metadata: spec
                    .vars
                    .cluster_endpoints
                    .as_ref()
                    .and_then(Endpoints::metadata_address),
                is_spot: node.placement.contains_key(SPOT_EVICTION),
            }),
    }
}

/// A volume counts as empty only in a run that can record that it has been formatted.
fn provenance(spec: &Spec, owned: &Owned, volume: &Volume) -> Option<Provenance> {
    let is_own = (volume.owner.as_ref()).is_some_and(|(mark, _)| *mark == spec.mark);
    let can_record = is_own && !owned.all.is_seen_from_control;
    (volume.notes.provenance).filter(|it| can_record || *it == Provenance::Formatted)
}

fn attached<'a>(owned: &Owned<'a>, wanted: &NodeVolume, server: &Server) -> Option<&'a Volume> {
    let mut candidates = owned.candidates(wanted).into_iter();
    candidates.find(|volume| {
        volume
            .attachment
            .as_ref()
            .is_some_and(|it| it.server == server.id)
    })
}

fn clusters_volume<'a>(spec: &'a Spec, label: &str) -> Option<&'a NodeVolume> {
    let holders = [&spec.control, &spec.file_server].into_iter();
    let mut volumes = holders.flat_map(|host| &spec.nodes[host].volumes);
    volumes.find(|volume| volume.key.owned_by_cluster(label))
}

/// A node as the others know it.
struct Member<'a> {
    host: &'a str,
    fqdn: &'a str,
    address: IpAddr,
    public_address: Option<IpAddr>,
    flavor: Flavor,
}

impl Member<'_> {
    fn names(&self) -> Vec<String> {
        let mut names = vec![self.fqdn.to_owned(), self.host.to_owned()];
        names.dedup();
        names
    }
}

/// A server that has left the inventory keeps its name and its mounts until it is deleted. A pool host
/// is the same with a server and without.
fn members<'a>(spec: &'a Spec, owned: &Owned<'a>) -> BTreeMap<&'a str, Member<'a>> {
    let servers =
        (owned.servers.values()).map(|it| (&it.host, &it.fqdn, it.address, it.flavor.clone()));
    let slots = control::slots(spec, owned).into_iter();
    let slots = slots.map(|it| (&it.node.name, &it.node.fqdn, it.address, it.flavor));
    let members = servers.chain(slots).map(|(host, fqdn, address, flavor)| {
        let public_address = owned.public_address_of(host);
        (
            &**host,
            Member {
                host,
                fqdn,
                address,
                public_address,
                flavor,
            },
        )
    });
    members.collect()
}

pub fn cluster(spec: &Spec, owned: &Owned, limit: Option<&BTreeSet<String>>) -> ClusterValues {
    let members = members(spec, owned);
    let provisioned =
        || (spec.nodes.values()).filter_map(|node| Some((node, members.get(&*node.name)?)));
    let addressed = || members.values().filter(|it| !it.address.is_unspecified());
    let partitions = spec.partitions.iter().cloned().map(|mut partition| {
        partition.nodes.retain(|host| members.contains_key(&**host));
        partition
    });
    let is_left_out = |node: &&Node| {
        let is_in_service = owned
            .servers
            .get(&*node.name)
            .is_some_and(|it| it.is_in_service());
        is_in_service && !node.pool && limit.is_some_and(|limit| !limit.contains(&node.name))
    };
    let control = owned.servers.get(&*spec.control);
    let mut switches = topology::switches(spec, owned);
    let on_all_networks = addressed().flat_map(|it| owned.addresses(it.host, it.address));
    ClusterValues {
        name: spec.name().to_owned(),
        id: spec.mark.cluster_id.clone(),
        homes: spec.vars.homes().to_owned(),
        domain: spec.domain(),
        present: !spec.is_absent(),
        control: spec.control.clone(),
        control_address: control.map(|server| server.address),
        state_dir: state_dir(spec),
        state_volume_id: (clusters_volume(spec, STATE_LABEL).zip(control))
            .and_then(|(wanted, control)| Some(attached(owned, wanted, control)?.id.clone())),
        has_empty_volumes: owned.volumes.values().any(|volume| {
            volume.attachment.is_some()
                && provenance(spec, owned, volume) == Some(Provenance::Empty)
        }),
        state_volume_size: spec.vars.state_volume_size,
        end_jobs: spec.vars.cluster_end_jobs,
        control_acts: control::acts(spec, owned),
        on_control: owned.all.is_seen_from_control,
        pool_idle_time: spec.vars.cluster_pool_idle_time,
        admin_keys: spec.admin_keys.clone(),
        etc_hosts: Value::from_iter(
            addressed().map(|it| json!({"address": it.address, "names": it.names()})),
        )
        .to_string(),
        addresses: Vec::from_iter(on_all_networks.map(|it| it.to_string())).join(","),
        file_server: spec.file_server.clone(),
        shared_volumes: shares::labels(spec),
        home_server: clusters_volume(spec, HOME_LABEL)
            .map_or(&spec.control, |_| &spec.file_server)
            .clone(),
        volume_exports: shares::volume_exports(spec, |host| {
            Some(members.get(host)?.address).filter(|it| !it.is_unspecified())
        }),
        clients: addressed()
            .filter(|it| it.host != spec.file_server)
            .map(|it| it.address)
            .collect(),
        exports: shares::exports(spec, owned),
        services: spec
            .nodes
            .values()
            .flat_map(|it| it.services.clone())
            .collect(),
        dns_location: dns::Location::recorded(owned),
        portal: provisioned()
            .find(|(node, _)| node.is_portal())
            .map(|(node, it)| Portal {
                url: None,
                host: node.name.clone(),
                address: it.public_address.unwrap_or(it.address),
                names: [format!("portal.{}", spec.domain())]
                    .into_iter()
                    .filter(|it| !it.ends_with(".invalid"))
                    .collect(),
            }),
        targets: provisioned()
            .map(|(node, it)| Target {
                host: node.name.clone(),
                address: it.address,
                pool: node.pool,
                compute: node.roles.compute && node.roles.slurm(),
                existing: node.existing,
            })
            .collect(),
        host_lists: host_lists(spec),
        released: spec.released.clone(),
        environment_folder: String::new(),
        host_keys: provisioned()
            .map(|(node, it)| HostKeyRequest {
                host: node.name.clone(),
                login: node.roles.login,
                principals: [Some(it.address), it.public_address]
                    .iter()
                    .flatten()
                    .map(IpAddr::to_string)
                    .chain(it.names())
                    .collect(),
            })
            .collect(),
        slurm_nodes: (provisioned().filter(|(node, _)| node.roles.compute))
            .map(|(node, it)| layout::Node {
                name: node.name.clone(),
                address: it.address,
                existing: node.existing,
                // Where the cloud does not say, these stand until the node has been measured.
                vcpus: it.flavor.vcpus.max(1),
                ram_mib: Some(it.flavor.ram_mib).filter(|it| *it > 0).unwrap_or(1024),
                features: node.features.clone(),
                pool: node.pool,
                gpus: node.gpus(it.flavor.gpus),
                mig: node.mig.clone(),
                gpu_type: node.gpu_type.clone(),
                switches: switches.remove(&*node.name).unwrap_or_default(),
                params: node.slurm_params.clone(),
            })
            .collect(),
        partitions: partitions.collect(),
        reach: (spec.nodes.values())
            .map(|node| (node.name.clone(), reach::of(node, owned)))
            .collect(),
        outside_limit: (spec.nodes.values().filter(is_left_out))
            .map(|node| node.name.clone())
            .collect(),
    }
}

fn host_lists(spec: &Spec) -> BTreeMap<String, String> {
    let those = |is_in: fn(&Node) -> bool| {
        hostlist::fold(
            spec.nodes
                .values()
                .filter(|it| is_in(it))
                .map(|it| &it.name),
        )
    };
    let partitions = spec
        .partitions
        .iter()
        .map(|it| (it.name.clone(), hostlist::fold(&it.nodes)));
    let own = [
        ("all", those(|_| true)),
        ("login", those(|it| it.roles.login)),
        ("compute", those(|it| it.roles.compute)),
    ];
    partitions
        .chain(own.map(|(name, hosts)| (name.to_owned(), hosts)))
        .collect()
}

pub fn state_dir(spec: &Spec) -> String {
    let volume = clusters_volume(spec, STATE_LABEL);
    volume.map(|it| it.mount_point.clone()).unwrap_or_default()
}
