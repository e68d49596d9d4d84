//! Neutron, and Nova's side of ports. The cloud refuses what they do, in the provider's order of requests.

mod addresses;
mod by_hand;
mod groups;
mod networks;
mod ports;
mod quotas;

use anyhow::{Context, Result, bail, ensure};
use muster_inventory::spec::Spec;
use muster_planner::observed::Topology;
use muster_planner::observed::networking::{CloudNetwork, Kind, Networking, Remedy, Router};
use muster_planner::plan::NetworkingOp;

use crate::Cloud;
pub use networks::network;

impl Cloud {
    /// A project with the external network `public`, and three networks that are routed to it.
    pub fn with_networking() -> Self {
        let storage = [
            ("storage-a", "172.16.0.0/24"),
            ("storage-b", "172.16.1.0/24"),
        ];
        let mut networks = vec![
            network("campus", &[("campus-a", "192.168.0.0/22")]),
            network("storage", &storage),
            network("fast", &[("fast-a", "172.17.0.0/24")]),
        ];
        networks[2].port_security = Some(false);
        let public = CloudNetwork {
            is_external: true,
            may_have_unseen_router: true,
            ..network("public", &[])
        };
        let router = Router {
            outside_addresses: Vec::new(),
            id: "router-campus".into(),
            name: "campus".into(),
            mark: None,
            external: Some(public.id.clone()),
            networks: networks.iter().map(|it| it.id.clone()).collect(),
        };
        networks.push(public);
        let mut cloud = Self::default();
        cloud.observed.topology = Topology::Ports(Networking {
            networks,
            routers: vec![router],
            ..Networking::default()
        });
        for flavor in &mut cloud.observed.flavors {
            flavor.disk_gb = 20;
        }
        cloud.add_group("monitoring", None);
        for _ in 0..3 {
            cloud.add_address(None);
        }
        cloud
    }

    pub fn has_networking(&self) -> bool {
        self.observed.networking().is_some()
    }

    pub fn networking(&self) -> &Networking {
        let networking = self.observed.networking();
        networking.expect("the cloud was made with networking")
    }

    pub fn networking_mut(&mut self) -> &mut Networking {
        let networking = self.observed.networking_mut();
        networking.expect("the cloud was made with networking")
    }

    pub(crate) fn execute_networking(&mut self, spec: &Spec, op: NetworkingOp) -> Result<()> {
        ensure!(self.has_networking(), "the cloud has no networking");
        match op {
            NetworkingOp::BuildNetwork {
                cidr,
                nameservers,
                external,
                has_gateway,
                port_security,
            } => {
                let id = self.build_network(spec, cidr, port_security);
                self.build_subnet(&id, cidr, nameservers, has_gateway)?;
                external.map_or(Ok(()), |it| self.build_router(spec, id, it))
            }
            NetworkingOp::CreateGroup { name, description } => {
                self.create_group(spec, name, description)
            }
            NetworkingOp::SetRules {
                name,
                description,
                rules,
            } => self.set_rules(spec, name, description, &rules),
            NetworkingOp::DeleteGroup { group } => self.delete_group(&group),
            NetworkingOp::CreatePort {
                key,
                network,
                vnic_type,
                settings,
            } => self.create_port(spec, key, network, vnic_type, &settings),
            NetworkingOp::UpdatePort {
                port,
                settings,
                restart,
            } => self.update_port(spec, &port, &settings, restart),
            NetworkingOp::AttachPort { port, server } => self.attach_port(spec, &port, &server),
            NetworkingOp::DeletePort { port } => self.unplug_and_delete(&port),
            NetworkingOp::AllocateAddress {
                host,
                network,
                port,
            } => self.allocate_address(spec, host, &network, &port),
            NetworkingOp::PointAddress { address, port } => {
                self.point_address(spec, &address, port)
            }
            NetworkingOp::ReleaseAddress { address } => {
                self.networking_mut()
                    .addresses
                    .retain(|it| it.id != address);
                Ok(())
            }
            NetworkingOp::SetMetadata { server, metadata } => {
                self.sound_server(&server)?.metadata = metadata;
                Ok(())
            }
            NetworkingOp::Clear { remedy } => self.clear(&remedy),
            NetworkingOp::Adopt { .. } => bail!("the simulated cloud offers nothing to adopt"),
        }
    }

    fn clear(&mut self, remedy: &Remedy) -> Result<()> {
        let leftovers = &mut self.networking_mut().leftovers;
        let position = leftovers.iter().position(|it| it.remedy == *remedy);
        leftovers.remove(position.context("there is no such leftover")?);
        if let Remedy::Delete(Kind::Port, id) = remedy {
            self.spare_ports.retain(|it| it.id.0 != *id);
        }
        Ok(())
    }
}
