//! The nodes under test, and what was measured on them.

use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub cores: u32,
}

/// Between two nodes, by their places in the group.
pub struct Link {
    pub ends: (usize, usize),
    pub microseconds: f64,
    pub megabytes_per_second: f64,
}

/// The nodes of one partition that were tested together.
#[derive(Default)]
pub struct Group {
    pub partition: String,
    pub nodes: Vec<Node>,
    /// The one-way seconds by bytes, between the first two nodes.
    pub by_size: Vec<(f64, f64)>,
    pub links: Vec<Link>,
    /// What carried the messages of the first node, such as "RDMA on mlx5_0".
    pub transport: Option<String>,
    /// By place.
    pub gflops: BTreeMap<usize, f64>,
}
