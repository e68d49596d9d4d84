//! The kernel's headers, from which DKMS builds a driver.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use muster_protocol::{Program, Task};
use muster_requests::node_facts::Kin;

use super::{auto_updates, offers};
use crate::system::host::family;

fn running() -> String {
    rustix::system::uname().release().to_string_lossy().into()
}

fn has_dkms() -> bool {
    Path::new("/var/lib/dkms").exists()
}

fn has_headers(release: &str) -> bool {
    Path::new(&format!("/lib/modules/{release}/build")).exists()
}

/// Without the release, dnf would choose the headers of the newest kernel in the mirror.
fn headers_of(release: &str) -> String {
    match family::kin() {
        Kin::Debian => format!("linux-headers-{release}"),
        Kin::Enterprise => format!("kernel-devel-{release}"),
    }
}

/// The one that the next boot starts, if it is another.
fn newer_than(running: &str, installed: impl Iterator<Item = String>) -> Option<String> {
    let numbers = |release: &str| -> Vec<u64> {
        let parts = release.split(|c: char| !c.is_ascii_digit());
        parts.filter_map(|part| part.parse().ok()).collect()
    };
    let newest = installed.max_by_key(|release| numbers(release))?;
    (numbers(&newest) > numbers(running)).then_some(newest)
}

fn installed() -> impl Iterator<Item = String> {
    let files = fs::read_dir("/boot").into_iter().flatten().flatten();
    files.filter_map(|file| Some(file.file_name().to_str()?.strip_prefix("vmlinuz-")?.into()))
}

/// For the kernel that runs and for that of the next boot.
pub fn install_headers(task: &mut Task) -> Result<()> {
    let running = running();
    let next = newer_than(&running, installed());
    for release in [running].iter().chain(&next) {
        if has_headers(release) {
            continue;
        }
        let package = headers_of(release);
        if let Err(error) = super::install(std::slice::from_ref(&package), task) {
            let _pause = auto_updates::pause();
            if super::refresh().is_ok() && !offers::lacking(&[&package])?.is_empty() {
                bail!(
                    "no repository has {package}, from which the driver is built. Mirrors keep only the newest kernels' \
                     headers: run adhoc/update_packages.yml, which reboots the node into one, or use a newer image"
                );
            }
            return Err(error);
        }
        // A driver that was there first has not been built for that kernel.
        if !task.check_mode && has_dkms() {
            Program::new("dkms")
                .args(["autoinstall", "-k", release])
                .run()?;
        }
    }
    Ok(())
}

/// After an upgrade. A node that builds drivers would otherwise boot its new kernel without them.
pub fn keep_headers(task: &mut Task) -> Result<()> {
    match has_dkms() && has_headers(&running()) {
        true => install_headers(task),
        false => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::newer_than;

    #[test]
    fn kernels_are_ordered_by_their_numbers() {
        let next = |running, installed: &[&str]| {
            newer_than(running, installed.iter().map(ToString::to_string))
        };
        let debian = ["6.12.9+deb13-cloud-amd64", "6.12.48+deb13-cloud-amd64"];
        assert_eq!(next(debian[0], &debian).as_deref(), Some(debian[1]));
        assert_eq!(next(debian[1], &debian), None);
        let rocky = "5.14.0-570.17.1.el9_6.x86_64";
        assert_eq!(next(rocky, &[rocky, "0-rescue-98765432"]), None);
    }
}
