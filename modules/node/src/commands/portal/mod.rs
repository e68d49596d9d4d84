//! `muster portal PART`: what the portal's pages show. The hub runs it as the user who looks at them.

mod jobs;
mod offer;
mod plot;

use std::io;

use anyhow::{Result, bail};
use serde_json::to_string;

use super::limits;

pub fn answer(part: &str) -> Result<String> {
    Ok(match part {
        "accounts" => to_string(&offer::accounts()?)?,
        "partitions" => to_string(&offer::partitions()?)?,
        "jobs" => to_string(&jobs::of_caller()?)?,
        "storage" => to_string(&limits::storage())?,
        "plot" => plot::svg(&serde_json::from_reader(io::stdin().lock())?)?,
        _ => bail!("the portal has no part {part}"),
    })
}
