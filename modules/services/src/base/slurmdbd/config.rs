//! A site's `slurmdbd_config`. Muster knows its keys, since slurmdbd cannot be asked without being started.

use muster_protocol::args::nearest;
use muster_protocol::faults::Faults;
use muster_requests::slurm_conf::settings::{self, Settings};
use muster_requests::text::is_plain;
use serde_json::{Map, Value, json};

const VARIABLE: &str = "slurmdbd_config";
/// Among the homes, whose volume outlasts control and is not the state volume.
const ARCHIVE: &str = ".slurm-archive";

/// Each age, with the switch that archives its records first.
const PURGES: [(&str, &str); 7] = [
    ("PurgeEventAfter", "ArchiveEvents"),
    ("PurgeJobAfter", "ArchiveJobs"),
    ("PurgeResvAfter", "ArchiveResvs"),
    ("PurgeStepAfter", "ArchiveSteps"),
    ("PurgeSuspendAfter", "ArchiveSuspend"),
    ("PurgeTXNAfter", "ArchiveTXN"),
    ("PurgeUsageAfter", "ArchiveUsage"),
];
#[rustfmt::skip]
const OTHERS: [&str; 27] = [
    "AllResourcesAbsolute", "AllowNoDefAcct", "ArchiveDir", "ArchiveScript", "AuthAltParameters", "AuthAltTypes",
    "AuthInfo", "CommitDelay", "CommunicationParameters", "DebugFlags", "DebugLevel", "DebugLevelSyslog", "DefaultQOS",
    "DisableCoordDBD", "HashPlugin", "LogTimeFormat", "MaxPurgeLimit", "MaxQueryTimeRange", "MessageTimeout", "Parameters",
    "PluginDir", "PrivateData", "StorageParameters", "TCPTimeout", "TrackSlurmctldDown", "TrackWCKey", "DisableRollups",
];
#[rustfmt::skip]
const MUSTERS: [&str; 15] = [
    "AuthType", "DbdAddr", "DbdBackupHost", "DbdHost", "DbdPort", "LogFile", "PidFile", "SlurmUser", "StorageBackupHost",
    "StorageHost", "StorageLoc", "StoragePass", "StoragePort", "StorageType", "StorageUser",
];
const PRIVATE: [&str; 7] = [
    "accounts",
    "events",
    "jobs",
    "reservations",
    "usage",
    "users",
    "all",
];

pub fn check(config: &Map<String, Value>, faults: &mut Faults) {
    settings::check(VARIABLE, config, faults);
    let (given, keys) = (
        Settings::default().with(config),
        PURGES.iter().flat_map(|(a, b)| [*a, *b]).chain(OTHERS),
    );
    for name in config.keys() {
        let (is_it, value) = (
            |key: &str| key.eq_ignore_ascii_case(name),
            given.items(name).join(",").to_lowercase(),
        );
        let problem = match () {
            _ if MUSTERS.into_iter().any(is_it) => {
                "Muster sets it, for the database on control; take it out".into()
            }
            _ if !keys.clone().any(is_it) => format!(
                "there is no such key; did you mean {}?",
                nearest(name, keys.clone()).unwrap_or_default()
            ),
            _ if value.is_empty() => continue,
            _ if PURGES.iter().any(|(age, _)| is_it(age)) && !is_age(&value) => {
                "give an age in hours, days or months, such as 24months".into()
            }
            _ if is_it("ArchiveDir") && !(value.starts_with('/') && is_plain(&value, "/-_.")) => {
                "give a whole path of letters, digits, dots, hyphens and underscores".into()
            }
            _ if is_it("PrivateData")
                && !given
                    .members(name)
                    .iter()
                    .all(|it| PRIVATE.contains(&&*it.to_lowercase())) =>
            {
                format!("give some of {}", PRIVATE.join(", "))
            }
            _ => continue,
        };
        faults.add(format_args!("{VARIABLE}.{name}"), problem);
    }
}

/// Slurm takes a bare number for months, which an admin who meant days would not guess.
fn is_age(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let count = text
        .strip_suffix(unit)
        .and_then(|it| it.parse::<u16>().ok());
    count.is_some_and(|it| it > 0)
        && ["hour", "day", "month"].contains(&unit.strip_suffix('s').unwrap_or(unit))
}

/// What is purged is archived first, unless the site says no. A job's steps go with it.
pub fn merged(config: &Map<String, Value>, homes: &str) -> Settings {
    let mut settings = Settings::default().with(config);
    for follower in ["PurgeStepAfter", "PurgeSuspendAfter"] {
        if let Some(age) = settings
            .get("PurgeJobAfter")
            .filter(|_| !settings.has(follower))
        {
            settings.set(follower, age.clone());
        }
    }
    for (age, archive) in PURGES {
        if settings.has(age) && !settings.has(archive) {
            settings.set(archive, json!(true));
        }
        if settings.has(age) && !settings.has("ArchiveDir") {
            settings.set("ArchiveDir", json!(format!("{homes}/{ARCHIVE}")));
        }
    }
    // Otherwise a user with a capital letter could have no account.
    let parameters = [
        settings.members("Parameters"),
        vec!["PreserveCaseUser".into()],
    ]
    .concat();
    settings.set("Parameters", json!(parameters));
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_purged_unasked_or_unarchived() {
        let lines = |config: Value| merged(config.as_object().unwrap(), "/home").join(" ");
        assert_eq!(lines(json!({})), "Parameters=PreserveCaseUser\n");
        assert_eq!(
            lines(json!({"purgejobafter": "1day", "ArchiveSteps": false})),
            "purgejobafter=1day ArchiveSteps=NO PurgeStepAfter=1day PurgeSuspendAfter=1day ArchiveJobs=YES \
             ArchiveDir=/home/.slurm-archive ArchiveSuspend=YES Parameters=PreserveCaseUser\n"
        );
    }

    #[test]
    fn an_age_has_its_unit() {
        assert_eq!(
            ["24months", "1day", "2years", "12", "0days"].map(is_age),
            [true, true, false, false, false]
        );
    }
}
