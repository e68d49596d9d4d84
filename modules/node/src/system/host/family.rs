//! The distributions that the roles have data for.

use std::fs;

use anyhow::{Context, Result, bail};
use muster_requests::node_facts::Family;

pub fn here() -> Result<Family> {
    of(&fs::read_to_string("/etc/os-release").context("cannot read /etc/os-release")?)
}

fn of(os_release: &str) -> Result<Family> {
    let value = |key: &str| {
        let mut lines = os_release.lines();
        let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        value.unwrap_or_default().trim().trim_matches(['"', '\''])
    };
    Ok(match (value("ID"), value("VERSION_ID").split('.').next()) {
        ("debian", Some("13")) => Family::Debian,
        ("rocky" | "almalinux", Some("8")) => Family::El8,
        ("rocky" | "almalinux", Some("9")) => Family::El9,
        _ => bail!(
            "the roles do not know {}; set node_image_name to an image of Debian 13, or of Rocky Linux or AlmaLinux 8 or 9",
            value("PRETTY_NAME")
        ),
    })
}

/// `node_service` also serves hosts that are no cluster's, and takes any that it does not know for Debian's kin.
pub fn or_debian() -> Family {
    here().unwrap_or(Family::Debian)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_its_own_and_names_what_it_does_not_know() {
        assert_eq!(
            of("VERSION_ID=\"13\"\nID=debian\n").unwrap(),
            Family::Debian
        );
        assert_eq!(
            of("ID=\"almalinux\"\nVERSION_ID=\"8.10\"\n").unwrap(),
            Family::El8
        );
        let other =
            of("PRETTY_NAME=\"Rocky Linux 10.0\"\nID=rocky\nVERSION_ID=10.0\n").unwrap_err();
        assert!(other.to_string().contains("Rocky Linux 10.0"));
    }
}
