//! A cluster that has given up Slurm runs none of its daemons. Its history stays on the state volume.

use muster_requests::node_service::{self, Unit, UnitState};

use super::ROLE;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Place, Service};
use crate::settings::NoSettings;

pub struct Stopped;

impl Service for Stopped {
    const ROLE: &str = ROLE;
    const NAME: &str = "without_slurm";
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.munge() && place.roles.without_slurm
    }

    fn compile(_: &NoSettings, _: &Context, manifest: &mut Manifest) -> Compiled {
        let units = ["slurmd", "sackd", "slurmctld", "slurmdbd"]
            .map(|it| Unit::new(it.into(), UnitState::Stopped));
        manifest.add(
            Phase::Daemons,
            node_service::Args {
                name: Self::NAME.into(),
                units: units.into(),
                ..Default::default()
            },
        );
        Ok(())
    }
}
