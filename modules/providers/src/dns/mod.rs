//! Keeping a zone's records in step, and changing only those that the cluster made.
//!
//! A TXT set names each record set that the cluster owns. It gains an entry before that set is made, and loses it
//! after that set is gone, so a run that is cut off is finished by the next.

mod cloudflare;
mod designate;
mod rfc2136;
pub mod zone_file;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use muster_planner::dns::{Key, Records};
use muster_protocol::Task;

pub use cloudflare::Cloudflare;
pub use designate::Designate;
pub use rfc2136::Rfc2136;

const FORMAT: &str = "muster1";

/// The records of one name and type. Text values have no quotes here.
#[derive(Debug, PartialEq)]
pub struct Set {
    pub ttl: u32,
    pub values: BTreeSet<String>,
}

#[async_trait(?Send)]
pub trait Zone {
    async fn read(&self, key: &Key) -> Result<Option<Set>>;

    /// In place of what is there. No values delete the set.
    async fn write(&self, key: &Key, set: &Set) -> Result<()>;
}

/// `register` is the name of the cluster's TXT set.
pub async fn converge(
    zone: &dyn Zone,
    register: &str,
    cluster_id: &str,
    wanted: &Records,
    ttl: u32,
    task: &mut Task,
) -> Result<()> {
    let register: Key = (register.to_owned(), "TXT".into());
    let entries = zone
        .read(&register)
        .await?
        .map(|it| it.values)
        .unwrap_or_default();
    let start = format!("{FORMAT}/{cluster_id}/");
    let parse = |entry: &String| {
        entry
            .strip_prefix(&start)?
            .split_once('/')
            .map(|(name, kind)| (name.into(), kind.into()))
    };
    let owned = BTreeSet::<Key>::from_iter(entries.iter().filter_map(parse));
    if wanted.is_empty() && owned.is_empty() {
        return Ok(());
    }
    ensure!(
        owned.len() == entries.len(),
        "No record was changed: {} says that another cluster, or a newer Muster, has these names. Change cluster_name or cluster_tld",
        register.0
    );
    for (name, kind) in wanted.keys().filter(|key| !owned.contains(key)) {
        for kind in [kind, "CNAME"] {
            ensure!(
                zone.read(&(name.clone(), kind.to_owned())).await?.is_none(),
                "No record was changed: {name} already has a record of the type {kind}, which this cluster did not make. Use another name, or ask its owner to give it up"
            );
        }
    }
    let listed = |keys: &BTreeSet<Key>| {
        keys.iter()
            .map(|(name, kind)| format!("{start}{name}/{kind}"))
            .collect()
    };
    let (afterwards, none) = (BTreeSet::from_iter(wanted.keys().cloned()), BTreeSet::new());
    let meanwhile = &owned | &afterwards;
    let records = meanwhile
        .iter()
        .map(|key| (key, wanted.get(key).unwrap_or(&none).clone()));
    let steps = [(&register, listed(&meanwhile))]
        .into_iter()
        .chain(records)
        .chain([(&register, listed(&afterwards))]);
    for (key, values) in steps {
        let (found, set) = (zone.read(key).await?, Set { ttl, values });
        if found.as_ref() != Some(&set).filter(|it| !it.values.is_empty()) {
            let lines = |set: &Set| {
                String::from_iter(set.values.iter().map(|it| format!("{} {it}\n", set.ttl)))
            };
            task.change_text(
                &format!("{} {}", key.0, key.1),
                &found.as_ref().map(lines).unwrap_or_default(),
                &lines(&set),
            );
            if !task.check_mode {
                zone.write(key, &set).await?;
            }
        }
    }
    Ok(())
}

/// Services differ in their quotes, and in the case of their hexadecimal digits.
pub(crate) fn plain(kind: &str, value: &str) -> String {
    match kind {
        "TXT" => value.trim_matches('"').to_owned(),
        _ => value.to_lowercase(),
    }
}

pub(crate) fn quoted(kind: &str, value: &str) -> String {
    match kind {
        "TXT" => format!("\"{value}\""),
        _ => value.to_owned(),
    }
}
