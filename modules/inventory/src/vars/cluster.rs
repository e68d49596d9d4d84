use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

use muster_protocol::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{HOMES, ShareVars};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ClusterVars {
    /// A lower-case DNS label of up to 40 characters. Default: the environment's name.
    pub cluster_name: Option<String>,
    /// The domain under which the nodes are named.
    pub cluster_tld: String,
    /// Where the nodes run. With `none` they are machines that exist already.
    pub cluster_provider: Provider,
    /// With `none` the nodes have users, homes, names and monitoring, and no Slurm.
    pub cluster_scheduler: Scheduler,
    /// An entry of `clouds.yaml`; the shell's `OS_*` variables then have no say. Default: `OS_CLOUD` and its kin.
    /// On AWS it is a profile, on Google Cloud the project, and on Azure the subscription.
    pub cluster_cloud: Option<String>,
    /// The cloud's region. It is needed on AWS, Google Cloud and Azure.
    pub cluster_region: Option<String>,
    /// On Azure, an existing resource group. Unset, the cluster makes one of its own name.
    pub cluster_resource_group: Option<String>,
    /// On AWS, Google Cloud and Azure, where Muster reaches the cloud if not at its usual addresses, as with private
    /// endpoints or a sovereign cloud. OpenTofu's provider has its own settings for that.
    #[serde(default)]
    pub cluster_endpoints: Option<Endpoints>,
    /// On `local`, the folder that holds images, nodes and volumes.
    pub cluster_local_dir: String,
    /// The owner's mark on every resource. Default: `cluster_name`.
    pub cluster_id: Option<String>,
    /// `absent` removes the cluster, and keeps its data volumes.
    pub cluster_state: State,
    /// Apply plans without asking.
    pub cluster_auto_approve: bool,
    /// The most nodes that an auto-approved edit may delete or replace.
    pub cluster_max_removals: u32,
    /// Deleting or reimaging anything needs the cluster's name typed, even with `cluster_auto_approve`.
    pub cluster_protected: bool,
    /// The only way that a data volume or a share is deleted: names of kept ones, or `all`, which acts only
    /// with `cluster_state: absent`.
    #[schemars(extend("x-commas" = true))]
    pub cluster_delete_volumes: Vec<String>,
    /// Hosts to delete and create again. It acts on every run that has it, so give it with `-e`.
    #[schemars(extend("x-commas" = true))]
    pub cluster_replace: Vec<String>,
    /// On AWS, Google Cloud and Azure, hosts whose servers may be deleted or replaced although their volumes cannot
    /// be unmounted. It is for a server that you have stopped and Azure does not report as stopped; give it with `-e`.
    #[schemars(extend("x-commas" = true))]
    pub cluster_force_detach: Vec<String>,
    /// Provisioning also reimages the nodes whose image or user data is outdated, which wipes their
    /// root disks. It is how Azimuth patches a cluster.
    pub cluster_rebuild_outdated: bool,
    /// How many seconds a change waits for the jobs that it would end, before it gives up.
    #[schemars(extend("x-unit" = "seconds"))]
    pub cluster_drain_timeout: u32,
    /// Do not wait: end the jobs that are in a change's way.
    pub cluster_end_jobs: bool,
    /// How many seconds a pool node is idle before its server is deleted.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "seconds"))]
    pub cluster_pool_idle_time: u32,
    /// How many seconds a pool node stays down after its launch has failed. It doubles with each
    /// further failure, up to ten times.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "seconds"))]
    pub cluster_pool_retry_time: u32,
    /// How many seconds a pool server that Slurm has as off is left before control deletes it.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "seconds"))]
    pub cluster_pool_orphan_time: u32,
    /// How far control may go with a sick compute node: `reboot` it, then `rebuild` it, then `replace` its server.
    pub cluster_repair: Repair,
    /// How many seconds a node is sick before control takes its first step. It doubles with each step of that day.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "seconds"))]
    pub cluster_repair_wait: u32,
    /// An application credential for control, where your own login cannot make one. Muster never revokes it.
    pub cluster_control_credential: Option<ControlCredential>,
    /// Other collections that the hooks use. Control gets a copy of each, to configure nodes with.
    #[schemars(extend("x-commas" = true))]
    pub cluster_hook_collections: Vec<String>,
    /// The inventory's own variables that hooks on pool nodes may read, as names or shell patterns. Control gets no others.
    #[schemars(extend("x-commas" = true))]
    pub cluster_hook_variables: Vec<String>,
    /// Variables of the site's own that only look like one of Muster's or the StackHPC appliance's, and so are no error.
    #[schemars(extend("x-commas" = true))]
    pub cluster_own_variables: Vec<String>,
    /// How many steps of a plan run at once.
    #[schemars(range(min = 1, max = 200))]
    pub cluster_parallelism: u32,
    /// The sudo account on every node. Its home is `/var/lib/NAME`, and its uid 59000.
    pub cluster_admin_user: String,
    /// The admins' public keys; an entry may hold several lines. This or `cluster_key_pair` is needed.
    pub cluster_ssh_keys: Vec<String>,
    /// An existing keypair of the cloud, whose public key joins the admins'. Only its owner can see it.
    pub cluster_key_pair: Option<String>,
    /// The deploy key; a relative path starts at the environment. One with a passphrase must be in an ssh agent. Default: ssh's own choice.
    pub cluster_ssh_private_key_file: Option<String>,
    /// The file that has the host keys of existing machines. A relative path starts at the environment. Default: ssh's own files.
    pub cluster_known_hosts: Option<String>,
    /// An existing network, by name or id. Unset, the cluster makes its own.
    pub cluster_network_name: Option<String>,
    /// The IPv4 subnet of the cluster's own network. Default: the provider picks one.
    pub cluster_cidr: Option<String>,
    /// The DNS servers of the cluster's own network. Default: the cloud's. On OpenStack, a new subnet gets those of the
    /// cloud's other networks, or else public ones.
    #[schemars(extend("x-commas" = true))]
    pub cluster_dns_nameservers: Vec<IpAddr>,
    /// Where public addresses come from. Default: the only external network, or the cloud's default one.
    pub cluster_external_network: Option<String>,
    /// Security groups, merged by name with `secgroup-cluster` and `secgroup-login`.
    pub cluster_security_groups: Vec<SecurityGroup>,
    /// Slurm's partitions. Default: one for each child group of `compute`, and one named `compute`
    /// for the hosts that are in no child group.
    pub cluster_partitions: Vec<PartitionVars>,
    /// A jump host, through which the deploy host reaches the login node.
    pub cluster_bastion: Option<Bastion>,
    /// Take over a cluster that Terraform built: the path of its state file, or `names` to go by the
    /// names of its resources. A relative path starts at the environment.
    pub cluster_adopt: Option<String>,
    /// The file that has the host keys of the servers to adopt.
    pub cluster_adopt_known_hosts: String,
    /// The size in GB of control's `state` volume, which holds the secrets, Slurm's state and its database.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub state_volume_size: u32,
    /// The size in GB of the `home` volume.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub home_volume_size: u32,
    /// The size in GB of a `project` volume, which every node mounts at `/project`. Default: there is none.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub project_volume_size: Option<u32>,
    /// The same for a `scratch` volume at `/scratch`, where every user may write.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub scratch_volume_size: Option<u32>,
    /// An outside NFS share, as `server:/path`, to mount at `/home` in place of the `home` volume.
    /// It must not squash control's root, which makes the homes.
    pub home_share: Option<String>,
    /// In a cluster with existing machines, where every node has the homes. Default: `/cluster/home` if control is such a machine, or else `/home`.
    pub home_mount_point: Option<String>,
    /// On OpenStack, Manila shares that every node mounts. One at `/home` takes the place of the `home` volume.
    pub cluster_shares: Vec<ShareVars>,
    /// Where OpenTofu keeps its state: one backend with its settings. Default: in the environment.
    pub tf_backend: Option<Map<String, Value>>,
    /// A site's own OpenTofu files, each rendered once with handlebars. A relative path starts at the environment.
    #[schemars(extend("x-commas" = true))]
    pub tf_cluster_templates: Vec<String>,
}

