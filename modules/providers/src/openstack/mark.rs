//! The owner's mark, as one line of text: `muster1:ID/NAME/ENVIRONMENT/ROLE`, and perhaps a note after a space.
//! Neutron's resources have it as their description, and Nova's, Cinder's and Manila's in their metadata, since
//! those are what a resource can have from the moment it exists.

use anyhow::{Result, bail};
use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, VolumeKey};
use muster_planner::observed::networking::PortKey;

pub const METADATA_KEY: &str = "muster_mark";
const FORMAT: u32 = 1;

/// What a resource is to its cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Network(Ipv4Net),
    Subnet,
    Router,
    Group(String),
    Port(PortKey),
    Address(String),
    Server(String),
    Root(String),
    Scratch(String),
    Volume(VolumeKey),
    Share(String),
    /// One of a share's access rules.
    ShareAccess,
    Claim,
    Credential,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Marked {
    pub mark: Mark,
    pub role: Role,
    pub note: String,
}

pub fn text(mark: &Mark, role: &Role, note: &str) -> String {
    let role = match role {
        Role::Network(cidr) => format!("network:{cidr}"),
        Role::Subnet => "subnet".into(),
        Role::Router => "router".into(),
        Role::Group(name) => format!("group:{name}"),
        Role::Port(key) => format!(
            "{}:{}:{}",
            if key.is_access { "access" } else { "port" },
            key.host,
            key.number
        ),
        Role::Address(host) => format!("address:{host}"),
        Role::Server(host) => format!("server:{host}"),
        Role::Root(host) => format!("root:{host}"),
        Role::Volume(key) => format!("volume:{}", volume_key_text(key)),
        Role::Scratch(host) => format!("scratch:{host}"),
        Role::Share(label) => format!("share:{label}"),
        Role::ShareAccess => "share-access".into(),
        Role::Claim => "claim".into(),
        Role::Credential => "credential".into(),
    };
    let Mark {
        cluster_id,
        cluster_name,
        environment,
    } = mark;
    format!("muster{FORMAT}:{cluster_id}/{cluster_name}/{environment}/{role} {note}")
        .trim_end()
        .to_owned()
}

pub fn volume_key_text(key: &VolumeKey) -> String {
    format!("{}:{}", key.host.as_deref().unwrap_or_default(), key.label)
}

pub fn volume_key(text: &str) -> Option<VolumeKey> {
    let (host, label) = text.split_once(':')?;
    Some(VolumeKey {
        host: (!host.is_empty()).then(|| host.to_owned()),
        label: label.to_owned(),
    })
}

pub fn parse(text: &str) -> Option<Marked> {
    let [id, name, environment, rest] = Vec::from_iter(
        text.strip_prefix(&format!("muster{FORMAT}:"))?
            .splitn(4, '/'),
    )[..] else {
        return None;
    };
    let (role, note) = rest.split_once(' ').unwrap_or((rest, ""));
    let role = match role.split_once(':').unwrap_or((role, "")) {
        ("network", cidr) => Role::Network(cidr.parse().ok()?),
        ("subnet", _) => Role::Subnet,
        ("router", _) => Role::Router,
        ("group", name) => Role::Group(name.into()),
        (kind @ ("access" | "port"), key) => {
            let (host, number) = key.split_once(':')?;
            Role::Port(PortKey {
                host: host.into(),
                number: number.parse().ok()?,
                is_access: kind == "access",
            })
        }
        ("address", host) => Role::Address(host.into()),
        ("server", host) => Role::Server(host.into()),
        ("root", host) => Role::Root(host.into()),
        ("volume", key) => Role::Volume(volume_key(key)?),
        ("scratch", host) => Role::Scratch(host.into()),
        ("share", label) => Role::Share(label.into()),
        ("share-access", _) => Role::ShareAccess,
        ("claim", _) => Role::Claim,
        ("credential", _) => Role::Credential,
        _ => return None,
    };
    let mark = Mark {
        cluster_id: id.into(),
        cluster_name: name.into(),
        environment: environment.into(),
    };
    Some(Marked {
        mark,
        role,
        note: note.into(),
    })
}

/// A mark of this cluster that cannot be read must not make its resource look missing.
pub fn check_readable(text: &str, ours: &Mark) -> Result<()> {
    let format_and_rest = text
        .strip_prefix("muster")
        .and_then(|it| it.split_once(':'));
    let is_ours = |(format, rest): (&str, &str)| {
        format.parse::<u32>().is_ok() && rest.starts_with(&format!("{}/", ours.cluster_id))
    };
    if format_and_rest.is_some_and(is_ours) && parse(text).is_none() {
        bail!(
            "a newer Muster has changed this cluster (a resource is marked `{text}`); use that version"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use muster_inventory::spec::LONGEST_TEXT;

    use super::*;

    fn mark(id: &str, name: &str, environment: &str) -> Mark {
        Mark {
            cluster_id: id.into(),
            cluster_name: name.into(),
            environment: environment.into(),
        }
    }

    /// These texts are stored in clouds: a change to one needs a new format.
    #[test]
    fn format_one_reads_and_writes_the_same() {
        let port = |number, is_access| {
            Role::Port(PortKey {
                host: "cpu-0".into(),
                number,
                is_access,
            })
        };
        let volume = |host: Option<&str>| {
            Role::Volume(VolumeKey {
                host: host.map(Into::into),
                label: "data".into(),
            })
        };
        for (stored, role, note) in [
            (
                "network:10.20.0.0/22",
                Role::Network("10.20.0.0/22".parse().unwrap()),
                "",
            ),
            ("subnet", Role::Subnet, ""),
            ("router", Role::Router, ""),
            (
                "group:web for a/b: c",
                Role::Group("web".into()),
                "for a/b: c",
            ),
            ("access:cpu-0:0", port(0, true), ""),
            ("port:cpu-0:2", port(2, false), ""),
            ("address:login-0", Role::Address("login-0".into()), ""),
            ("server:cpu-0", Role::Server("cpu-0".into()), ""),
            ("root:cpu-0", Role::Root("cpu-0".into()), ""),
            ("volume::data", volume(None), ""),
            ("volume:cpu-0:data", volume(Some("cpu-0")), ""),
            ("scratch:cpu-0", Role::Scratch("cpu-0".into()), ""),
            ("share:home", Role::Share("home".into()), ""),
            ("share-access", Role::ShareAccess, ""),
            ("claim {}", Role::Claim, "{}"),
            ("credential {}", Role::Credential, "{}"),
        ] {
            let (mark, stored) = (
                mark("a1", "hpc", "my site: 1"),
                format!("muster1:a1/hpc/my site: 1/{stored}"),
            );
            assert_eq!(text(&mark, &role, note), stored);
            assert_eq!(
                parse(&stored),
                Some(Marked {
                    mark,
                    role,
                    note: note.into()
                })
            );
        }
    }

    #[test]
    fn the_longest_mark_fits() {
        let longest = mark(&"i".repeat(40), &"n".repeat(40), &"e".repeat(60));
        assert!(
            text(&longest, &Role::Group("g".repeat(63)), &"d".repeat(32)).len() <= LONGEST_TEXT
        );
    }

    #[test]
    fn a_newer_format_is_refused_only_for_this_cluster() {
        let ours = mark("a1", "hpc", "production");
        assert!(check_readable("muster2:a1/anything", &ours).is_err());
        assert!(check_readable("muster2:a12/anything", &ours).is_ok());
        assert!(check_readable("mustered: a1/", &ours).is_ok());
    }
}
