//! What every module starts from: the inventory that Ansible has, as a connected cluster.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use muster_converge::agent::bundle::Bundle;
use muster_converge::cluster::Cluster;
use muster_converge::environment::Environment;
use muster_inventory::fault::Faults;
use muster_inventory::inventory::Inventory;
use muster_inventory::spec::{Pick, Spec};
use muster_inventory::vars::{ClusterVars, Provider};
use muster_planner::observed::Observed;
use muster_providers::none::Machines;
use muster_services::selection::Selection;
use muster_services::settings::Variables;
use muster_services::{placement, validate};

use crate::dialogue::{self, Gathered};

/// The services' variables are not judged.
pub async fn from_inventory() -> Result<Cluster> {
    if let Some(bundle) = Bundle::of_this_play()? {
        return on_control(&bundle, &dialogue::surroundings()?.environment).await;
    }
    let gathered = dialogue::gather()?;
    of(spec_of(&gathered.inventory)?, gathered).await
}

/// With the services' variables, which are checked too unless the cluster is to be removed.
pub async fn with_services(selection: &Selection) -> Result<(Cluster, Variables)> {
    let gathered = dialogue::gather()?;
    let (spec, variables) = checked(&gathered, selection)?;
    Ok((of(spec, gathered).await?, variables))
}

async fn of(spec: Spec, gathered: Gathered) -> Result<Cluster> {
    if let Some(note) = gathered.inventory.note_on_other_hosts() {
        dialogue::show(&note)?;
    }
    let environment = Environment {
        folder: gathered.environment_folder,
        generated_file: gathered.generated_file,
    };
    connect(spec, environment, gathered.inventory.limit).await
}

pub async fn observed() -> Result<(Cluster, Observed)> {
    let cluster = from_inventory().await?;
    let observed = cluster.observe().await?;
    Ok((cluster, observed))
}

/// The node that an image is built on. Its caches are apart from the cluster's.
///
/// `edit` comes first, since an engine keeps the spec that it was connected with.
pub async fn builder(
    image: Option<Pick>,
    flavor: Option<Pick>,
    edit: fn(&mut ClusterVars),
) -> Result<Cluster> {
    let gathered = dialogue::gather()?;
    let environment = Environment::at(&gathered.environment_folder);
    let mut spec = spec_of(&gathered.inventory)?.builder(image, flavor);
    edit(&mut spec.vars);
    refuse_provider_none(
        &spec,
        "build_image.yml",
        "build one with the cloud's own tools",
    )?;
    spec.vars.cluster_ssh_private_key_file = environment.access(&spec).private_key;
    connect(
        spec,
        Environment::at(&environment.own_folder().join("builder")),
        None,
    )
    .await
}

async fn connect(
    mut spec: Spec,
    environment: Environment,
    limit: Option<BTreeSet<String>>,
) -> Result<Cluster> {
    let machines = crate::machines::of_cluster(&spec, &environment)?;
    spec.place_existing(machines.iter().map(|(host, it)| (host.clone(), it.address)));
    let provider = muster_providers::connect(
        &spec,
        (&environment.folder, |it: &str| environment.path(it)),
        Machines::new(&spec, machines),
        dialogue::run_as_root,
        dialogue::show,
    )
    .await?;
    if let Some(key_pair) = spec
        .vars
        .cluster_key_pair
        .as_ref()
        .filter(|_| !spec.is_absent())
    {
        spec.admin_keys
            .push(provider.public_key(key_pair.trim()).await?);
    }
    Ok(Cluster {
        show: dialogue::show,
        key_faults: environment.check_deploy_key(&spec),
        provider,
        access: environment.access(&spec),
        limit,
        environment,
        spec,
    })
}

/// In a play that control's agent runs.
pub async fn on_control(bundle: &Bundle, folder: &Path) -> Result<Cluster> {
    Ok(Cluster {
        show: dialogue::show,
        ..Cluster::on_control(bundle, folder).await?
    })
}

fn spec_of(inventory: &Inventory) -> Result<Spec, Faults> {
    let (mut spec, mut placed) = (Spec::from_inventory(inventory)?, placement::of(inventory));
    for (name, node) in &mut spec.nodes {
        node.services = placed.remove(name).unwrap_or_default();
    }
    Ok(spec)
}

/// The faults of the cluster and of its services are reported together.
fn checked(gathered: &Gathered, selection: &Selection) -> Result<(Spec, Variables)> {
    let inventory = &gathered.inventory;
    let (hosts, mut faults) = (
        Vec::from_iter(inventory.hosts.keys().map(String::as_str)),
        Faults::default(),
    );
    let mut variables = dialogue::variables(
        &hosts,
        &validate::variables_to_read(inventory, selection),
        true,
    )?;
    if !inventory.is_absent() {
        validate::inventory(inventory, &variables, selection, &mut faults);
        if let Some(control) = validate::control_of(inventory) {
            let environment = Environment::at(&gathered.environment_folder);
            crate::scripts::read(&mut variables, control, &environment, &mut faults);
        }
    }
    let spec = spec_of(inventory).map_err(|own| own.with(&faults))?;
    Ok(faults.or((spec, variables))?)
}

pub fn refuse_provider_none(spec: &Spec, playbook: &str, instead: &str) -> Result<(), Faults> {
    match spec.vars.cluster_provider == Provider::None {
        true => Err(Faults::one(
            "cluster_provider",
            format!("{playbook} does not work on none; {instead}"),
        )),
        false => Ok(()),
    }
}
