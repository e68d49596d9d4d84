//! Changing the cluster's servers, volumes and networks.

mod apply;
mod site_resources;

pub use apply::{confirm, leased, plan_and_apply, take_lease};
pub use site_resources::SiteResources;
