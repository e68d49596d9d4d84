//! AWS, Google Cloud and Azure, through OpenTofu or Terraform and a module for each.

mod apply;
mod engine;
mod files;
mod messages;
mod planning;
mod pool;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_inventory::spec::Spec;

pub use apply::apply_saved;
pub(crate) use planning::OpenTofu;
pub use workspace::Workspace;

/// The workspace of any cluster that has templates, or that OpenTofu makes.
pub fn open(spec: &Spec, environment: &Path, path: impl Fn(&str) -> PathBuf) -> Result<Workspace> {
    Workspace::open(spec, environment, &files::render(spec, path)?)
}
