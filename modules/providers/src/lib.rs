//! Observing a cloud, and carrying out a plan's steps there.
//!
//! A provider makes no choices: the planner has made them. It only has to keep these rules:
//!
//! - a resource carries its owner's mark from the moment it exists, and the mark is checked again
//!   before the resource is changed;
//! - a step that is cut off leaves something that `observe` reports and the next plan finishes;
//! - an address that the provider picks is none that the inventory fixes;
//! - deleting what is gone succeeds.

mod commercial;
pub mod dns;
pub mod engine;
pub mod executor;
pub mod local;
pub mod none;
mod openstack;
pub mod opentofu;
pub mod saved_text;
pub mod stepwise;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::opentofu::{AWS, AZURE, GCP, Snapshot};
use muster_protocol::Secret;

use engine::{Engine, RunAsRoot, Show};

/// `path` finds a file that the inventory names.
pub async fn connect(
    spec: &Spec,
    (environment, path): (&Path, impl Fn(&str) -> PathBuf),
    machines: none::Machines,
    run_as_root: RunAsRoot,
    show: Show,
) -> Result<Box<dyn Engine>> {
    let through_opentofu = |cloud| -> Result<Box<dyn Engine>> {
        let workspace = opentofu::open(spec, environment, &path)?;
        Ok(Box::new(opentofu::OpenTofu::new(cloud, spec, workspace)))
    };
    Ok(match spec.vars.cluster_provider {
        Provider::Local => Box::new(local::Local::new(spec, run_as_root)),
        Provider::Openstack => Box::new(openstack::OpenStack::connect(spec, machines, show).await?),
        Provider::None => Box::new(machines),
        Provider::Aws => through_opentofu(&AWS)?,
        Provider::Gcp => through_opentofu(&GCP)?,
        Provider::Azure => through_opentofu(&AZURE)?,
    })
}

/// Control takes no claim: it changes only servers that deploy hosts leave to it.
pub async fn connect_from_control(
    spec: &Spec,
    (credential, snapshot): (&Secret, Option<&Snapshot>),
    show: Show,
) -> Result<Box<dyn Engine>> {
    Ok(match spec.vars.cluster_provider {
        Provider::Local => Box::new(local::FromControl::new(credential)),
        Provider::Openstack => {
            Box::new(openstack::OpenStack::from_control(spec, credential, show).await?)
        }
        Provider::Aws | Provider::Gcp | Provider::Azure => {
            let snapshot = snapshot
                .context("control has no identity in the cloud; run provision.yml and site.yml")?;
            Box::new(commercial::FromControl::new(spec, snapshot, show)?)
        }
        Provider::None => bail!("control cannot make or delete existing machines"),
    })
}
