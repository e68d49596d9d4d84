//! Machines that exist already. All that is known of them is in the inventory, and nothing here changes one.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::{Result, bail};
use async_trait::async_trait;
use muster_inventory::fault::Faults;
use muster_inventory::spec::{ITS_OWN, Node, Spec, VolumeSource};
use muster_planner::observed::login::{Login, Privilege};
use muster_planner::observed::{
    Attachment, Disk, Flavor, FlavorId, HostKeys, Image, ImageId, Observed, Server, ServerId,
    ServerState, Volume, VolumeId,
};
use muster_planner::plan::{Op, Scope};
use muster_protocol::Task;

use crate::engine::{Boot, Engine, Proposal, Runner};
use crate::stepwise;

pub struct Machine {
    /// The account that Muster comes in by.
    pub user: String,
    /// Where the other nodes reach it.
    pub address: IpAddr,
    pub login: Login,
}

pub struct Machines(Observed);

impl Machines {
    /// Control reaches none of them, and has their addresses from its bundle.
    pub fn from_control(spec: &Spec) -> Self {
        let login = Login {
            ssh: vec!["false".into()],
            privilege: Privilege::Root,
            extra_args: None,
        };
        let machines = spec.existing().filter_map(|node| {
            Some((
                node.name.clone(),
                Machine {
                    user: "root".into(),
                    address: node.address?,
                    login: login.clone(),
                },
            ))
        });
        Self::new(spec, machines.collect())
    }

    pub fn has(&self, id: &ServerId) -> bool {
        self.0.servers.iter().any(|it| it.id == *id)
    }

    /// For a cluster that has nodes in a cloud too.
    pub fn join(&self, mut cloud: Observed) -> Observed {
        if !self.0.servers.is_empty() {
            cloud.servers.extend_from_slice(&self.0.servers);
            cloud.volumes.extend_from_slice(&self.0.volumes);
            cloud.images.extend_from_slice(&self.0.images);
        }
        cloud
    }

    pub fn new(spec: &Spec, machines: BTreeMap<String, Machine>) -> Self {
        let servers = machines
            .into_iter()
            .map(|(host, it)| server(spec, &spec.nodes[&host], it));
        let image = Image {
            id: ImageId(ITS_OWN.into()),
            name: ITS_OWN.into(),
            created: 0,
            ready: true,
            needs: Default::default(),
            answers: None,
        };
        Self(Observed {
            location: "the site's own machines".into(),
            servers: servers.collect(),
            volumes: spec.existing().flat_map(volumes).collect(),
            images: vec![image],
            ..Observed::default()
        })
    }
}

fn server(spec: &Spec, node: &Node, machine: Machine) -> Server {
    Server {
        id: ServerId(node.name.clone()),
        mark: Some(spec.mark.clone()),
        host: node.name.clone(),
        fqdn: node.fqdn.clone(),
        state: ServerState::Running {
            for_seconds: u64::MAX,
        },
        flavor: Flavor {
            id: FlavorId(ITS_OWN.into()),
            name: ITS_OWN.into(),
            vcpus: 0,
            ram_mib: 0,
            disk_gb: 0,
            gpus: 0,
        },
        address: machine.address,
        disk: Disk {
            image: ImageId(ITS_OWN.into()),
            admin_user: machine.user,
            user_data_digest: String::new(),
        },
        host_keys: HostKeys::default(),
        placement: node.placement.clone(),
        metadata: BTreeMap::new(),
        boots_from_volume: false,
        zone: None,
        hypervisor: None,
        scratch_volume: None,
        login: Some(machine.login),
    }
}

fn volumes(node: &Node) -> impl Iterator<Item = Volume> {
    node.volumes.iter().filter_map(|wanted| {
        let VolumeSource::Existing(path) = &wanted.source else {
            return None;
        };
        Some(Volume {
            id: VolumeId(path.clone()),
            name: path.clone(),
            attachment: Some(Attachment {
                server: ServerId(node.name.clone()),
                key: Some(wanted.key.clone()),
            }),
            owner: None,
            size_gb: 0,
            kind: None,
            notes: Default::default(),
            zone: None,
        })
    })
}

#[async_trait(?Send)]
impl Engine for Machines {
    async fn observe(&self) -> Result<Observed> {
        Ok(self.0.clone())
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        let problem = match scope {
            Scope::Reboot { .. } => return stepwise::propose(self, runner, scope, task).await,
            Scope::Everything | Scope::Limit(_) => {
                "with none there is nothing to provision: site.yml makes the cluster, and adhoc/release.yml takes it off a machine"
            }
            Scope::Rebuild { .. } | Scope::ViaSlurm(_) | Scope::Launch(_) | Scope::Release(_) => {
                "Muster never reimages a machine that it did not make; install it anew yourself, and run site.yml"
            }
        };
        bail!(Faults::one("cluster_provider", problem))
    }

    /// The lease on control keeps other runs out.
    async fn claim(&self, _: &str) -> Result<()> {
        Ok(())
    }

    async fn execute(&self, _: &Op, _: Option<&Boot>) -> Result<()> {
        bail!("this step is a cloud's")
    }

    async fn set_host_keys(&self, _: &ServerId, _: &HostKeys) -> Result<()> {
        bail!("an existing machine keeps its own host keys")
    }
}
