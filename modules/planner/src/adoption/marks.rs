//! Doing to the observation what an adoption's step does to the cloud.

use muster_inventory::spec::Spec;

use crate::observed::networking::Port;
use crate::observed::{Adopted, Attachment, Network, Observed, Server, Topology};

pub(super) fn apply(spec: &Spec, observed: &mut Observed, resource: &Adopted) {
    let Observed {
        topology: Topology::Ports(networking),
        servers,
        volumes,
        networks,
        ..
    } = observed
    else {
        return;
    };
    let mark = || spec.mark.clone();
    match resource.clone() {
        Adopted::Network(id, cidr) => networks.push(Network {
            id,
            mark: Some(mark()),
            cidr,
            up: true,
            deploy_address: None,
        }),
        Adopted::Router(id) => edit(
            &mut networking.routers,
            |it| it.id == id,
            |it| it.mark = Some(mark()),
        ),
        Adopted::Group(id, name) => edit(
            &mut networking.groups,
            |it| it.id == id,
            |it| it.owner = Some((mark(), name)),
        ),
        Adopted::Port(id, key) => edit(
            &mut networking.ports,
            |it| it.id == id,
            |it| it.owner = Some((mark(), key)),
        ),
        Adopted::Address(id, host) => edit(
            &mut networking.addresses,
            |it| it.id == id,
            |it| it.owner = Some((mark(), host)),
        ),
        Adopted::Volume(id, key) => edit(
            volumes,
            |it| it.id == id,
            |it| it.owner = Some((mark(), key)),
        ),
        Adopted::Server {
            id,
            host,
            disk,
            host_keys,
            placement,
            borrowed,
        } => {
            for volume in volumes.iter_mut().filter(|it| it.is_on(&id)) {
                let key = borrowed
                    .get(&volume.id)
                    .or(volume.owner.as_ref().map(|(_, key)| key));
                volume.attachment = Some(Attachment {
                    server: id.clone(),
                    key: key.cloned(),
                });
            }
            let is_access = |port: &&Port| {
                port.key_for(&spec.mark)
                    .is_some_and(|key| key.host == host && key.is_access)
            };
            let address = networking
                .ports
                .iter()
                .find(is_access)
                .and_then(Port::address);
            edit(
                servers,
                |it| it.id == id,
                |server| {
                    let address = address.unwrap_or(server.address);
                    *server = Server {
                        mark: Some(mark()),
                        host,
                        disk,
                        host_keys,
                        placement,
                        address,
                        ..server.clone()
                    };
                },
            );
        }
    }
}

fn edit<T>(items: &mut [T], is_meant: impl Fn(&T) -> bool, change: impl FnOnce(&mut T)) {
    if let Some(item) = items.iter_mut().find(|it| is_meant(it)) {
        change(item);
    }
}
