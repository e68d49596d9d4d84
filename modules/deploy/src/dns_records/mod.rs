mod args;
mod keeper;

use anyhow::{Result, anyhow, ensure};
use muster_converge::cluster::{Cluster, block_on};
use muster_planner::dns::{self, Location, Records};
use muster_planner::observed::{Observed, Volume, VolumeNotes};
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::args::Args;
use self::args::{State, is_inside, tidy};
use self::keeper::Keeper;
use crate::connect;

pub struct DnsRecords;

#[derive(Serialize, JsonSchema)]
pub struct Kept {
    /// Each as `NAME TYPE VALUE`.
    records: Vec<String>,
}

impl Module for DnsRecords {
    const NAME: &str = "dns_records";
    const EXAMPLES: &str = r#"
- name: Keep the records in BIND
  muster.hpc.dns_records:
    provider: rfc2136
    server: ns1.example.org
    key_name: muster
    key_secret: "{{ vault_tsig_key }}"
  run_once: true
  delegate_to: localhost
"#;
    type Args = Args;
    type Output = Kept;

    fn run(args: Args, task: &mut Task) -> Result<Kept> {
        let records = block_on(async {
            let (cluster, observed) = connect::observed().await?;
            converge(&cluster, &observed, args, task).await
        })?;
        let lines = records.iter().flat_map(|((name, kind), values)| {
            values.iter().map(move |it| format!("{name} {kind} {it}"))
        });
        Ok(Kept {
            records: lines.collect(),
        })
    }
}

pub async fn converge(
    cluster: &Cluster,
    observed: &Observed,
    mut args: Args,
    task: &mut Task,
) -> Result<Records> {
    let (spec, owned) = (&cluster.spec, observed.owned_by(&cluster.spec.mark));
    for names in [&mut args.portal_names, &mut args.name_servers] {
        *names = names.iter().map(|it| tidy(it)).collect();
    }
    let previous = Location::recorded(&owned).or(args.previous.take());
    let previous = previous.filter(|_| args.track);
    if args.state == State::Absent {
        ensure!(args.track, "state: `absent` needs `track`; set it");
        if let Some(previous) = &previous {
            leave(cluster, previous, &args, task).await?;
        }
        record(cluster, observed, None, task).await?;
        return Ok(Records::new());
    }

    let location = args.location(spec)?;
    let mut wanted = dns::wanted(spec, &owned, &args.portal_names);
    let zone = &location.zone;
    for (name, _) in wanted
        .keys()
        .filter(|(name, kind)| !is_inside(name, zone) && kind == "A")
    {
        task.warn(format!(
            "{name} is outside the zone {zone}, so its records are yours to make."
        ));
    }
    wanted.retain(|(name, _), _| is_inside(name, zone));
    let keeper = Keeper::connect(cluster, &location, &args).await?;
    if args.track && previous.as_ref() != Some(&location) {
        // A mistyped setting must neither cost the records that work nor be recorded.
        keeper.check_answers().await?;
    }
    if let Some(previous) = previous.filter(|it| !it.is_same_as(&location)) {
        leave(cluster, &previous, &args, task).await?;
        if task.check_mode {
            // The records that would have gone may be in the way of the new ones.
            task.change();
            return Ok(wanted);
        }
    }
    // The location is recorded before it has a record and until it has none, so the next run finishes one that is cut off.
    if args.track && !wanted.is_empty() {
        record(cluster, observed, Some(&location), task).await?;
    }
    keeper.converge(&wanted, task).await?;
    if args.track && wanted.is_empty() {
        record(cluster, observed, None, task).await?;
    }
    Ok(wanted)
}

/// Removes the cluster's records from a place that the inventory no longer names.
async fn leave(cluster: &Cluster, location: &Location, args: &Args, task: &mut Task) -> Result<()> {
    if args.forget_previous {
        return Ok(());
    }
    let removed = async {
        let keeper = Keeper::connect(cluster, location, args).await?;
        keeper.converge(&Records::new(), task).await
    };
    removed.await.map_err(|error| {
        anyhow!(
            "The cluster still has DNS records in {location}, which the inventory no longer names, and they cannot \
             be removed: {error:#}. Run once with the group dns empty and the credentials that made them. If they are \
             gone already, run once with -e dns_forget_previous=true"
        )
    })
}

async fn record(
    cluster: &Cluster,
    observed: &Observed,
    location: Option<&Location>,
    task: &mut Task,
) -> Result<()> {
    let edit = |volume: &Volume, notes: &mut VolumeNotes| {
        if (volume.owner.as_ref()).is_some_and(|(_, key)| key.host.is_none()) {
            notes.dns = location.cloned();
        }
    };
    cluster.edit_volume_notes(observed, edit, task).await
}
