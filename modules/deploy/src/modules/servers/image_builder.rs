use anyhow::{Context, Result, ensure};
use muster_converge::cluster::{Cluster, block_on};
use muster_inventory::fault::Faults;
use muster_inventory::spec::{BUILDER, Pick, is_word};
use muster_inventory::vars::{ClusterVars, Provider, State};
use muster_planner::catalog::look_up_flavor;
use muster_planner::observed::Observed;
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::connect;
use crate::dialogue;
use crate::provision::plan_and_apply;

pub struct ImageBuilder;

/// Make, save or remove the temporary node that an image is built on.
///
/// The node is like the inventory's first compute node, without its volumes and user data. It has a mark, a network
/// and security groups of its own, so the cluster need not exist. One that an earlier run left is replaced.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// `present` shows a plan and asks. `saved` stops the node, and returns when its image is active.
    state: Stage,
    /// The new image's name, which no image may have. Default: the cluster's name and the time.
    name: Option<String>,
    /// The name or id of the image to start from.
    base: Option<String>,
    /// The name or id of the node's flavor.
    flavor: Option<String>,
    /// Leave what `present` has made when it fails.
    #[serde(default)]
    keep: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Present,
    Saved,
    Absent,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Built {
    /// The new image's name.
    name: String,
    /// With `present`, the line by which an inventory uses the image.
    setting: String,
    /// With `present`, the arguments of `add_host` for the node.
    #[schemars(with = "Map<String, Value>")]
    host: Value,
}

impl Module for ImageBuilder {
    const NAME: &str = "image_builder";
    const EXAMPLES: &str = "
- name: Boot a node to build an image on
  muster.hpc.image_builder:
    state: present
    base: debian-13
  run_once: true
  delegate_to: localhost
  become: true
  register: builder
";
    type Args = Args;
    type Output = Built;

    fn run(args: Args, task: &mut Task) -> Result<Built> {
        block_on(run(args, task))
    }
}

async fn run(args: Args, task: &mut Task) -> Result<Built> {
    let (base, flavor) = (
        args.base.map(Pick::NameOrId),
        args.flavor.map(Pick::NameOrId),
    );
    let connect = |edit| connect::builder(base.clone(), flavor.clone(), edit);
    let mut cluster = connect(match args.state {
        Stage::Present | Stage::Saved => |_| {},
        Stage::Absent => remove,
    })
    .await?;
    let time = chrono::Utc::now().format("%Y%m%d-%H%M%S");
    let name = (args.name)
        .unwrap_or_else(|| format!("{}-{time}", cluster.spec.name().trim_end_matches("-build")));
    let (mut host, mut setting) = (json!({}), String::new());
    match args.state {
        Stage::Present => {
            let observed = cluster.observe().await?;
            check(&cluster, &observed, &name)?;
            let named = cluster.provider.check_image_name(&name).await;
            let (variable, value) =
                named.map_err(|error| Faults::one("build_image_name", format!("{error:#}")))?;
            setting = format!("{variable}: {value}");
            if !observed.owned_by(&cluster.spec.mark).servers.is_empty() {
                cluster = connect(|vars| vars.cluster_replace = vec![BUILDER.into()]).await?;
            }
            let outcome = plan_and_apply(&cluster, &Scope::Everything, task).await;
            if outcome.is_err() && task.has_changed() && !args.keep {
                let removal = async { apply(&connect(remove).await?, task).await };
                removal
                    .await
                    .or_else(|error| dialogue::show(&format!("Warning: {error:#}")))?;
            }
            host = json!(outcome?.1.nodes[BUILDER]);
            host["name"] = BUILDER.into();
            host["muster_uses_nfs"] =
                (!observed.shares_home || cluster.spec.vars.has_homes_on_a_share()).into();
        }
        Stage::Saved => save(&cluster, &name, task).await?,
        Stage::Absent => apply(&cluster, task).await?,
    }
    Ok(Built {
        name,
        setting,
        host,
    })
}

fn remove(vars: &mut ClusterVars) {
    (vars.cluster_state, vars.cluster_auto_approve) = (State::Absent, true);
    vars.cluster_replace.clear();
}

async fn apply(cluster: &Cluster, task: &mut Task) -> Result<()> {
    plan_and_apply(cluster, &Scope::Everything, task)
        .await
        .map(drop)
}

fn check(cluster: &Cluster, observed: &Observed, name: &str) -> Result<(), Faults> {
    let mut faults = Faults::default();
    if !is_word(name, "-_.") || name.starts_with(['.', '-']) || name.len() > 128 {
        faults.add(
            "build_image_name",
            "use at most 128 letters, digits, dots, hyphens and underscores",
        );
    }
    if observed
        .images
        .iter()
        .any(|it| it.name == name || it.id.0 == name)
    {
        faults.add(
            "build_image_name",
            format!("there is already an image {name}; choose another name"),
        );
    }
    let needs_a_disk = match cluster.spec.vars.cluster_provider {
        // Its flavors have no fixed disk, and it saves the node's files.
        Provider::Local | Provider::None => false,
        // The root disk is no part of a flavor.
        Provider::Aws | Provider::Gcp | Provider::Azure => false,
        Provider::Openstack => true,
    };
    let flavor = look_up_flavor(&observed.flavors, &cluster.spec.nodes[BUILDER].flavor);
    if let Some(flavor) = flavor.ok().filter(|it| it.disk_gb == 0 && needs_a_disk) {
        faults.add(
            "build_image_flavor",
            format!(
                "{} has no disk to make an image of; set it to a flavor that has",
                flavor.name
            ),
        );
    }
    faults.or(())
}

async fn save(cluster: &Cluster, name: &str, task: &mut Task) -> Result<()> {
    let observed = cluster.observe().await?;
    check(cluster, &observed, name)?;
    task.change();
    if task.check_mode {
        return Ok(());
    }
    let owned = observed.owned_by(&cluster.spec.mark);
    let server = owned
        .servers
        .get(BUILDER)
        .context("there is no node to save")?;
    ensure!(!server.is_in_error(), "the node is in error");
    dialogue::show(&format!("Saving the image {name}..."))?;
    let op = Op::SaveImage {
        server: server.id.clone(),
        name: name.to_owned(),
    };
    cluster.claimed(cluster.provider.execute(&op, None)).await
}
