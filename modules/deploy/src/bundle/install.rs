//! Bringing control's bundle, credential and agent up to date.

use std::collections::BTreeSet;

use anyhow::Result;
use muster_converge::agent::bundle::{FORMAT, Manifest};
use muster_converge::agent::memory::Roll;
use muster_converge::agent::protocol::Command;
use muster_converge::nodes::Run;
use muster_inventory::vars::Repair;
use muster_planner::control;
use muster_protocol::Task;

use super::archive::Archive;
use super::contents::{self, Contents};
use crate::control::{BUNDLE, Control, Found};
use crate::credential;
use crate::variables::Late;

/// A bundle that is ready to go to control, or the wish that it has none.
pub struct Prepared {
    found: Found,
    /// With its version.
    wanted: Option<(Archive, String)>,
    withheld: Vec<String>,
    roll: Option<Roll>,
    /// The pool hosts whose servers control will give up, as they were launched with another flavor.
    pub retired: Vec<String>,
}

pub fn is_due(run: &Run) -> bool {
    let has_agent = run.fleet.facts[run.control()].has_agent;
    (run.selection.is_site || run.selection.has("agent")) && (run.values.control_acts || has_agent)
}

/// The hosts that control may have to configure at any time.
fn controls_own(run: &Run) -> Vec<String> {
    let spec = &run.cluster.spec;
    let hosts = spec.nodes.keys();
    hosts
        .filter(|host| spec.is_in_pool(host) || spec.repair_of(host) >= Repair::Rebuild)
        .cloned()
        .collect()
}

/// `None` while control is too new to be asked. The hooks are judged even so.
pub async fn plan(run: &Run<'_>, late: &Late) -> Result<Option<Prepared>> {
    if run.secrets.is_some() && !run.progress.new.contains(run.control()) {
        return prepare(run, late, None).await.map(Some);
    }
    let hosts = controls_own(run);
    Contents::gather(run, &hosts, contents::runs_ansible(run, &hosts)?).map(|_| None)
}

/// `roll` is started with it.
pub async fn prepare(run: &Run<'_>, late: &Late, roll: Option<Roll>) -> Result<Prepared> {
    let (spec, owned) = (
        &run.cluster.spec,
        run.observed.owned_by(&run.cluster.spec.mark),
    );
    let found = Control::new(run.cluster, &owned)?.inspect().await?;
    if !run.values.control_acts {
        return Ok(Prepared {
            found,
            wanted: None,
            withheld: Vec::new(),
            roll: None,
            retired: Vec::new(),
        });
    }
    let under_way = &found.memory.roll;
    let rolled = under_way
        .hosts
        .keys()
        .filter(|host| under_way.is_open(host))
        .chain(roll.iter().flat_map(|it| it.hosts.keys()));
    let hosts = BTreeSet::from_iter(
        rolled
            .filter(|host| spec.nodes.contains_key(*host))
            .cloned()
            .chain(controls_own(run)),
    );
    let hosts = Vec::from_iter(hosts);
    let runs_ansible = contents::runs_ansible(run, &hosts)?;
    let mut contents = Contents::gather(run, &hosts, runs_ansible)?;
    let services = contents::services(run, &hosts, late)?;
    let manifest = Manifest {
        format: FORMAT,
        location: run.observed.location.clone(),
        spec: control::pinned(spec, &owned),
        layers: contents.layers.clone(),
        caches: hosts
            .iter()
            .filter_map(|host| Some((host.clone(), run.fleet.routes.get(host)?.cache.clone()?)))
            .collect(),
        snapshot: run.cluster.provider.snapshot()?,
        runs_ansible,
        hosts,
    };
    let retired = manifest.spec.pool().filter(|node| {
        let server = found.memory.servers.get(&node.name);
        server.is_some_and(|it| it.has_other_flavor(&node.flavor))
    });
    let retired = retired.map(|node| node.name.clone()).collect();
    let withheld = std::mem::take(&mut contents.withheld);
    let archive = contents.into_archive(&manifest, &services, &found.machine)?;
    let version = format!("{}-{:.12}", env!("CARGO_PKG_VERSION"), archive.digest());
    Ok(Prepared {
        found,
        wanted: Some((archive, version)),
        withheld,
        roll,
        retired,
    })
}

impl Prepared {
    pub fn is_new(&self) -> bool {
        self.found.version != self.wanted.as_ref().map_or("", |(_, version)| version)
    }

    pub async fn install(self, run: &Run<'_>, task: &mut Task) -> Result<()> {
        let (cluster, is_new) = (run.cluster, self.is_new());
        let owned = run.observed.owned_by(&cluster.spec.mark);
        let control = Control::new(cluster, &owned)?;
        for name in &self.withheld {
            task.warn(format!(
                "Control does not get {name}, which holds the vault's password or the deploy key."
            ));
        }
        is_new.then(|| task.change());
        let Some((archive, version)) = self.wanted else {
            return if is_new {
                control.dismiss().await
            } else {
                Ok(())
            };
        };
        let folder = if is_new { "bundle.new" } else { BUNDLE };
        if is_new {
            control
                .unpack(folder, archive.into_bytes(&version)?)
                .await?;
        }
        if self.found.credential_label != credential::label(cluster)
            || control.tell(folder, Command::SignIn).await.is_err()
        {
            task.change();
            cluster
                .claimed(credential::renew(cluster, &control, folder))
                .await?;
        }
        if is_new {
            control.tell(folder, Command::Check).await?;
            control.put_in_place(folder).await?;
        }
        if control.start().await?.changed {
            task.change();
        }
        if let Some(roll) = self.roll {
            control.tell(BUNDLE, Command::Roll(roll)).await?;
        }
        Ok(())
    }
}
