//! The histories prove only as much as the fabric refuses.

use muster_cluster::fabric::{GroupRef, PortKey};
use muster_cluster::fabric_op::{FabricOp, PortSettings};
use muster_cluster::observed::{NetworkId, ServerState};
use muster_cluster::plan::{Op, Ref};
use muster_simulator::Cloud;

use super::corners::site_on_fabric;
use super::{ports_of, server_of};
use crate::corners::provisioned;

#[test]
fn the_fabric_refuses_what_neutron_and_nova_would() {
    let site = site_on_fabric();
    let (spec, mark) = (site.spec().unwrap(), &site.mark);
    let mut cloud = provisioned(&spec, &Cloud::with_fabric());
    cloud.set_state(mark, "n1", &ServerState::Error("no valid host".into()));
    cloud.fabric_mut().routers.retain(|it| it.mark.is_some());
    let campus = NetworkId("network-campus".into());
    let unrouted = cloud.add_unmarked_port(campus).unwrap().id.clone();
    cloud.quotas.insert("port".into(), cloud.usage()["port"]);
    let [public, broken] = ["n0", "n1"].map(|host| ports_of(&cloud, mark, host)[0]);
    let server = |host| server_of(&cloud, mark, host).unwrap().id.clone();
    let key = PortKey {
        host: "n2".into(),
        number: 0,
        is_access: true,
    };
    let create = |settings| FabricOp::CreatePort {
        key: key.clone(),
        network: None,
        vnic_type: None,
        settings,
    };
    let at = |address| PortSettings {
        address,
        ..Default::default()
    };
    let attach = |port, host| FabricOp::AttachPort {
        port,
        server: server(host),
    };
    let point = |address: usize, port: &_| FabricOp::PointAddress {
        address: cloud.fabric().addresses[address].id.clone(),
        port: Some(Ref::Existing(Clone::clone(port))),
    };
    let readdress = |restart| FabricOp::UpdatePort {
        port: public.id.clone(),
        settings: at(Some([10, 0, 0, 6].into())),
        restart,
    };
    let group = broken.groups.first().unwrap().clone();
    let unmade = PortSettings {
        groups: [GroupRef::Own("web".into())].into(),
        ..Default::default()
    };
    let network = public.network.clone();
    let ops = [
        (FabricOp::DeleteGroup { group }, "the group is in use"),
        (create(at(public.address())), "the address is held"),
        (create(unmade), "there is no such group"),
        (create(at(None)), "quota exceeded for port"),
        (
            attach(Ref::Created(key.clone()), "n0"),
            "there is no such port",
        ),
        (
            attach(Ref::Existing(broken.id.clone()), "n0"),
            "a server has the port",
        ),
        (
            attach(Ref::Existing(unrouted.clone()), "n1"),
            "the server is in error",
        ),
        (
            FabricOp::DeletePort {
                port: broken.id.clone(),
            },
            "the server is in error",
        ),
        (point(0, &public.id), "the port has a public address"),
        (point(3, &broken.id), "the address leads to another port"),
        (point(0, &unrouted), "no router leads to the port"),
        (
            readdress(None),
            "a running server restarts for a new address, and for nothing else",
        ),
        (
            readdress(Some(server("n0"))),
            "a public address leads to the old address",
        ),
    ];
    let ops = ops
        .into_iter()
        .map(|(op, refusal)| (Op::Fabric(op), refusal));
    for (op, refusal) in ops.chain([(Op::DeleteNetwork { network }, "the network is in use")]) {
        let error = cloud.clone().execute(&spec, &op).unwrap_err();
        assert_eq!(error.to_string(), refusal);
    }
}
