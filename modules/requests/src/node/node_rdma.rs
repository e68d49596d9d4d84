//! What the `node_rdma` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Wait until one of the node's RDMA links is up, and fail if none comes up.
///
/// It changes nothing. In check mode it only warns.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {}

impl Request for Args {
    const MODULE: &str = "node_rdma";
}

/// The architecture of a kernel release that is Debian's for clouds, which lacks IP over InfiniBand.
pub fn cloud_kernel(release: &str) -> Option<&str> {
    Some(release.split_once("-cloud-")?.1)
}
