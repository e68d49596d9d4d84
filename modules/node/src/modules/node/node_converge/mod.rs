//! The `node_converge` module.

mod hunks;

use std::marker::PhantomData;
use std::time::Instant;

use anyhow::Result;
use muster_protocol::{Module, Task};
use muster_requests::node_converge::{Args, Entry, Outcome, Report};
use serde_json::Value;

use crate::system::files::generation;
use crate::system::{packages, systemd};

/// The modules that an entry can name.
pub trait Catalog {
    const MODULES: &[muster_protocol::Entry];
}

pub struct NodeConverge<C>(PhantomData<C>);

impl<C: Catalog> Module for NodeConverge<C> {
    const NAME: &str = "node_converge";
    const EXAMPLES: &str = "
- name: Name a server and run a proxy, and do nothing harmful
  muster.hpc.node_converge:
    permitted: []
    entries:
      - service: etc_hosts
        module: etc_hosts
        args:
          hosts: [{address: 192.0.2.7, names: [licences]}]
      - service: squid
        module: node_service
        args: {name: squid, packages: [squid], units: [{name: squid}]}
  register: converged
";
    type Args = Args;
    type Output = Report;

    fn run(args: Args, task: &mut Task) -> Result<Report> {
        let mut report = Report::default();
        let number = args.generation.filter(|_| !task.check_mode);
        let _turn = number.map(|_| generation::lock()).transpose()?;
        if let Some(number) = number
            && let Err(error) = generation::advance_to(number)
        {
            task.fail(format!("{error:#}"));
            return Ok(report);
        }
        task.permitted = args.permitted.map(FromIterator::from_iter);
        args.entries.iter().for_each(expect);
        let mut failures = Vec::new();
        for entry in args.entries {
            let outcome = run_entry(C::MODULES, entry, task);
            failures.extend(
                outcome
                    .failure
                    .iter()
                    .map(|it| format!("{}: {it}", outcome.service)),
            );
            if !outcome.changes.is_empty() && !task.check_mode {
                systemd::forget();
            }
            report.entries.push(outcome);
            if !failures.is_empty() && !task.check_mode {
                break;
            }
        }
        if !failures.is_empty() {
            task.fail(failures.join("\n"));
        } else if args.more_follows {
            systemd::leave_to_next_call();
        }
        Ok(report)
    }
}

fn run_entry(modules: &[muster_protocol::Entry], entry: Entry, task: &mut Task) -> Outcome {
    let started = Instant::now();
    let account = muster_protocol::run_part(modules, &entry.module, entry.args, task);
    tracing::info!(entry.service, entry.module, took = ?started.elapsed());
    let (output, failure) = match account.output {
        Ok(output) if entry.wants_output => (output, None),
        other => (Value::Null, other.err()),
    };
    Outcome {
        service: entry.service,
        module: entry.module,
        changes: account.changes,
        diffs: account.diffs.into_iter().map(hunks::of).collect(),
        warnings: account.warnings,
        is_partial: account.is_partial,
        failure,
        output,
    }
}

/// So that the package manager and systemd are each asked once. A name that is missed only costs another question.
fn expect(entry: &Entry) {
    let list = |key| {
        entry
            .args
            .get(key)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
    };
    let by_type = entry
        .args
        .get("packages")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let for_shares = by_type.filter_map(|(_, names)| names.as_array()).flatten();
    packages::expect(list("packages").chain(for_shares).filter_map(Value::as_str));
    systemd::expect(list("units").filter_map(|unit| unit["name"].as_str()));
}
