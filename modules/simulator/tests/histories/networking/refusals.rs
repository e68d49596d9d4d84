//! The histories prove only as much as the simulated networking refuses.

use muster_planner::observed::networking::{GroupRef, PortKey};
use muster_planner::observed::{NetworkId, ServerState};
use muster_planner::plan::{NetworkingOp, Op, PortSettings, Ref};
use muster_simulator::Cloud;

use super::corners::site_on_networking;
use super::{ports_of, server_of};
use crate::corners::provisioned;

#[test]
fn the_networking_refuses_what_neutron_and_nova_would() {
    let site = site_on_networking();
    let (spec, mark) = (site.spec().unwrap(), &site.mark);
    let mut cloud = provisioned(&spec, &Cloud::with_networking());
    cloud.set_state(mark, "n1", &ServerState::Error("no valid host".into()));
    cloud
        .networking_mut()
        .routers
        .retain(|it| it.mark.is_some());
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
    let create = |settings| NetworkingOp::CreatePort {
        key: key.clone(),
        network: None,
        vnic_type: None,
        settings,
    };
    let at = |address| PortSettings {
        address,
        ..Default::default()
    };
    let attach = |port, host| NetworkingOp::AttachPort {
        port,
        server: server(host),
    };
    let point = |address: usize, port: &_| NetworkingOp::PointAddress {
        address: cloud.networking().addresses[address].id.clone(),
        port: Some(Ref::Existing(Clone::clone(port))),
    };
    let readdress = |restart| NetworkingOp::UpdatePort {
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
        (NetworkingOp::DeleteGroup { group }, "the group is in use"),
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
            NetworkingOp::DeletePort {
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
        .map(|(op, refusal)| (Op::Networking(op), refusal));
    for (op, refusal) in ops.chain([(Op::DeleteNetwork { network }, "the network is in use")]) {
        let error = cloud.clone().execute(&spec, &op).unwrap_err();
        assert_eq!(error.to_string(), refusal);
    }
}
