//! What no run may do to a cloud's networking, wherever it stops.

use anyhow::{Result, ensure};
use muster_planner::observed::Server;
use muster_planner::observed::networking::{Port, PublicAddress};
use muster_planner::plan::NetworkingOp;
use muster_simulator::Cloud;

use super::{is_access, is_lent, owner_of, ports_of, server_of};
use crate::safety::Run;

impl Run<'_> {
    pub fn check_networking_safety(&self) -> Result<()> {
        self.leaves_others_networks_and_groups()?;
        self.leaves_ports_that_are_not_its_to_change()?;
        (self.before.networking().addresses.iter()).try_for_each(|it| self.respects(it))
    }

    fn leaves_others_networks_and_groups(&self) -> Result<()> {
        let mark = &self.site.mark;
        let others = |cloud: &'_ Cloud| {
            let (networking, own) = (cloud.networking(), cloud.own_network(mark));
            let networks = networking
                .networks
                .iter()
                .filter(|it| Some(&it.id) != own.as_ref());
            let routers = networking
                .routers
                .iter()
                .filter(|it| it.mark.as_ref() != Some(mark));
            let groups = networking
                .groups
                .iter()
                .filter(|it| owner_of(mark, &it.owner).is_none());
            (
                Vec::from_iter(networks.cloned()),
                Vec::from_iter(routers.cloned()),
                Vec::from_iter(groups.cloned()),
            )
        };
        ensure!(
            others(self.before) == others(self.after),
            "another owner's network, router or group changed"
        );
        Ok(())
    }

    fn may_change(&self, port: &Port) -> bool {
        let mark = &self.site.mark;
        port.key_for(mark).is_some_and(|key| self.covers(&key.host))
            && !is_lent(self.before, mark, port)
    }

    fn leaves_ports_that_are_not_its_to_change(&self) -> Result<()> {
        let (before, after) = (self.before.networking(), self.after.networking());
        for port in before.ports.iter().filter(|it| !self.may_change(it)) {
            let mut expected = port.clone();
            (expected.server)
                .take_if(|id| self.after.observed.servers.iter().all(|it| it.id != *id));
            ensure!(after.ports.contains(&expected), "{} changed", port.id);
            ensure!(
                self.before.public_address_of(&port.id) == self.after.public_address_of(&port.id),
                "the public address of {} changed",
                port.id
            );
            let is_outside = port
                .key_for(&self.site.mark)
                .is_some_and(|it| !self.covers(&it.host));
            let mut groups = before
                .groups
                .iter()
                .filter(|it| port.groups.contains(&it.id));
            ensure!(
                !is_outside || groups.all(|it| after.groups.contains(it)),
                "the rules changed for {}, which is outside the limit",
                port.id
            );
        }
        Ok(())
    }

    fn respects(&self, old: &PublicAddress) -> Result<()> {
        let (address, is_named) = (old.address, self.site.names_address(old.address));
        let owner = owner_of(&self.site.mark, &old.owner);
        let Some(now) = self
            .after
            .networking()
            .addresses
            .iter()
            .find(|it| it.id == old.id)
        else {
            ensure!(!is_named, "{address} is named, and was released");
            ensure!(
                owner.is_some_and(|it| self.covers(it)),
                "{address} was not the run's to release"
            );
            return Ok(());
        };
        ensure!(
            now.port.is_none() || now.port == old.port || is_named || owner.is_some(),
            "{address} was taken unasked"
        );
        Ok(())
    }

    /// Whether the step takes a port from the server, or gives one of its ports another address.
    pub fn unplugs(&self, op: &NetworkingOp, server: &Server) -> bool {
        let id = match op {
            NetworkingOp::DeletePort { port } => port,
            NetworkingOp::UpdatePort { port, settings, .. }
                if settings.address.is_some() || settings.subnet.is_some() =>
            {
                port
            }
            _ => return false,
        };
        let mut ports = self.before.networking().ports.iter();
        ports.any(|it| it.id == *id && it.server.as_ref() == Some(&server.id))
    }

    /// Whether the inventory asks for what only a new server can have.
    pub fn needs_new_server(&self, host: &str) -> bool {
        let (mark, links) = (&self.site.mark, &self.site.machines[host].links);
        let nic = links.access_first()[0];
        let mut ports = ports_of(self.before, mark, host).into_iter();
        let root = server_of(self.before, mark, host).map(|it| it.boots_from_volume);
        root != Some(links.root_gb.is_some())
            || ports.any(|it| is_access(it) && !self.fits(self.before, nic, it))
    }
}
