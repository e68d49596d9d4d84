//! A security group's rule, in a form that can be compared.

use std::fmt;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::vars::{Direction, Ethertype, SecurityRule};

/// In one form for all the ways of writing the same rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Rule<G> {
    pub direction: Direction,
    pub ethertype: Ethertype,
    pub protocol: Option<String>,
    /// For ICMP, the type and the code.
    pub ports: (Option<u16>, Option<u16>),
    pub remote: Remote<G>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remote<G> {
    Anywhere,
    Cidr(IpNet),
    Group(G),
    /// A kind that no inventory can ask for.
    Other(String),
}

impl<G> Rule<G> {
    pub fn normalised(self) -> Self {
        let is_v6 = self.ethertype == Ethertype::IPv6;
        let protocol = self.protocol.map(|it| it.trim().to_lowercase());
        let protocol = match protocol.as_deref() {
            None | Some("" | "any" | "0") => None,
            Some("1" | "icmp") if is_v6 => Some("ipv6-icmp"),
            Some("58" | "icmpv6") => Some("ipv6-icmp"),
            Some("1") => Some("icmp"),
            Some("6") => Some("tcp"),
            Some("17") => Some("udp"),
            other => other,
        };
        Self {
            protocol: protocol.map(str::to_owned),
            ports: match self.ports {
                (Some(1), Some(u16::MAX)) => (None, None),
                ports => ports,
            },
            remote: match self.remote {
                Remote::Cidr(cidr) if cidr.prefix_len() == 0 => Remote::Anywhere,
                Remote::Cidr(cidr) => Remote::Cidr(cidr.trunc()),
                other => other,
            },
            ..self
        }
    }

    pub fn map_group<H>(&self, convert: impl FnOnce(&G) -> H) -> Rule<H> {
        Rule {
            direction: self.direction,
            ethertype: self.ethertype,
            protocol: self.protocol.clone(),
            ports: self.ports,
            remote: match &self.remote {
                Remote::Anywhere => Remote::Anywhere,
                Remote::Cidr(cidr) => Remote::Cidr(*cidr),
                Remote::Group(group) => Remote::Group(convert(group)),
                Remote::Other(what) => Remote::Other(what.clone()),
            },
        }
    }
}

impl Rule<String> {
    pub fn of(given: &SecurityRule) -> Self {
        let cidr = given.cidr.as_ref().and_then(|cidr| cidr.parse().ok());
        let rule = Self {
            direction: given.direction,
            ethertype: given.ethertype,
            protocol: given.protocol.clone(),
            ports: (given.port.or(given.from_port), given.port.or(given.to_port)),
            remote: match &given.remote_group {
                Some(name) => Remote::Group(name.trim().to_owned()),
                None => cidr.map_or(Remote::Anywhere, Remote::Cidr),
            },
        };
        rule.normalised()
    }
}

impl fmt::Display for Rule<String> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = self.protocol.as_deref().unwrap_or("all");
        write!(f, "{:?} {protocol}", self.ethertype)?;
        match self.ports {
            (Some(from), Some(to)) if from != to => write!(f, " {from}-{to}")?,
            (Some(port), _) => write!(f, " {port}")?,
            _ => {}
        }
        f.write_str(match self.direction {
            Direction::Ingress => " from ",
            Direction::Egress => " to ",
        })?;
        match &self.remote {
            Remote::Anywhere => f.write_str("anywhere"),
            Remote::Cidr(cidr) => write!(f, "{cidr}"),
            Remote::Group(name) | Remote::Other(name) => f.write_str(name),
        }
    }
}
