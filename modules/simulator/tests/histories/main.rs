//! The planner's promises, over random histories of edits.

mod corners;
mod edits;
mod history;
mod networking;
mod outcome;
mod refusals;
mod safety;
mod site;

use std::ops::Range;
use std::{env, panic};

use history::{History, Tally};

const DEFAULT_SEEDS: u64 = 90;

/// Every kind of step, of change and of refusal; a campaign that misses one proves too little.
const TO_REACH: &[&str] = &[
    "build_image",
    "create_network",
    "start_network",
    "delete_network",
    "create_server",
    "start_server",
    "rename_server",
    "resize_server",
    "readdress_server",
    "rebuild_server",
    "delete_server",
    "create_volume",
    "extend_volume",
    "attach_volume",
    "unmount_volume",
    "detach_volume",
    "delete_volume",
    "Delete NotInInventory",
    "Delete ClusterAbsent",
    "Delete NamedForDeletion",
    "Rebuild Outdated",
    "Replace Requested",
    "Replace CannotChangeInPlace",
    "another owner's volume",
    "a limit",
    "a run cut off",
    "edits after a run cut off",
    "cannot shrink",
    "both use",
    "has the address",
    "is attached to a server",
    "has room for",
    "cannot move",
    "build_network",
    "create_group",
    "set_rules",
    "delete_group",
    "create_port",
    "update_port",
    "attach_port",
    "delete_port",
    "allocate_address",
    "point_address",
    "release_address",
    "set_metadata",
    "Delete LeftOver",
    "the way in closes",
    "quota exceeded for port",
    "is in use by the port",
    "network stays",
    "stays so under --limit",
];

fn seeds() -> Range<u64> {
    let Ok(given) = env::var("MUSTER_SEEDS") else {
        return 0..DEFAULT_SEEDS;
    };
    let (first, end) = given.split_once("..").unwrap_or(("0", &given));
    let number = |text: &str| {
        text.parse()
            .expect("MUSTER_SEEDS is a count, or FIRST..END")
    };
    number(first)..number(end)
}

#[test]
fn every_history_keeps_the_promises() {
    let mut tally = Tally::default();
    let (mut first_run, mut problems) = (None, Vec::new());
    for seed in seeds() {
        let mut history = History::new(seed, &mut tally);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| history.play()));
        let problem = match outcome {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => "a panic".into(),
        };
        first_run.get_or_insert(history.last_run);
        problems.push(format!("MUSTER_SEEDS={seed}..{}: {problem}", seed + 1));
    }
    eprintln!(
        "{} plans, {} of them with networking, from {} seeds",
        tally.plans,
        tally.on_a_networking,
        seeds().count()
    );
    if let Some(run) = first_run {
        panic!("{run}\n\n{}", problems.join("\n\n"));
    }
    if seeds().count() as u64 >= DEFAULT_SEEDS {
        let is_missed = |wanted: &&&str| !tally.reached.iter().any(|it| it.contains(**wanted));
        let missed: Vec<_> = TO_REACH.iter().filter(is_missed).collect();
        assert!(missed.is_empty(), "the campaign never reached {missed:?}");
    }
}
