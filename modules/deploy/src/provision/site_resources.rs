//! A site's own resources, which OpenTofu makes from templates beside a cluster that Muster makes itself.

use anyhow::Result;
use muster_converge::cluster::Cluster;
use muster_planner::opentofu::{self, Request};
use muster_planner::plan::Change;
use muster_protocol::Task;
use muster_providers::opentofu::{Workspace, apply_saved};

use super::apply::{confirm, present};

/// They need the cluster's ids, so they have a plan of their own.
pub struct SiteResources(Workspace);

impl SiteResources {
    /// It finds what is wrong with the templates, and so comes before any change.
    pub fn of(cluster: &Cluster) -> Result<Option<Self>> {
        let (spec, environment) = (&cluster.spec, &cluster.environment);
        let has_templates = !spec.vars.tf_cluster_templates.is_empty()
            || spec.nodes.values().any(|it| !it.templates.is_empty());
        let had_them = Workspace::folder(&environment.folder, spec.vars.cluster_provider).exists();
        // Where OpenTofu makes the cluster, the templates are part of its module.
        let is_in_main_plan = spec.vars.cluster_provider.is_commercial();
        if is_in_main_plan || cluster.limit.is_some() || !(has_templates || had_them) {
            return Ok(None);
        }
        Ok(Some(Self(muster_providers::opentofu::open(
            spec,
            &environment.folder,
            |it| environment.path(it),
        )?)))
    }

    /// Returns the changes that it showed.
    pub async fn converge(&self, cluster: &Cluster, task: &mut Task) -> Result<Vec<Change>> {
        let (spec, observed) = (&cluster.spec, cluster.observe().await?);
        let variables = opentofu::site_input(spec, &observed);
        let saved = self.0.plan(&Request {
            duties: None,
            variables,
            targets: Vec::new(),
            replace: Vec::new(),
        })?;
        opentofu::check_site_state(spec, &observed, &saved.planned.before)?;
        let translated = opentofu::site_plan(spec, &observed, &saved.planned);
        let mut plan = translated.plan.clone();
        if !plan.changes.is_empty() {
            let consent = present(cluster, &mut plan, &observed, task).await?;
            if !task.check_mode {
                confirm(consent, spec.name())?;
                task.change();
                apply_saved(cluster, &self.0, &saved, &translated)?;
            }
        }
        Ok(plan.changes)
    }
}
