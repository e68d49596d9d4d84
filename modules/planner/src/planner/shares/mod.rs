//! The cloud's shares. The cluster's own are data volumes in every promise; of another's, only the cluster's access changes.

mod access;
mod provide;
mod retire;
mod risks;

pub(crate) use provide::provide;
pub(crate) use retire::retire;
pub(crate) use risks::note_risks;
