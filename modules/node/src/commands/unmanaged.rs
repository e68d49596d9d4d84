//! `muster accounts`: what an admin has made by hand, as the inventory would have it.

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::{Key, Keys, Settings};
use muster_requests::slurm_accounts::ROOT;
use muster_requests::slurm_reservations::RECORD_FILE;
use serde_json::{Map, Value, json};

use crate::modules::slurm::slurm_accounts::found::{Found, Names};
use crate::modules::slurm::slurm_accounts::last_arguments;
use crate::modules::slurm::slurm_accounts::record::{self, Record};
use crate::modules::slurm::slurm_accounts::settings::{DEFAULT_QOS, PARENT, QOS, SHARE};
use crate::modules::slurm::slurm_reservations;
use crate::system::slurm::reservations;
use crate::system::slurm::sacctmgr::Sacctmgr;

pub fn as_inventory() -> Result<String> {
    let args = last_arguments()?;
    let found = Found::read(
        &Sacctmgr::on_control(&args.cluster_name)?,
        &args.cluster_name,
    )?;
    let unmanaged =
        Record::read(&args.accounts_file.with_file_name(record::FILE), &found)?.unmanaged(&found);
    let own: slurm_reservations::Record =
        slurm_reservations::stored(&args.accounts_file.with_file_name(RECORD_FILE)).read()?;
    let others = reservations::read()?
        .into_iter()
        .filter(|(name, _)| !own.made.contains_key(name));

    let qos = unmanaged
        .qos
        .iter()
        .map(|name| json!({"name": name, "params": params(Keys::Qos, &found.qos[*name])}));
    let mut text = list("slurm_qos", qos);
    text += &list(
        "slurm_accounts",
        unmanaged.accounts.iter().map(|name| account(name, &found)),
    );
    text += &list(
        "slurm_reservations",
        others.map(|(name, settings)| reservation(&name, settings)),
    );
    let members = unmanaged.members.iter();
    text.extend(
        members.map(|(user, account)| format!("# Add {user} to the users of {account}.\n")),
    );
    Ok(if text.is_empty() {
        "# The inventory has all of Slurm's accounts, QoS and reservations.\n".into()
    } else {
        text
    })
}

/// YAML reads each value's JSON. What is empty is left out.
fn list(variable: &str, entries: impl Iterator<Item = Value>) -> String {
    let entries = entries.map(|entry| {
        let is_empty = |value: &Value| [json!(null), json!([]), json!({})].contains(value);
        let pairs = entry
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !is_empty(value));
        let lines = pairs.map(|(key, value)| match value.as_object() {
            Some(inner) => format!(
                "{key}:{}",
                String::from_iter(inner.iter().map(|(key, it)| format!("\n      {key}: {it}")))
            ),
            None => format!("{key}: {value}"),
        });
        format!("  - {}\n", Vec::from_iter(lines).join("\n    "))
    });
    match String::from_iter(entries) {
        none if none.is_empty() => none,
        entries => format!("{variable}:\n{entries}"),
    }
}

fn params(keys: Keys, settings: &Settings) -> Map<String, Value> {
    let param = |key: &Key| {
        let shown = settings
            .get(key.name())
            .filter(|it| *it != key.shown_unset)?;
        // It is set in seconds, and shown as a time.
        let value = match key.name() {
            "GraceTime" => json!(muster_slurm::usage::duration(shown)? as u64),
            _ => json!(shown),
        };
        Some((key.name().to_owned(), value))
    };
    keys.all().filter_map(param).collect()
}

fn account(name: &str, found: &Found) -> Value {
    let own = &found.accounts[name];
    let setting = |key| own.settings.get(key).map(String::as_str);
    let mut qos = Vec::from_iter(setting(QOS).into_iter().flat_map(|it| it.split(',')));
    qos.sort_by_key(|it| Some(*it) != setting(DEFAULT_QOS));
    let from_above = found
        .above(name)
        .filter_map(|it| found.accounts.get(it))
        .flat_map(|it| it.coordinators.clone());
    json!({
        "name": name,
        "parent": setting(PARENT).filter(|it| *it != ROOT),
        "users": own.members,
        "coordinators": &own.coordinators - &Names::from_iter(from_above),
        "share": setting(SHARE).and_then(|it| it.parse::<u32>().ok()).filter(|it| *it != 1),
        "qos": qos,
        "params": params(Keys::Account, &own.settings),
    })
}

fn reservation(name: &str, mut settings: Settings) -> Value {
    // Slurm works these out from the others.
    let flags = settings.remove("Flags").unwrap_or_default();
    let flags = Vec::from_iter(
        flags
            .split_terminator(',')
            .filter(|it| !["SPEC_NODES", "ALL_NODES"].contains(it)),
    );
    settings.extend((!flags.is_empty()).then(|| ("Flags".into(), flags.join(","))));
    settings.retain(|key, _| {
        !["EndTime", "NodeCnt", "CoreCnt", "TRES", "Comment"].contains(&key.as_str())
    });
    if let Some(start) = settings.get_mut("StartTime") {
        let in_local_time = Program::new("date")
            .args([&format!("--date=@{start}"), "+%FT%T"])
            .run();
        *start = in_local_time.map_or(start.clone(), |it| it.trim().to_owned());
    }
    json!({"name": name, "params": params(Keys::Reservation, &settings)})
}
