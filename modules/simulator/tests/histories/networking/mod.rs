//! The part of a history that only a cloud with ports, security groups and public addresses has.

pub mod by_hand;
mod corners;
pub mod edits;
mod outcome;
pub mod quotas;
mod refusals;
mod safety;
pub mod site;
mod way_in;

use muster_inventory::spec::Mark;
use muster_planner::observed::Server;
use muster_planner::observed::networking::Port;
use muster_simulator::Cloud;

pub fn owner_of<'a>(mark: &Mark, owner: &'a Option<(Mark, String)>) -> Option<&'a str> {
    let (theirs, name) = owner.as_ref()?;
    (theirs == mark).then_some(name)
}

pub fn server_of<'a>(cloud: &'a Cloud, mark: &Mark, host: &str) -> Option<&'a Server> {
    let mut servers = cloud.observed.servers.iter();
    servers.find(|it| it.mark.as_ref() == Some(mark) && it.host == host)
}

/// The access port comes first.
pub fn ports_of<'a>(cloud: &'a Cloud, mark: &Mark, host: &str) -> Vec<&'a Port> {
    let ports = cloud.networking().ports.iter();
    let mut ports =
        Vec::from_iter(ports.filter(|it| it.key_for(mark).is_some_and(|key| key.host == host)));
    ports.sort_by_key(|it| !is_access(it));
    ports
}

pub fn is_access(port: &Port) -> bool {
    port.owner.as_ref().is_some_and(|(_, key)| key.is_access)
}

/// Whether somebody gave one of the cluster's ports to a server that is not its host's.
pub fn is_lent(cloud: &Cloud, mark: &Mark, port: &Port) -> bool {
    port.key_for(mark)
        .zip(port.server.as_ref())
        .is_some_and(|(key, server)| {
            server_of(cloud, mark, &key.host).is_none_or(|own| own.id != *server)
        })
}
