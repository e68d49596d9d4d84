//! The distributions that the roles have data for.

use std::fs;

use anyhow::{Context, Result, bail};
use muster_requests::node_facts::{Family, Kin};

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
        // It has no number until its release.
        ("debian", _) if value("VERSION_CODENAME") == "forky" => Family::Debian14,
        ("ubuntu", _) if value("VERSION_ID") == "24.04" => Family::Ubuntu24,
        ("ubuntu", _) if value("VERSION_ID") == "26.04" => Family::Ubuntu26,
        ("rocky" | "almalinux", Some("10")) => Family::El10,
        ("rocky" | "almalinux", Some("8")) => Family::El8,
        ("rocky" | "almalinux", Some("9")) => Family::El9,
        _ => bail!(
            "the roles do not know {}; use Debian 13 or 14, Ubuntu 24.04 or 26.04, or Rocky Linux or AlmaLinux 8, 9 or 10 (node_image_name)",
            value("PRETTY_NAME")
        ),
    })
}

/// `node_service` also serves hosts that are no cluster's, and takes any that it does not know for Debian's kin.
pub fn kin() -> Kin {
    here().map_or(Kin::Debian, Family::kin)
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
        let other = of("PRETTY_NAME=\"Ubuntu 24.10\"\nID=ubuntu\nVERSION_ID=24.10\n").unwrap_err();
        assert!(other.to_string().contains("Ubuntu 24.10"));
    }
}
