//! What a run would change, as the nodes have reported it in check mode.

mod model;
mod render;
mod settled;
#[cfg(test)]
mod tests;

pub use model::{Earlier, NodePlan, Plan, failure_of};
pub use settled::settled_phases;
