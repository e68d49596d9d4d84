use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail, ensure};
use muster_converge::environment::Environment;
use muster_converge::nodes::{Call, outcomes_in};
use muster_inventory::fault::Faults;
use muster_inventory::spec::Roles;
use muster_inventory::vars::Scheduler;
use muster_planner::resolved::NodeValues;
use muster_protocol::{Module, Task};
use muster_requests::Request;
use muster_requests::node_converge::{self, Entry};
use muster_requests::node_facts::Facts;
use muster_services::base::basic_users;
use muster_services::context::Site;
use muster_services::manifest::Phase;
use muster_services::selection::Selection;
use muster_services::{catalog, compile, validate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::converge::{selection_of, waiting_for};
use crate::dialogue;
use crate::site::handover::Handover;
use crate::site::home_files;
use crate::variables;

pub struct HostConverge;

/// Apply roles to a host that is no node of the cluster, over Ansible's own connection.
///
/// That is the node that an image is built on, or any host for `basic_users` and `site_services`. A node of the cluster
/// is only noted, for the `cluster_converge` that follows.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The roles.
    #[serde(default)]
    services: Vec<String>,
    /// In place of `services`, a step of building an image. It needs `muster_facts`.
    image: Option<ImageStep>,
    /// With `image`, whether its nodes mount or serve NFS.
    #[serde(default)]
    uses_nfs: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ImageStep {
    Prepare,
    Install,
    Seal,
}

#[derive(Serialize, JsonSchema)]
pub struct Noted {
    /// The host is a node of the cluster, and nothing was done.
    is_node: bool,
}

/// The host that the task runs for.
#[derive(Deserialize)]
struct Host {
    name: String,
    is_node: bool,
    groups: BTreeSet<String>,
    muster_node: Option<NodeValues>,
    muster_facts: Option<Facts>,
    control: String,
    all_hosts: BTreeSet<String>,
}

impl Module for HostConverge {
    const NAME: &str = "host_converge";
    const EXAMPLES: &str = "
- name: Give a file server the cluster's users
  muster.hpc.host_converge:
    services: [basic_users]
  become: true
";
    type Args = Args;
    type Output = Noted;

    fn run(args: Args, task: &mut Task) -> Result<Noted> {
        let host: Host = dialogue::question("host", json!({"with_facts": args.image.is_some()}))?;
        let is_node = host.is_node;
        match is_node {
            true => Handover::in_folder(&dialogue::run_folder()?).put(
                &format!("{}/{}", waiting_for(&args.services), host.name),
                &(),
            )?,
            false => apply(entries(&args, host)?, task)?,
        }
        Ok(Noted { is_node })
    }
}

fn entries(args: &Args, host: Host) -> Result<Vec<Entry>> {
    let selection = match args.image {
        Some(_) => Selection::everything().without_retiring(),
        None => selection_of(&args.services)?,
    };
    let unplaced = || NodeValues {
        roles: Roles::of(&host.groups, Scheduler::Slurm),
        ..Default::default()
    };
    let node = NodeValues {
        name: host.name.clone(),
        ..host.muster_node.clone().unwrap_or_else(unplaced)
    };
    let names = catalog::variable_names()
        .into_iter()
        .map(str::to_owned)
        .collect();
    let mut variables = dialogue::variables(&[&host.name], &names, false)?;
    let mut files = Vec::new();
    if args.image.is_none() {
        validate::nodes([&node], &variables, &selection, true)?;
        let settings = variables.read::<basic_users::Settings>(&host.name).settings;
        let server = settings.home_server(&host.control);
        if selection.has("basic_users") && server == host.name {
            files = home_files(
                &variables,
                server,
                &Environment::at(&dialogue::surroundings()?.environment),
            )?;
        } else if selection.has("basic_users") && host.all_hosts.contains(server) {
            variables.update(dialogue::variables(
                &[server],
                &["nfs_shares".to_owned()].into(),
                false,
            )?);
        }
    }
    let site = Site {
        cluster: None,
        control: &host.control,
        hosts: &host.all_hosts,
        variables: &variables,
        facts: &BTreeMap::from_iter(host.muster_facts.map(|facts| (host.name.clone(), facts))),
        secrets: None,
        cloud_shares: Some(&[]),
        home_files: &files,
        may_install_programs: false,
    };
    let mut manifest = compile::compile(&site, &node, &selection);
    match args.image {
        Some(ImageStep::Prepare) => {
            ensure!(
                !manifest.lacking.contains_key("site_network"),
                Faults::one(
                    "site_network",
                    "one of its variables needs a cluster, which an image has not"
                )
            );
            manifest.steps.retain(|step| step.phase == Phase::Prepare);
        }
        Some(ImageStep::Install) => {
            return compile::image(&site, &node, args.uses_nfs)
                .map_err(|lacks| anyhow!("the packages cannot be known without {lacks}"));
        }
        Some(ImageStep::Seal) => return Ok(compile::seal(&node)),
        None => {
            variables::check_manifests(
                manifest
                    .faults
                    .into_iter()
                    .map(|fault| (host.name.clone(), fault)),
            )?;
            let is_idle = |role: &&String| {
                *role != "site_services"
                    && manifest
                        .steps
                        .iter()
                        .all(|step| step.entry.service != **role)
            };
            if let Some(role) = args.services.iter().find(is_idle) {
                bail!(
                    "The role {role} is for a cluster's nodes, and the inventory has {} as none. If it is one, run provision.yml first.",
                    host.name
                );
            }
        }
    }
    Ok(manifest.steps.into_iter().map(|step| step.entry).collect())
}

fn apply(entries: Vec<Entry>, task: &mut Task) -> Result<()> {
    let call = Call {
        check_mode: task.check_mode,
        diff: task.wants_diff(),
    };
    let request = call.request(
        node_converge::Args::MODULE,
        json!(node_converge::Args {
            entries,
            ..Default::default()
        }),
        0,
    );
    for outcome in outcomes_in(dialogue::question("call", json!({"request": request}))?)? {
        outcome
            .changes
            .into_iter()
            .for_each(|change| task.record(change));
        outcome
            .warnings
            .into_iter()
            .for_each(|warning| task.warn(warning));
        outcome
            .diffs
            .iter()
            .try_for_each(|diff| dialogue::show(&format!("{}:\n{}", diff.header, diff.text)))?;
        outcome
            .failure
            .map_or(Ok(()), |failure| Err(anyhow!(failure.message)))?;
    }
    Ok(())
}
