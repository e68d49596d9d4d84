//! Security groups: the two defaults, and the user's laid over them by name.

use ipnet::IpNet;

use crate::fault::Faults;
use crate::spec::text::repeated;
use crate::vars::{Direction, Ethertype, SecurityGroup, SecurityRule};

pub const CLUSTER_GROUP: &str = "secgroup-cluster";
pub const LOGIN_GROUP: &str = "secgroup-login";

pub(crate) fn groups(
    given: &[SecurityGroup],
    has_portal: bool,
    faults: &mut Faults,
) -> Vec<SecurityGroup> {
    for name in repeated(given.iter().map(|group| &group.name)) {
        faults.add(
            "cluster_security_groups",
            format!("{name} is listed twice; keep one"),
        );
    }
    for (index, group) in given.iter().enumerate() {
        for (position, rule) in group.rules.iter().enumerate() {
            if let Some(problem) = problem(rule) {
                faults.add(
                    &format!("cluster_security_groups[{index}].rules[{position}]"),
                    problem,
                );
            }
        }
    }
    let is_replaced =
        |default: &SecurityGroup| given.iter().any(|group| group.name == default.name);
    let kept = defaults(has_portal)
        .into_iter()
        .filter(|default| !is_replaced(default));
    kept.chain(given.iter().cloned()).collect()
}

fn defaults(has_portal: bool) -> [SecurityGroup; 2] {
    let any = SecurityRule::default;
    let inside = SecurityRule {
        remote_group: Some(CLUSTER_GROUP.into()),
        ..any()
    };
    let egress = |ethertype| SecurityRule {
        direction: Direction::Egress,
        ethertype,
        ..any()
    };
    let ports: &[u16] = if has_portal { &[22, 80, 443] } else { &[22] };
    let from_anywhere = ports.iter().map(|port| SecurityRule {
        protocol: Some("tcp".into()),
        port: Some(*port),
        ..any()
    });
    let group = |name: &str, rules| SecurityGroup {
        name: name.into(),
        description: None,
        rules,
    };
    [
        group(
            CLUSTER_GROUP,
            vec![inside, egress(Ethertype::IPv4), egress(Ethertype::IPv6)],
        ),
        group(LOGIN_GROUP, from_anywhere.collect()),
    ]
}

fn problem(rule: &SecurityRule) -> Option<&'static str> {
    let has_ports = match (rule.port, rule.from_port, rule.to_port) {
        (None, None, None) => false,
        (Some(_), None, None) => true,
        (None, Some(from), Some(to)) if from <= to => true,
        _ => return Some("give either port, or from_port and a to_port that is no lower"),
    };
    let cidr = rule.cidr.as_ref().map(|cidr| cidr.parse::<IpNet>());
    match (cidr, rule.ethertype) {
        _ if has_ports && rule.protocol.is_none() => Some("a port needs a protocol, such as tcp"),
        (Some(_), _) if rule.remote_group.is_some() => Some("give remote_group or cidr, not both"),
        (Some(Err(_)), _) => Some("cidr must be a subnet, such as 192.0.2.0/24"),
        (Some(Ok(IpNet::V4(_))), Ethertype::IPv6) | (Some(Ok(IpNet::V6(_))), Ethertype::IPv4) => {
            Some("set ethertype to the family of cidr")
        }
        _ => None,
    }
}
