//! The services' resources, as far as Muster reads them.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::Result;
use chrono::{DateTime, Utc};
use ipnet::IpNet;
use muster_inventory::spec::{Remote, Rule};
use muster_inventory::vars::{Direction, Ethertype};
use muster_planner::observed::GroupId;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::client::api::{Api, Service};
use super::mark::METADATA_KEY;
use super::record::Metadata;

/// A kind of resource that can have a mark.
pub trait Resource: DeserializeOwned + Clone {
    const SERVICE: Service;
    const PATH: &str;
    /// The key around one in a body; with an `s`, around a list.
    const KEY: &str;
    fn id(&self) -> &str;
    fn mark_text(&self) -> &str;
    /// `None` where only the project's own are listed.
    fn project(&self) -> Option<&str> {
        None
    }
    fn path_of(id: &str) -> String {
        format!("{}/{id}", Self::PATH)
    }
}

macro_rules! marked_in_description {
    ($($type:ty: $path:literal $key:literal),*) => {$(
        impl Resource for $type {
            const SERVICE: Service = Service::Neutron;
            const PATH: &str = $path;
            const KEY: &str = $key;
            fn id(&self) -> &str {
                &self.head.id
            }
            fn mark_text(&self) -> &str {
                self.head.description.as_deref().unwrap_or_default()
            }
            fn project(&self) -> Option<&str> {
                Some(self.head.project_id.as_deref().unwrap_or_default())
            }
        }
    )*};
}

macro_rules! marked_in_metadata {
    ($($type:ty: $service:ident $path:literal $key:literal),*) => {$(
        impl Resource for $type {
            const SERVICE: Service = Service::$service;
            const PATH: &str = $path;
            const KEY: &str = $key;
            fn id(&self) -> &str {
                &self.id
            }
            fn mark_text(&self) -> &str {
                self.metadata.get(METADATA_KEY).map_or("", String::as_str)
            }
        }
    )*};
}

marked_in_description!(
    Network: "/networks" "network",
    Subnet: "/subnets" "subnet",
    Router: "/routers" "router",
    Port: "/ports" "port",
    Group: "/security-groups" "security_group",
    FloatingIp: "/floatingips" "floatingip"
);
marked_in_metadata!(Server: Nova "/servers" "server", Volume: Cinder "/volumes" "volume");

#[derive(Clone, Deserialize)]
pub struct Head {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    project_id: Option<String>,
    pub updated_at: Option<DateTime<Utc>>,
}

impl Head {
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_default()
    }
}

#[derive(Clone, Deserialize)]
pub struct Network {
    #[serde(flatten)]
    pub head: Head,
    #[serde(rename = "router:external", default)]
    pub is_external: bool,
    pub is_default: Option<bool>,
    #[serde(default)]
    pub shared: bool,
    pub port_security_enabled: Option<bool>,
}

#[derive(Clone, Deserialize)]
pub struct Subnet {
    #[serde(flatten)]
    pub head: Head,
    pub network_id: String,
    pub cidr: IpNet,
    pub gateway_ip: Option<IpAddr>,
    #[serde(default)]
    pub dns_nameservers: Vec<IpAddr>,
    #[serde(default)]
    pub allocation_pools: Vec<Pool>,
}

#[derive(Clone, Deserialize)]
pub struct Pool {
    pub start: IpAddr,
    pub end: IpAddr,
}

#[derive(Clone, Deserialize)]
pub struct Router {
    #[serde(flatten)]
    pub head: Head,
    #[serde(default)]
    external_gateway_info: Value,
}

impl Router {
    pub fn external(&self) -> Option<&str> {
        self.external_gateway_info["network_id"].as_str()
    }

    pub fn outside_addresses(&self) -> Vec<IpAddr> {
        let gateway = &self.external_gateway_info;
        let addresses = gateway["external_fixed_ips"]
            .as_array()
            .filter(|_| gateway["enable_snat"] != false);
        let addresses = addresses.into_iter().flatten();
        addresses
            .filter_map(|it| it["ip_address"].as_str()?.parse().ok())
            .collect()
    }
}

#[derive(Clone, Deserialize)]
pub struct Port {
    #[serde(flatten)]
    pub head: Head,
    pub network_id: String,
    pub device_id: String,
    pub device_owner: String,
    pub fixed_ips: Vec<FixedIp>,
    #[serde(default)]
    pub security_groups: Vec<GroupId>,
    pub port_security_enabled: Option<bool>,
    #[serde(rename = "binding:vnic_type")]
    pub vnic_type: Option<String>,
    #[serde(rename = "binding:profile")]
    pub profile: Option<Map<String, Value>>,
}

impl Port {
    /// The cloud made it for a router, DHCP or the like.
    pub fn is_infrastructure(&self) -> bool {
        self.device_owner.starts_with("network:")
    }

    /// Of a plain, a distributed or a highly available router.
    pub fn is_router_interface(&self) -> bool {
        self.is_infrastructure() && self.device_owner.contains("router")
    }
}

#[derive(Clone, Deserialize)]
pub struct FixedIp {
    pub subnet_id: String,
    pub ip_address: IpAddr,
}

#[derive(Clone, Deserialize)]
pub struct Group {
    #[serde(flatten)]
    pub head: Head,
    #[serde(default)]
    pub shared: bool,
    #[serde(default)]
    pub security_group_rules: Vec<GroupRule>,
}

