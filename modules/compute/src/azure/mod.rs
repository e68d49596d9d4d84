//! Azure Resource Manager.

use anyhow::{Result, bail};

use crate::{Compute, Settings};

/// It sends no request.
pub fn connect(_: Settings) -> Result<Box<dyn Compute>> {
    bail!("Muster has no client for Azure Resource Manager")
}
