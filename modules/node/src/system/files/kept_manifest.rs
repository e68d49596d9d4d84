//! The manifest that this node last had, which holds its secrets.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use muster_requests::node_manifest::{Manifest, digest};
use serde::{Deserialize, Serialize};

use super::generation;
use super::stored::Stored;

#[derive(Default, Deserialize, Serialize)]
struct Record {
    generation: u64,
    /// Of the text that the last run sent.
    digest: String,
    manifest: Option<Manifest>,
}

fn file() -> Stored<'static> {
    Stored {
        path: Path::new("/etc/muster/manifest.json"),
        format: 1,
        folder_mode: 0o755,
        mode: 0o600,
        way_out: "site.yml writes it again",
    }
}

pub enum Kept {
    Nothing,
    /// A later run has begun to change the node, so mending by this manifest would undo that run.
    Outdated,
    Current {
        generation: u64,
        manifest: Manifest,
    },
}

pub fn read() -> Result<Kept> {
    let Record {
        generation,
        manifest,
        ..
    } = file().read()?;
    Ok(match manifest {
        None => Kept::Nothing,
        Some(_) if generation != generation::current()? => Kept::Outdated,
        Some(manifest) => Kept::Current {
            generation,
            manifest,
        },
    })
}

/// `None` unless the kept manifest is current. Every run asks, so the steps are not read into memory.
pub fn current_digest() -> Option<String> {
    #[derive(Deserialize)]
    struct Head {
        generation: u64,
        digest: String,
    }
    let head: Head = serde_json::from_slice(&fs::read(file().path).ok()?).ok()?;
    (head.generation == generation::current().ok()?).then_some(head.digest)
}

pub fn parse(text: &str) -> Result<Manifest> {
    // Serde's own message could quote a secret.
    serde_json::from_str(text)
        .ok()
        .context("the manifest is unreadable")
}

/// Part of a manifest joins the kept one only if no other run has come between them.
pub fn keep(text: &str, generation: u64) -> Result<()> {
    let _lock = generation::lock()?;
    generation::advance_to(generation)?;
    let mut manifest = parse(text)?;
    if !manifest.is_whole {
        let kept: Record = file().read()?;
        let follows = [generation, generation::previous()?].contains(&kept.generation);
        let Some(earlier) = kept.manifest.filter(|_| follows) else {
            return Ok(());
        };
        manifest = earlier.then(manifest);
    }
    file().write(&Record {
        generation,
        digest: digest(text),
        manifest: Some(manifest),
    })
}
