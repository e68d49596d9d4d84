//! How a run tells of its progress.

use anyhow::Result;

/// Tells the operator a line at once.
pub type Show = fn(&str) -> Result<()>;

/// For a run that nobody watches.
pub fn in_log(line: &str) -> Result<()> {
    tracing::info!("{line}");
    Ok(())
}
