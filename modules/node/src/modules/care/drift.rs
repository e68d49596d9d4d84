//! Comparing the node with a manifest, and making it so.

use anyhow::{Result, bail};
use muster_protocol::change::{Change, Verb};
use muster_protocol::{Module, Task};
use muster_requests::drift::GATE_SERVICE;
use muster_requests::node_converge::{Args, Entry, FailureKind, Outcome};

use crate::modules::node::node_converge::{Catalog, NodeConverge};
use crate::system::call;
use crate::system::files::kept_manifest::{self, Kept};

pub const PAUSED: &str = "/etc/muster/drift-paused";
const LONGEST_PHRASE: usize = 200;

fn converge<C: Catalog>(args: Args, check_mode: bool) -> Result<Vec<Outcome>> {
    let (mut task, has_entries) = (Task::default(), !args.entries.is_empty());
    task.check_mode = check_mode;
    let report = call::run(&mut task, |task| NodeConverge::<C>::run(args, task))?;
    if has_entries && report.entries.is_empty() {
        bail!("a run has overtaken this check");
    }
    Ok(report.entries)
}

/// Each as a phrase.
pub fn of_kept_manifest<C: Catalog>() -> Result<Vec<String>> {
    match kept_manifest::read()? {
        Kept::Nothing => Ok(vec!["no whole run of site.yml has finished here".into()]),
        Kept::Outdated => Ok(vec!["the last run did not finish here".into()]),
        Kept::Current { manifest, .. } => differences::<C>(without_gate(manifest.into_entries())),
    }
}

/// What only follows from another is left out.
fn differences<C: Catalog>(entries: Vec<Entry>) -> Result<Vec<String>> {
    let (mut phrases, mut lacks_foundation) = (Vec::new(), false);
    for outcome in converge::<C>(
        Args {
            entries,
            ..Default::default()
        },
        true,
    )? {
        let follows = |change: &&Change| matches!(change.verb, Verb::Restart | Verb::Reload);
        let (effects, causes): (Vec<_>, Vec<_>) = outcome.changes.iter().partition(follows);
        phrases.extend(
            if causes.is_empty() { effects } else { causes }
                .into_iter()
                .map(phrase),
        );
        phrases.extend(failure_of(&outcome).filter(|_| !lacks_foundation));
        lacks_foundation |= outcome.changes.iter().any(|it| it.verb.is_foundation());
    }
    phrases.dedup();
    Ok(phrases)
}

/// Later lines of a failure may quote a log, and reports are not secret.
fn failure_of(outcome: &Outcome) -> Option<String> {
    let mut lines = outcome.failure.as_ref()?.message.lines().map(str::trim);
    let first = lines.next()?;
    let listed = lines
        .next()
        .filter(|_| first.ends_with("nothing was changed:"));
    Some(format!(
        "{}: {:.LONGEST_PHRASE$}",
        outcome.service,
        listed.unwrap_or(first)
    ))
}

fn phrase(change: &Change) -> String {
    let subject = &change.subject;
    match change.verb {
        Verb::Write | Verb::Restore => format!("{subject} is changed or missing"),
        Verb::Update | Verb::UpdateInSlurm => format!("something has changed {subject}"),
        Verb::Create | Verb::CreateInSlurm => format!("{subject} is missing"),
        Verb::Remove => format!("{subject} should not be there"),
        Verb::Install => format!("the package {subject} is missing"),
        Verb::Mount => format!("{subject} is not mounted"),
        Verb::Start => format!("{subject} does not run"),
        Verb::Enable => format!("{subject} does not start at boot"),
        Verb::Stop | Verb::Disable => format!("{subject} should not run"),
        Verb::AddUser => format!("the user {subject} is missing"),
        Verb::UpdateUser => format!("the user {subject} is changed"),
        Verb::LockUser => format!("the user {subject} should be locked"),
        Verb::AddGroup => format!("the group {subject} is missing"),
        Verb::UpdateGroup => format!("the group {subject} is changed"),
        Verb::RemoveAdminKey => format!("the admin key {subject} is not in the inventory"),
        _ => format!("a run would {change}"),
    }
}

/// What applying entries has done.
#[derive(Default)]
pub struct Applied {
    pub changes: Vec<Change>,
    pub failures: Vec<String>,
}

/// Nothing harmful is done. An entry that would need an admin's consent is passed over.
pub fn mend<C: Catalog>(entries: Vec<Entry>, generation: u64) -> Result<Applied> {
    apply::<C>(&without_gate(entries), generation, &[], true)
}

/// It stops at the first failure, as a run does, so the gate opens only once the users are as they should be.
pub fn catch_up<C: Catalog>(
    entries: Vec<Entry>,
    generation: u64,
    permitted: &[Change],
) -> Result<Applied> {
    apply::<C>(&entries, generation, permitted, false)
}

/// Only a run, or control's word, opens the gate.
fn without_gate(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.retain(|entry| {
        entry
            .args
            .get("name")
            .is_none_or(|name| name != GATE_SERVICE)
    });
    entries
}

fn apply<C: Catalog>(
    mut left: &[Entry],
    generation: u64,
    permitted: &[Change],
    passes_over: bool,
) -> Result<Applied> {
    let mut applied = Applied::default();
    while !left.is_empty() {
        let args = Args {
            entries: left.to_vec(),
            generation: Some(generation),
            permitted: Some(permitted.to_vec()),
            more_follows: false,
        };
        let outcomes = converge::<C>(args, false)?;
        left = &left[outcomes.len()..];
        for outcome in outcomes {
            let is_passed_over = passes_over
                && outcome
                    .failure
                    .iter()
                    .all(|it| it.kind == FailureKind::Unconfirmed);
            let failure = failure_of(&outcome).filter(|_| !is_passed_over);
            applied.changes.extend(outcome.changes);
            if let Some(failure) = failure {
                applied.failures.push(failure);
                return Ok(applied);
            }
        }
    }
    Ok(applied)
}
