//! Neutron, and Nova's side of ports. The cloud refuses what they do, in the provider's order of requests.

mod addresses;
mod by_hand;
mod groups;
mod networks;
mod ports;
mod quotas;

use anyhow::{Context, Result, bail, ensure};
use muster_cluster::fabric::{CloudNetwork, Fabric, Kind, Remedy, Router};
use muster_cluster::fabric_op::FabricOp;
use muster_cluster::observed::NetworkId;
use muster_cluster::spec::Spec;

use crate::Cloud;
use networks::subnet;

impl Cloud {
    /// A project with the external network `public`, and three networks that are routed to it.
    pub fn with_fabric() -> Self {
        let network = |name: &str, subnets: &[(&str, &str)]| CloudNetwork {
            id: NetworkId(format!("network-{name}")),
            name: name.into(),
            is_external: name == "public",
            port_security: Some(name != "fast"),
            subnets: (subnets.iter())
                .map(|(name, cidr)| subnet(name, cidr.parse().expect("it is a subnet")))
                .collect(),
        };
        let storage = [
            ("storage-a", "172.16.0.0/24"),
            ("storage-b", "172.16.1.0/24"),
        ];
        let mut networks = vec![
            network("campus", &[("campus-a", "192.168.0.0/22")]),
            network("storage", &storage),
            network("fast", &[("fast-a", "172.17.0.0/24")]),
        ];
        let public = network("public", &[]);
        let router = Router {
            id: "router-campus".into(),
            name: "campus".into(),
            mark: None,
            external: Some(public.id.clone()),
            networks: networks.iter().map(|it| it.id.clone()).collect(),
        };
        networks.push(public);
        let mut cloud = Self::default();
        cloud.observed.fabric = Some(Fabric {
            networks,
            routers: vec![router],
            ..Fabric::default()
        });
        cloud.add_group("monitoring", None);
        for _ in 0..3 {
            cloud.add_address(None);
        }
        cloud
    }

    pub fn has_fabric(&self) -> bool {
        self.observed.fabric.is_some()
    }

    pub fn fabric(&self) -> &Fabric {
        let fabric = self.observed.fabric.as_ref();
        fabric.expect("the cloud was made with a fabric")
    }

    pub fn fabric_mut(&mut self) -> &mut Fabric {
        let fabric = self.observed.fabric.as_mut();
        fabric.expect("the cloud was made with a fabric")
    }

    pub(crate) fn execute_in_fabric(&mut self, spec: &Spec, op: FabricOp) -> Result<()> {
        ensure!(self.has_fabric(), "the cloud has no fabric");
        match op {
            FabricOp::BuildNetwork {
                cidr,
                nameservers,
                external,
            } => self.build_network(spec, cidr, nameservers, external),
            FabricOp::CreateGroup { name, description } => {
                self.create_group(spec, name, description)
            }
            FabricOp::SetRules {
                name,
                description,
                rules,
            } => self.set_rules(spec, name, description, &rules),
            FabricOp::DeleteGroup { group } => self.delete_group(&group),
            FabricOp::CreatePort {
                key,
                network,
                vnic_type,
                settings,
            } => self.create_port(spec, key, network, vnic_type, &settings),
            FabricOp::UpdatePort {
                port,
                settings,
                restart,
            } => self.update_port(spec, &port, &settings, restart),
            FabricOp::AttachPort { port, server } => self.attach_port(spec, &port, &server),
            FabricOp::DeletePort { port } => self.unplug_and_delete(&port),
            FabricOp::AllocateAddress {
                host,
                network,
                port,
            } => self.allocate_address(spec, host, &network, &port),
            FabricOp::PointAddress { address, port } => self.point_address(spec, &address, port),
            FabricOp::ReleaseAddress { address } => {
                self.fabric_mut().addresses.retain(|it| it.id != address);
                Ok(())
            }
            FabricOp::SetMetadata { server, metadata } => {
                self.sound_server(&server)?.metadata = metadata;
                Ok(())
            }
            FabricOp::Clear { remedy } => self.clear(&remedy),
            FabricOp::Adopt { .. } => bail!("the simulated cloud offers nothing to adopt"),
        }
    }

    fn clear(&mut self, remedy: &Remedy) -> Result<()> {
        let leftovers = &mut self.fabric_mut().leftovers;
        let position = leftovers.iter().position(|it| it.remedy == *remedy);
        leftovers.remove(position.context("there is no such leftover")?);
        if let Remedy::Delete(Kind::Port, id) = remedy {
            self.spare_ports.retain(|it| it.id.0 != *id);
        }
        Ok(())
    }
}
