//! Who applied what and when, and whether this checkout has seen it.

use std::path::Path;

use anyhow::Result;
use chrono::DateTime;
use muster_converge::cluster::who;
use muster_converge::nodes::{Call, Run};
use muster_protocol::Program;
use muster_requests::cluster_record::{self, Record};
use muster_slurm::hostlist;

const MOST_IN_A_SUMMARY: usize = 2000;

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let git = Program::new("git")
        .arg("--no-optional-locks")
        .arg("-C")
        .arg(folder);
    git.args(arguments)
        .run()
        .ok()
        .map(|printed| printed.trim().to_owned())
}

/// A new file counts only where Ansible may read it.
fn has_edits(folder: &Path) -> bool {
    let lists = |arguments| git(folder, arguments).is_some_and(|it| !it.is_empty());
    lists(&["status", "--porcelain", "--untracked-files=no"])
        || lists(&[
            "ls-files",
            "--others",
            "--exclude-standard",
            "--",
            "inventory",
            "hooks",
            "*_vars/*",
        ])
}

async fn ask(run: &Run<'_>, add: Option<cluster_record::Run>) -> Result<Record> {
    let request = cluster_record::Args {
        state_dir: run.values.state_dir.clone().into(),
        add,
    };
    run.fleet.call(run.control(), &request, Call::REAL).await
}

pub async fn read(run: &Run<'_>) -> Result<Record> {
    ask(run, None).await
}

fn when(last: &cluster_record::Run) -> String {
    let time = DateTime::from_timestamp(last.at as i64, 0).unwrap_or_default();
    format!("{} UTC", time.naive_utc())
}

/// Why this checkout may undo what the last run did.
pub fn warning(last: &cluster_record::Run, folder: &Path) -> Option<String> {
    let commit = last.commit.as_ref()?;
    let start = format!(
        "{} last applied commit {commit:.12}, at {}",
        last.by,
        when(last)
    );
    match git(
        folder,
        &[
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            commit,
            "HEAD",
        ],
    ) {
        None => Some(format!(
            "{start}. It is no ancestor of this checkout's, so this run may undo that one; pull first."
        )),
        Some(_) if last.has_edits && last.by != who() => Some(format!(
            "{start}, with edits that were not committed. This run may undo those."
        )),
        Some(_) => None,
    }
}

/// `hooks` are those that ran; `None` keeps the last run's.
pub async fn add(run: &Run<'_>, hooks: Option<&[String]>, succeeded: bool) -> Result<()> {
    let (record, folder) = (read(run).await?, &run.cluster.environment.folder);
    let changes = std::collections::BTreeSet::from_iter(run.progress.applied.values().flatten());
    let changes = Vec::from_iter(changes.iter().map(ToString::to_string)).join("; ");
    let summary = match changes.is_empty() {
        true => "no changes outside the hooks".into(),
        false => format!(
            "{}: {changes:.MOST_IN_A_SUMMARY$}",
            hostlist::fold(run.progress.applied.keys())
        ),
    };
    let entry = cluster_record::Run {
        generation: run.progress.generation.unwrap_or_default(),
        at: record.now,
        by: who(),
        commit: git(folder, &["rev-parse", "--verify", "HEAD"]),
        has_edits: has_edits(folder),
        hooks: hooks
            .map(<[String]>::to_vec)
            .or(record.last.map(|it| it.hooks))
            .unwrap_or_default(),
        succeeded,
        summary,
    };
    ask(run, Some(entry)).await.map(drop)
}
