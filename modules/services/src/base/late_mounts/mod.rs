//! systemd tries each mount once at boot, and a share's server may come up later, as after a power cut.

use muster_requests::node_service::{self, File, Unit};

use super::nfs::Nfs;
use crate::context::Context;
use crate::manifest::{FileOptions, Manifest, Phase, drop_in, file, program};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

pub struct LateMounts;

/// slurmd does not start before it has succeeded.
pub fn mount_program() -> File {
    program("/usr/local/libexec/muster-mount", include_str!("mount.sh")).quietly()
}

impl Service for LateMounts {
    const ROLE: &str = Nfs::ROLE;
    const NAME: &str = "late_mounts";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        // Only a cluster's nodes have Muster's mounts.
        node.cluster()?;
        let unit = |name, text| file(format!("/etc/systemd/system/{name}.service"), text);
        let wish = "# Written by Muster.\n[Unit]\nWants=muster-logins.service\n";
        let mut service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![
                unit("muster-logins", include_str!("muster-logins.service")).quietly(),
                drop_in("systemd-user-sessions", wish).quietly(),
            ],
            ..Default::default()
        };
        // On a compute node, slurmd's start is tried again instead.
        if !(node.node.roles.compute && node.node.slurm) {
            let mounts = unit("muster-mounts", include_str!("muster-mounts.service"));
            service.files.extend([mount_program(), mounts]);
            service.units.push(Unit::started("muster-mounts"));
        }
        manifest.add(Phase::System, service);
        Ok(())
    }
}
