use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct NodeVars {
    /// The image, by name; on AWS, Google Cloud and Azure, `debian-13` is Debian's own. One of the three image variables is needed, except for an existing machine, and on `local`, where the
    /// default is `debian-13`.
    pub node_image_name: Option<String>,
    /// The image, by id.
    pub node_image_id: Option<String>,
    /// The newest image whose name matches this regular expression.
    pub node_image_pattern: Option<String>,
    /// The flavor, by name. This or `node_flavor_id` is needed, except on `local`, which has `small`,
    /// `medium` (the default) and `large`.
    pub node_flavor_name: Option<String>,
    /// The flavor, by id.
    pub node_flavor_id: Option<String>,
    /// The flavors to try in order when the cloud has no room for the first. For a pool node, Slurm counts on the least that any
    /// of them has. Only on OpenStack can other nodes have them.
    pub node_flavor_fallbacks: Vec<String>,
    /// The host name and the server's name, of up to 64 characters. Default: `HOST.CLUSTER.TLD`.
    pub node_fqdn: Option<String>,
    /// Network interfaces. Default: one, on the cluster's network.
    pub node_interfaces: Vec<Interface>,
    /// Data volumes. Control's merge by label with the cluster's own: `state`, `home`, `project` and `scratch`.
    pub node_volumes: Vec<VolumeVars>,
    /// Boot from a volume.
    pub node_root_volume: Option<ServersVolume>,
    /// On OpenStack, a volume for the `/tmp` of a compute node's jobs. It is made and deleted with the server, so a pool node can have one.
    pub node_scratch_volume: Option<ServersVolume>,
    /// Allocate a public address, unless the node is on an OpenStack network where its own is one.
    pub node_public: bool,
    /// Use a public address that is already allocated. It is never released.
    pub node_floating_ip_address: Option<IpAddr>,
    /// The same, by the address's id.
    pub node_floating_ip_id: Option<String>,
    /// Cloud-config, as text or as a mapping, merged with Muster's own. Any user of the node may be able to read it.
    pub node_user_data: Option<Value>,
    /// The cloud's availability zone. The node's new volumes are made there too.
    pub node_availability_zone: Option<String>,
    /// An existing server group, by name or id.
    pub node_server_group: Option<String>,
    /// Whether the node gets a config drive.
    pub node_config_drive: Option<bool>,
    /// The server's metadata.
    pub node_metadata: BTreeMap<String, String>,
    /// On AWS, Google Cloud and Azure: `true`, or a mapping with `max_price` (in US dollars an hour) and
    /// `eviction` (`delete`, the default, or `stop`).
    pub node_spot: Option<Value>,
    /// On AWS, a placement group of the strategy `cluster`, which Muster makes for the hosts that name it.
    pub node_placement_group: Option<String>,
    /// On AWS, the interface is an Elastic Fabric Adapter.
    pub node_efa: bool,
    /// The type of its GPUs, such as `a100`, for `--gpus=a100:1`. On Google Cloud it names the GPUs to attach, such as `nvidia-tesla-t4`, which is `t4` in Slurm; `node_gpus` says how many.
    pub node_gpu_type: Option<String>,
    /// On Azure, the purchase plan of a marketplace image.
    pub node_image_plan: Option<ImagePlan>,
    /// A site's own OpenTofu files, each rendered with handlebars for this host. A relative path starts at the environment.
    #[schemars(extend("x-commas" = true))]
    pub tf_host_templates: Vec<String>,
    /// The node has a server only while Slurm needs it. It must be a compute node, and can have no data volumes.
    pub node_pool: bool,
    /// In a cluster on OpenStack, the host is a machine that exists already. With the provider `none`, all are.
    pub node_existing: bool,
    /// How many GPUs Slurm offers. Default: for a host in the group `nvidia`, those of its flavor.
    #[schemars(range(max = 64))]
    pub node_gpus: Option<u32>,
    /// MIG profiles, such as `1g.10gb`, each with its count per GPU. The host must be in the group `nvidia`.
    pub node_mig: BTreeMap<String, u32>,
    /// What jobs can ask for with `--constraint`.
    #[schemars(extend("x-commas" = true))]
    pub node_features: Vec<String>,
    /// The switch that it is on, after those above it, such as `hall1/rack3`. Slurm keeps a job's nodes close. Default: its placement group, or its zone and hypervisor.
    pub node_switch: Option<String>,
    /// More settings of its `NodeName` line in `slurm.conf`, such as `Weight`, `CoreSpecCount` and `Gres`.
    pub node_slurm_params: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Interface {
    /// An existing network. Default: the cluster's.
    pub network_name: Option<String>,
    /// The subnet and address to use.
    pub fixed_ip: Option<FixedIp>,
    /// The cluster's security groups, or existing ones. On the access interface they join the defaults; on
    /// another they replace `secgroup-cluster`.
    pub security_groups: Option<Vec<String>>,
    /// Whether the cloud filters this interface's traffic.
    pub port_security_enabled: Option<bool>,
    /// How the port is bound.
    pub binding: Option<Binding>,
    /// This interface carries ssh, Slurm, the public address and the default route. Default: the first does.
    pub access_network: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FixedIp {
    /// A subnet of the interface's network.
    pub subnet_name: Option<String>,
    /// The address.
    pub ip_address: Option<IpAddr>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Binding {
    /// Such as `normal`, `direct` or `baremetal`.
    pub vnic_type: Option<String>,
    /// The binding profile.
    pub profile: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct VolumeVars {
    /// Its identity on this host, and its file system's label: up to 12 of `a-z`, `0-9` and `_`.
    pub label: String,
    /// In GB. It can grow, and never shrink.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub size: Option<u32>,
    /// Where it is mounted. Default: `/mnt/LABEL`; `/var/lib/state` for the cluster's `state`, and `/exports/LABEL` for its shared volumes.
    pub mount_point: Option<String>,
    /// The cloud's volume type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// What the volume is for.
    pub description: Option<String>,
    /// What a blank volume is formatted with. Default: `xfs`.
    pub filesystem: Option<Filesystem>,
    /// Options for `mount`.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub mount_options: Vec<String>,
    /// The name or id of a volume to attach in place of a new one. It is never deleted or resized.
    pub existing: Option<String>,
    /// On an existing machine, its disk, such as `/dev/disk/by-id/wwn-0x5000c500`. Default: it is a plain folder.
    pub device: Option<String>,
    /// Share it over NFS with the hosts of some groups.
    pub export: Option<ExportVars>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ExportVars {
    /// The groups whose hosts mount it, such as `login` and `compute`.
    #[schemars(extend("x-commas" = true))]
    pub groups: Vec<String>,
    /// Where they mount it. Default: at its `mount_point`.
    pub path: Option<String>,
    /// They cannot write to it.
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Filesystem {
    Xfs,
    Ext4,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ServersVolume {
    /// In GB.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub size: u32,
    /// The cloud's volume type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spot {
    pub max_price: Option<f64>,
    pub eviction: Eviction,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Eviction {
    #[default]
    Delete,
    Stop,
}

impl fmt::Display for Eviction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ImagePlan {
    /// The plan's id, which is usually the image's SKU.
    pub name: String,
    /// Usually the image's offer.
    pub product: String,
    /// Usually the image's publisher.
    pub publisher: String,
}
