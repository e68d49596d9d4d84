//! What the `slurm_reservations` module takes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Request;
use crate::keys::Keys;
use crate::slurm_accounts::places;

/// Its usual name, beside the `accounts_file` of `slurm_accounts`.
pub const RECORD_FILE: &str = "reservations.json";

/// Keep Slurm's reservations as they are listed.
///
/// It runs on control. One whose time has passed is not made again, and one that an admin made is left alone.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The reservations.
    #[serde(default)]
    pub reservations: Vec<Reservation>,
    /// Where it remembers those that it has made.
    pub record_file: PathBuf,
    /// Delete a reservation although jobs wait for it.
    #[serde(default)]
    pub end_jobs: bool,
    /// Accounts that the same run makes, so that check mode does not take them for misspelt.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub coming_accounts: BTreeSet<String>,
}

impl Request for Args {
    const MODULE: &str = "slurm_reservations";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmReservation")]
pub struct Reservation {
    /// What `sbatch --reservation` takes.
    pub name: String,
    /// Its settings, under the keys of `scontrol create reservation`, such as `StartTime`, `Duration`, `Accounts` and `Nodes`.
    pub params: Map<String, Value>,
}

/// A reservation needs one key of each.
const NEEDED: [&[&str]; 4] = [
    &["StartTime"],
    &["Duration", "EndTime"],
    &["Users", "Groups", "Accounts"],
    &[
        "Nodes",
        "NodeCnt",
        "CoreCnt",
        "Licenses",
        "TRES",
        "PartitionName",
    ],
];

pub fn check(reservations: &[Reservation], faults: &mut Faults) {
    places(
        "reservations",
        reservations.iter().map(|it| &it.name),
        |_| None,
        faults,
    );
    for (index, reservation) in reservations.iter().enumerate() {
        let at = format!("reservations[{index}]");
        let settings = Keys::Reservation.read(&at, &reservation.params, faults);
        let has = |key: &&str| settings.contains_key(*key);
        // A key that was refused is no second fault.
        if settings.len()
            == reservation
                .params
                .values()
                .filter(|it| !it.is_null())
                .count()
        {
            for keys in NEEDED.iter().filter(|keys| !keys.iter().any(has)) {
                faults.add(
                    format_args!("{at}.params"),
                    format_args!("give {}", keys.join(" or ")),
                );
            }
        }
        if ["Users", "Groups"].iter().all(has) {
            faults.add(
                format_args!("{at}.params"),
                "Slurm takes Users or Groups, not both; keep one",
            );
        }
    }
}