impl ClusterVars {
    /// Where every node has the homes.
    pub fn homes(&self) -> &str {
        self.home_mount_point.as_deref().unwrap_or(HOMES)
    }

    pub fn has_homes_on_a_share(&self) -> bool {
        self.home_share.is_some() || self.cluster_shares.iter().any(ShareVars::is_for_homes)
    }
}

impl Default for ClusterVars {
    fn default() -> Self {
        Self {
            cluster_name: None,
            cluster_tld: "invalid".into(),
            cluster_provider: Provider::Openstack,
            cluster_cloud: None,
            cluster_region: None,
            cluster_local_dir: "/var/lib/muster".into(),
            cluster_id: None,
            cluster_state: State::Present,
            cluster_auto_approve: false,
            cluster_max_removals: 10,
            cluster_protected: false,
            cluster_delete_volumes: Vec::new(),
            cluster_replace: Vec::new(),
            cluster_force_detach: Vec::new(),
            cluster_rebuild_outdated: false,
            cluster_drain_timeout: 3600,
            cluster_end_jobs: false,
            cluster_pool_idle_time: 600,
            cluster_pool_retry_time: 60,
            cluster_pool_orphan_time: 300,
            cluster_repair: Repair::None,
            cluster_repair_wait: 300,
            cluster_control_credential: None,
            cluster_hook_collections: Vec::new(),
            cluster_hook_variables: Vec::new(),
            cluster_own_variables: Vec::new(),
            cluster_parallelism: 20,
            cluster_admin_user: "muster".into(),
            cluster_ssh_keys: Vec::new(),
            cluster_key_pair: None,
            cluster_ssh_private_key_file: None,
            cluster_known_hosts: None,
            cluster_scheduler: Scheduler::Slurm,
            cluster_network_name: None,
            cluster_cidr: None,
            cluster_dns_nameservers: Vec::new(),
            cluster_external_network: None,
            cluster_security_groups: Vec::new(),
            cluster_partitions: Vec::new(),
            cluster_bastion: None,
            cluster_adopt: None,
            cluster_adopt_known_hosts: "~/.ssh/known_hosts".into(),
            state_volume_size: 150,
            home_volume_size: 100,
            project_volume_size: None,
            scratch_volume_size: None,
            home_share: None,
            home_mount_point: None,
            cluster_shares: Vec::new(),
            cluster_resource_group: None,
            cluster_endpoints: None,
            tf_backend: None,
            tf_cluster_templates: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Openstack,
    Local,
    Aws,
    Gcp,
    Azure,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Slurm,
    None,
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Present,
    Absent,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Repair {
    None,
    Reboot,
    Rebuild,
    Replace,
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SecurityGroup {
    /// The name that interfaces use.
    pub name: String,
    /// What the group is for.
    pub description: Option<String>,
    /// The traffic that it allows.
    #[serde(default)]
    pub rules: Vec<SecurityRule>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SecurityRule {
    /// Towards the node, or from it.
    pub direction: Direction,
    /// The address family.
    pub ethertype: Ethertype,
    /// Such as `tcp`, `udp` or `icmp`. Default: any.
    pub protocol: Option<String>,
    /// One port.
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// The first port of a range.
    #[schemars(range(min = 1))]
    pub from_port: Option<u16>,
    /// The last port of a range.
    #[schemars(range(min = 1))]
    pub to_port: Option<u16>,
    /// The security group at the other end: one of the cluster's, or an existing one.
    pub remote_group: Option<String>,
    /// The addresses at the other end.
    pub cidr: Option<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    #[default]
    Ingress,
    Egress,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
pub enum Ethertype {
    #[default]
    IPv4,
    IPv6,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct PartitionVars {
    /// The partition's name.
    pub name: String,
    /// The inventory groups whose compute hosts it holds; partitions may overlap. Default: the group of its name.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub groups: Vec<String>,
    /// Whether it takes the jobs that name no partition. Unless one says so, the default stays where it is; a new cluster's is the first that has nodes without GPUs and outside a pool.
    pub default: Option<bool>,
    /// The longest job, in quotes and in one of Slurm's formats, such as `"2-12:00"`. Default: 60 days.
    pub maxtime: Option<Value>,
    /// The time limit of a job that gives none, likewise. Default: `maxtime`.
    pub default_time: Option<Value>,
    /// More settings of its `PartitionName` line in `slurm.conf`.
    #[serde(default)]
    pub params: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Bastion {
    /// Its name or address.
    pub host: String,
    /// The account to log in with.
    pub user: Option<String>,
    /// Its ssh port.
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// Its public host key. Default: the one in your own `known_hosts`.
    pub host_key: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ControlCredential {
    /// Its id.
    pub id: String,
    /// Its secret.
    pub secret: Secret,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Endpoints {
    /// The URL of EC2, of Compute Engine or of Azure Resource Manager.
    pub compute: Option<String>,
    /// The URL of the metadata service, as a server reaches it.
    pub metadata: Option<String>,
    /// The URL at which a deploy host gets its tokens: STS, Google's token service or Entra ID.
    pub sign_in: Option<String>,
    /// On AWS, the URL of Service Quotas.
    pub quotas: Option<String>,
}

impl Endpoints {
    /// `None` unless `metadata` is plain HTTP at an address, as every cloud's is.
    pub fn metadata_address(&self) -> Option<SocketAddr> {
        let place = self
            .metadata
            .as_ref()?
            .strip_prefix("http://")?
            .trim_end_matches('/');
        place
            .parse()
            .or_else(|_| format!("{place}:80").parse())
            .ok()
    }

    pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("compute", &self.compute),
            ("metadata", &self.metadata),
            ("sign_in", &self.sign_in),
            ("quotas", &self.quotas),
        ];
        all.into_iter()
            .filter_map(|(name, url)| Some((name, url.as_deref()?)))
    }
}

impl Provider {
    /// Whether it is one of the clouds that OpenTofu drives.
    pub fn is_commercial(self) -> bool {
        match self {
            Self::Aws | Self::Gcp | Self::Azure => true,
            Self::Openstack | Self::Local | Self::None => false,
        }
    }
}
