//! The inventory's variables. Each default is defined here and nowhere else, and the inventory
//! reference is generated from these types.

mod cluster;
mod node;
mod share;

pub use cluster::*;
pub use node::*;
pub use share::*;

use muster_protocol::args::Reader;

pub fn names() -> Vec<String> {
    let cluster = Reader::<ClusterVars>::default();
    let node = Reader::<NodeVars>::default();
    let names = cluster.keys().into_iter().chain(node.keys());
    names.map(str::to_owned).collect()
}