#[derive(Clone, Deserialize)]
pub struct GroupRule {
    pub id: String,
    direction: Direction,
    ethertype: Ethertype,
    protocol: Option<String>,
    port_range_min: Option<u16>,
    port_range_max: Option<u16>,
    remote_group_id: Option<GroupId>,
    remote_ip_prefix: Option<String>,
    remote_address_group_id: Option<String>,
}

impl GroupRule {
    pub fn rule(&self) -> Rule<GroupId> {
        let remote = match (
            &self.remote_group_id,
            &self.remote_ip_prefix,
            &self.remote_address_group_id,
        ) {
            (Some(group), ..) => Remote::Group(group.clone()),
            (_, _, Some(addresses)) => Remote::Other(format!("the address group {addresses}")),
            (_, Some(prefix), _) => prefix
                .parse()
                .map_or(Remote::Other(prefix.clone()), Remote::Cidr),
            _ => Remote::Anywhere,
        };
        let (direction, ethertype, protocol) =
            (self.direction, self.ethertype, self.protocol.clone());
        Rule {
            direction,
            ethertype,
            protocol,
            ports: (self.port_range_min, self.port_range_max),
            remote,
        }
        .normalised()
    }
}

#[derive(Clone, Deserialize)]
pub struct FloatingIp {
    #[serde(flatten)]
    pub head: Head,
    pub floating_ip_address: IpAddr,
    pub port_id: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Server {
    pub id: String,
    pub name: String,
    pub status: String,
    #[serde(rename = "OS-EXT-STS:task_state")]
    pub task: Option<String>,
    #[serde(rename = "OS-SRV-USG:launched_at")]
    pub launched_at: Option<String>,
    #[serde(rename = "OS-EXT-AZ:availability_zone")]
    pub zone: Option<String>,
    #[serde(rename = "hostId")]
    pub hypervisor: Option<String>,
    pub updated: Option<DateTime<Utc>>,
    pub metadata: Metadata,
    pub flavor: ServerFlavor,
    /// An empty text when it boots from a volume.
    image: Value,
    fault: Value,
    #[serde(rename = "os-extended-volumes:volumes_attached")]
    pub volumes: Vec<ServerVolume>,
}

impl Server {
    pub fn image(&self) -> Option<&str> {
        self.image["id"].as_str()
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault["message"].as_str().map(str::trim)
    }

    pub fn reason(&self) -> &str {
        self.fault().unwrap_or("no reason is given")
    }

    pub fn is_busy(&self) -> bool {
        // A snapshot or a migration may take hours, and the server runs meanwhile.
        let leaves_it_running = |task: &str| task.starts_with("image_") || task == "migrating";
        ["BUILD", "DELETED"].contains(&&*self.status)
            || self
                .task
                .as_deref()
                .is_some_and(|task| !leaves_it_running(task))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ServerFlavor {
    pub original_name: String,
    pub vcpus: u32,
    pub ram: u64,
    pub disk: u32,
    #[serde(default)]
    pub extra_specs: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
pub struct ServerVolume {
    pub id: String,
    #[serde(default)]
    pub delete_on_termination: bool,
}

#[derive(Clone, Deserialize)]
pub struct Volume {
    pub id: String,
    pub name: Option<String>,
    pub status: String,
    pub size: u32,
    pub volume_type: Option<String>,
    pub availability_zone: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default)]
    pub volume_image_metadata: Value,
    #[serde(default)]
    pub attachments: Vec<VolumeAttachment>,
}

impl Volume {
    pub fn is_busy(&self) -> bool {
        [
            "creating",
            "downloading",
            "reserved",
            "attaching",
            "detaching",
            "extending",
            "deleting",
        ]
        .contains(&&*self.status)
    }

    /// Nova does not tell a member which volume a server boots from.
    pub fn is_root_of(&self, server: &Server) -> bool {
        let is_first = |attachment: &VolumeAttachment| {
            matches!(
                attachment.device.as_deref(),
                Some("/dev/vda" | "/dev/sda" | "/dev/xvda")
            )
        };
        server.image().is_none()
            && self.volume_image_metadata.is_object()
            && self.attachments.iter().any(is_first)
    }

    pub fn is_on(&self, server: &str) -> bool {
        self.attachments
            .iter()
            .any(|it| it.server_id.as_deref() == Some(server))
    }
}

#[derive(Clone, Deserialize)]
pub struct VolumeAttachment {
    pub server_id: Option<String>,
    device: Option<String>,
}

#[derive(Deserialize)]
pub struct Flavor {
    pub id: String,
    pub name: String,
    pub vcpus: u32,
    pub ram: u64,
    pub disk: u32,
    #[serde(default)]
    pub extra_specs: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Image {
    pub id: String,
    pub name: Option<String>,
    pub status: String,
    pub created_at: DateTime<Utc>,
    pub min_disk: Option<u32>,
    pub min_ram: Option<u64>,
    pub size: Option<u64>,
    pub virtual_size: Option<u64>,
}

impl Api {
    pub async fn list_of<R: Resource>(&self, query: &str) -> Result<Vec<R>> {
        let detail = if R::SERVICE == Service::Neutron {
            ""
        } else {
            "/detail"
        };
        let call = R::SERVICE.get(format!("{}{detail}?{query}", R::PATH).trim_end_matches('?'));
        match R::SERVICE {
            Service::Manila => self.list_by_offset(&call, &format!("{}s", R::KEY)).await,
            _ => self.list(&call, &format!("{}s", R::KEY)).await,
        }
    }

    pub async fn show_one<R: Resource>(&self, id: &str) -> Result<Option<R>> {
        self.show(&R::SERVICE.get(R::path_of(id)), R::KEY).await
    }
}
