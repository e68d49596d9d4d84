//! Where a profile of AppArmor's would keep a service from the cluster's files, it only logs.

use muster_requests::node_service::{self, Unit, UnitState};

use super::system::System;
use crate::catalog::of_node;
use crate::context::Context;
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

pub struct AppArmor;

impl Service for AppArmor {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "apparmor";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let flags = node
            .distribution()?
            .confined
            .iter()
            .map(|(service, profile)| {
                let flag = file(
                    format!("/etc/apparmor.d/force-complain/{profile}"),
                    "# Written by Muster.\n",
                );
                flag.reloading()
                    .only_if(of_node(node.node).any(|it| it.name == *service))
            });
        let files = Vec::from_iter(flags);
        if !files.is_empty() {
            let units = vec![Unit::new("apparmor".into(), UnitState::Unchanged)];
            manifest.add(
                Phase::Prepare,
                node_service::Args {
                    name: Self::NAME.into(),
                    files,
                    units,
                    ..Default::default()
                },
            );
        }
        Ok(())
    }
}
