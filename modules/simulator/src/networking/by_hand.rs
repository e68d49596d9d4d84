//! What other people, and runs that failed, leave among a cloud's networks and ports.

use anyhow::Result;
use muster_inventory::spec::Mark;
use muster_planner::observed::NetworkId;
use muster_planner::observed::networking::{Kind, Leftover, Port, Remedy};
use muster_planner::plan::PortSettings;

use crate::Cloud;

impl Cloud {
    pub fn add_unmarked_port(&mut self, network: NetworkId) -> Result<&mut Port> {
        let port = self.new_port(network, &PortSettings::default())?;
        let ports = &mut self.networking_mut().ports;
        let position = ports.len();
        ports.push(port);
        Ok(&mut ports[position])
    }

    pub fn leave_unstarted_server(&mut self, mark: &Mark, host: &str) {
        let (id, flavor) = (
            format!("server-{}", self.serial()),
            &self.observed.flavors[0],
        );
        let leftover = Leftover {
            mark: mark.clone(),
            host: Some(host.to_owned()),
            name: format!("{host}.{}.invalid", mark.cluster_name),
            why: "never started: No valid host was found.".into(),
            remedy: Remedy::Delete(Kind::Server, id),
            frees: vec![
                ("instances", 1),
                ("cores", flavor.vcpus.into()),
                ("ram", flavor.ram_mib),
            ],
        };
        self.networking_mut().leftovers.push(leftover);
    }

    /// It holds its network and its groups, though no plan sees that.
    pub fn leave_second_port(&mut self, first: &Port) {
        let Some((mark, key)) = first.owner.clone() else {
            return;
        };
        let mut second = first.clone();
        second.id.0 = format!("port-{}", self.serial());
        (second.server, second.addresses) = (None, Vec::new());
        self.networking_mut().leftovers.push(Leftover {
            name: format!("{}-{}-port{}", mark.cluster_name, key.host, key.number),
            mark,
            host: Some(key.host),
            why: "a second one, and unused".into(),
            remedy: Remedy::Delete(Kind::Port, second.id.0.clone()),
            frees: Vec::new(),
        });
        self.spare_ports.push(second);
    }
}
