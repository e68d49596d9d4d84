//! The folder of the running service.

use std::path::{Path, PathBuf};

/// It lasts as long as the service runs.
pub const RUNTIME: &str = "/run/muster-agent";

/// It holds the version of the bundle that the service runs.
pub fn version_file() -> PathBuf {
    Path::new(RUNTIME).join("version")
}
