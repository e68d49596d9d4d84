//! Which of a host's ports each of its interfaces keeps.

use super::groups;
use super::wiring::Wire;
use crate::observed::networking::{Port, PortKey};
use crate::plan::PortSettings;
use crate::planner::draft::Draft;

pub(crate) type KeyedPort<'a> = (&'a PortKey, &'a Port);

/// The closest matches go first, so that ports which are as the inventory asks are never exchanged.
pub(crate) fn pair<'a>(
    draft: &Draft<'a>,
    host: &str,
    wires: &[Wire],
) -> Vec<Option<KeyedPort<'a>>> {
    let is_placed = |port: &Port, it: &PortSettings| is_pinned(it) && !moves(port, it);
    let is_alike = |port: &Port, settings: &PortSettings| {
        groups::of_port(draft, port) == settings.groups
            && (port.port_security.zip(settings.port_security))
                .is_none_or(|(has, wants)| has == wants)
    };
    let passes: [&Test; 5] = [
        &|port, it| it.address.is_some() && is_placed(port, it),
        &|port, it| is_placed(port, it) && is_alike(port, it),
        &is_placed,
        &is_alike,
        &|_, _| true,
    ];
    let mut free = draft.owned.ports_of(host).to_vec();
    free.sort_by_key(|(key, port)| (port.server.is_none(), key.number));
    let mut pairs = vec![None; wires.len()];
    for is_close in passes {
        for (position, wire) in wires.iter().enumerate() {
            let suits = |(key, port): &KeyedPort| {
                key.is_access == (position == 0)
                    && wire.fits(port)
                    && is_close(port, &wire.settings)
            };
            if pairs[position].is_none() {
                pairs[position] = free.iter().position(suits).map(|index| free.remove(index));
            }
        }
    }
    pairs
}

type Test<'t> = dyn Fn(&Port, &PortSettings) -> bool + 't;

fn is_pinned(settings: &PortSettings) -> bool {
    settings.address.is_some() || settings.subnet.is_some()
}

pub(crate) fn moves(port: &Port, settings: &PortSettings) -> bool {
    match (settings.address, &settings.subnet) {
        (Some(address), _) => !port.has(address),
        (None, Some(subnet)) => port.addresses.iter().all(|(own, _)| own != subnet),
        (None, None) => false,
    }
}
