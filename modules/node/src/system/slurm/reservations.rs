//! The reservations, as the controller has them.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::Settings;

/// By name, with their times in seconds since 1970. Of a comment it has only the first word.
pub fn read() -> Result<BTreeMap<String, Settings>> {
    let scontrol = Program::new("scontrol").env("SLURM_TIME_FORMAT", "%s");
    let listing = scontrol.args(["--oneliner", "show", "reservation"]).run()?;
    let reservations = listing.lines().filter_map(|line| {
        let pairs = line.split(' ').filter_map(|word| word.split_once('='));
        let pairs = pairs.filter(|(_, value)| !["", "(null)"].contains(value));
        let mut settings =
            Settings::from_iter(pairs.map(|(key, value)| (key.into(), value.into())));
        Some((settings.remove("ReservationName")?, settings))
    });
    Ok(reservations.collect())
}
