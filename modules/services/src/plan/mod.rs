//! What a run would change, as the nodes have reported it in check mode.

mod model;
mod render;
#[cfg(test)]
mod tests;

pub use model::{Earlier, NodePlan, Plan, failure_of};
