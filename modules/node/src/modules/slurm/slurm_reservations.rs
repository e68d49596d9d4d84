//! The `slurm_reservations` module.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::Utc;
use muster_protocol::change::{Change, Verb};
use muster_protocol::faults::{Faults, some_of};
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::keys::{Keys, Settings};
use muster_requests::slurm_reservations::{Args, check};
use serde::{Deserialize, Serialize};

use crate::system::files::stored::Stored;
use crate::system::slurm::sacctmgr::Sacctmgr;
use crate::system::slurm::{queue, reservations};

/// What Slurm does not change by itself, as it does the times and nodes of one that repeats or replaces its nodes.
const STEADY: [&str; 7] = [
    "Accounts",
    "Duration",
    "Features",
    "Groups",
    "Licenses",
    "PartitionName",
    "Users",
];

/// For so many seconds after a start, Slurm still takes it.
const LATEST_START: i64 = 600;

pub struct SlurmReservations;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Record {
    pub made: BTreeMap<String, Made>,
    /// Those of an admin's that they have been told of.
    listed: BTreeSet<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Made {
    given: Settings,
    shown: Settings,
    /// When it ends, in seconds since 1970. One that repeats has no end.
    end: Option<i64>,
}

pub fn stored(path: &std::path::Path) -> Stored<'_> {
    Stored::private(
        path,
        "delete it, and take the reservations that have ended out of the inventory",
    )
}

impl Module for SlurmReservations {
    const NAME: &str = "slurm_reservations";
    const EXAMPLES: &str = r#"
- name: Keep two nodes for a course each morning
  muster.hpc.slurm_reservations:
    record_file: /var/lib/state/muster/reservations.json
    reservations:
      - name: course
        params: {StartTime: "09:00", Duration: "3:00:00", Flags: [Weekday], Accounts: teaching, NodeCnt: 2}
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        Faults::of(&args.reservations, |it, faults| check(it, faults)).into_result(Self::NAME)?;
        let file = stored(&args.record_file);
        let mut record: Record = file.read()?;
        let read = |params| Keys::Reservation.read("", params, &mut Faults::default());
        let wanted = BTreeMap::from_iter(
            args.reservations
                .iter()
                .map(|it| (it.name.trim().to_owned(), read(&it.params))),
        );
        // The run that is being planned will start the controller.
        let is_blind = task.check_mode && !queue::controller_runs();
        let found = if is_blind {
            BTreeMap::new()
        } else {
            reservations::read()?
        };

        let steps = Vec::from_iter(wanted.iter().filter_map(|(name, given)| {
            Some((
                name,
                given,
                Step::towards(given, found.get(name), record.made.get(name))?,
            ))
        }));
        let mut faults = Faults::default();
        for (name, given, step) in &steps {
            foresee_refusal(name, step.settings(given), &args, &mut faults);
        }
        faults.into_result(Self::NAME)?;
        let gone = Vec::from_iter(
            record
                .made
                .keys()
                .filter(|it| !wanted.contains_key(*it))
                .cloned(),
        );
        let replaced = steps
            .iter()
            .filter(|(.., step)| matches!(step, Step::Replace))
            .map(|(name, ..)| *name);
        for name in gone
            .iter()
            .filter(|it| found.contains_key(*it))
            .chain(replaced)
        {
            if !args.end_jobs {
                let jobs = queue::list(&[&format!("--reservation={name}")])?;
                queue::refuse(&format!("delete the reservation {name}"), jobs, "")?;
            }
            task.permit(&deletion(name))?;
        }
        let save = |record: &Record, task: &Task| {
            if task.check_mode {
                Ok(())
            } else {
                file.write(record)
            }
        };
        for name in gone {
            match found.contains_key(&name) {
                true => delete(&name, task)?,
                false => task.record(Verb::Write.of(args.record_file.display())),
            }
            record.made.remove(&name);
            save(&record, task)?;
        }
        for (name, given, step) in steps {
            let advice = || {
                format!(
                    "Slurm refuses the reservation {name}; mend it in slurm_reservations, or take it out if its time has passed"
                )
            };
            let taken = step.take(name, given, task);
            if let (Err(_), Step::Replace, Some(made)) = (&taken, &step, record.made.get(name)) {
                put_back(name, made, &found[name], task);
            }
            taken.with_context(advice)?;
            if !task.check_mode {
                record.made.insert(
                    name.clone(),
                    Made::of(given, reservations::read()?.get(name)),
                );
            }
            save(&record, task)?;
        }
        let others = BTreeSet::from_iter(
            found
                .into_keys()
                .filter(|it| !wanted.contains_key(it) && !task.has_recorded(&deletion(it))),
        );
        if !others.is_subset(&record.listed) {
            task.warn(format!(
                "Slurm has reservations that the inventory does not, and they stay, not managed: {}. \
                 `sudo muster accounts` on control prints them as inventory.",
                some_of(others.difference(&record.listed))
            ));
            task.record(Verb::Write.of(args.record_file.display()));
            record.listed = others;
            save(&record, task)?;
        }
        Ok(Nothing {})
    }
}

/// An account that does not exist, or a start that has passed. Slurm has no way to try a reservation.
fn foresee_refusal(name: &str, settings: &Settings, args: &Args, faults: &mut Faults) {
    let at = |key: &str| format!("slurm_reservations: {key} of {name}");
    // A new control has no database to ask yet.
    let existing = || {
        queue::controller_runs()
            .then(|| Sacctmgr::default().show(&["account"], ["Account"]).ok())
            .flatten()
    };
    let named = settings
        .get("Accounts")
        .into_iter()
        .flat_map(|it| it.split(','));
    for account in named.map(|it| it.trim_start_matches('-').to_lowercase()) {
        if !args.coming_accounts.contains(&account)
            && existing().is_some_and(|all| all.iter().all(|[it]| *it != account))
        {
            faults.add(
                at("Accounts"),
                format_args!("Slurm has no account {account}; mend the name"),
            );
        }
    }
    // Only a start with a date can lie in the past.
    let start = settings
        .get("StartTime")
        .filter(|it| it.get(4..5) == Some("-"));
    let start = start.and_then(|it| {
        Program::new("date")
            .args([&format!("--date={it}"), "+%s"])
            .run()
            .ok()
    });
    if start
        .and_then(|it| it.trim().parse::<i64>().ok())
        .is_some_and(|it| it < Utc::now().timestamp() - LATEST_START)
    {
        faults.add(
            at("StartTime"),
            "it has passed; give a later one or \"now\", or take the reservation out",
        );
    }
}

/// After Slurm has refused its successor. One that does not repeat keeps the rest of its time.
fn put_back(name: &str, made: &Made, found: &Settings, task: &mut Task) {
    let seconds = |key: &str| {
        found
            .get(key)
            .and_then(|it| it.parse::<i64>().ok())
            .unwrap_or_default()
            - Utc::now().timestamp()
    };
    let mut settings = made.given.clone();
    if made.end.is_some() {
        settings.remove("Duration");
        settings.extend(
            [
                ("StartTime", seconds("StartTime").max(0)),
                ("EndTime", seconds("EndTime")),
            ]
            .map(|(key, it)| (key.to_owned(), format!("now+{it}"))),
        );
    }
    if let Err(error) = Step::Create.take(name, &settings, task) {
        task.warn(format!(
            "The reservation {name} could not be put back as it was: {error:#}"
        ));
    }
}

impl Made {
    fn of(given: &Settings, found: Option<&Settings>) -> Self {
        let flags = given
            .get("Flags")
            .map(|it| it.to_lowercase())
            .unwrap_or_default();
        let repeats = ["hourly", "daily", "week", "time_float"]
            .iter()
            .any(|it| flags.contains(it));
        // Slurm may have dropped it at once.
        let end = found
            .and_then(|it| it.get("EndTime")?.parse().ok())
            .unwrap_or_default();
        Self {
            given: given.clone(),
            shown: found.map(steady).unwrap_or_default(),
            end: (!repeats).then_some(end),
        }
    }
}

fn steady(found: &Settings) -> Settings {
    let kept = found
        .iter()
        .filter(|(key, _)| STEADY.contains(&key.as_str()));
    kept.map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

#[derive(Debug, PartialEq)]
enum Step {
    Create,
    Update(Settings),
    /// Slurm cannot take every key back.
    Replace,
}

impl Step {
    fn towards(given: &Settings, found: Option<&Settings>, made: Option<&Made>) -> Option<Self> {
        let Some(found) = found else {
            let has_ended = |made: &Made| {
                made.given == *given && made.end.is_some_and(|it| it <= Utc::now().timestamp())
            };
            return (!made.is_some_and(has_ended)).then_some(Self::Create);
        };
        let Some(made) = made else {
            // It is an admin's, or that of a run that was cut off. One that has begun cannot be given a start.
            let has_begun = found.get("State").is_some_and(|it| it == "ACTIVE");
            let mut own = given.clone();
            own.retain(|key, _| !(has_begun && key == "StartTime"));
            return Some(Self::Update(own));
        };
        if made.given.keys().any(|key| !given.contains_key(key))
            || made.given.get("Flags") != given.get("Flags")
        {
            return Some(Self::Replace);
        }
        let (now, mut differing) = (steady(found), given.clone());
        differing.retain(|key, value| {
            made.given.get(key) != Some(value) || made.shown.get(key) != now.get(key)
        });
        (!differing.is_empty()).then_some(Self::Update(differing))
    }

    /// Those that Slurm is given.
    fn settings<'a>(&'a self, given: &'a Settings) -> &'a Settings {
        match self {
            Self::Create | Self::Replace => given,
            Self::Update(differing) => differing,
        }
    }

    fn take(&self, name: &str, given: &Settings, task: &mut Task) -> Result<()> {
        if *self == Self::Replace {
            delete(name, task)?;
        }
        let (verb, word) = match self {
            Self::Create | Self::Replace => (Verb::CreateInSlurm, "create"),
            Self::Update(_) => (Verb::UpdateInSlurm, "update"),
        };
        let settings = Vec::from_iter(
            self.settings(given)
                .iter()
                .map(|(key, value)| format!("{key}={value}")),
        );
        if !task.check_mode {
            Program::new("scontrol")
                .args([word, &format!("ReservationName={name}")])
                .args(&settings)
                .run()?;
        }
        task.record(verb.of(format_args!(
            "the reservation {name}: {}",
            settings.join(", ")
        )));
        Ok(())
    }
}

fn deletion(name: &str) -> Change {
    Verb::Delete.of(format_args!("the reservation {name}"))
}

fn delete(name: &str, task: &mut Task) -> Result<()> {
    if !task.check_mode {
        Program::new("scontrol")
            .args(["delete", &format!("ReservationName={name}")])
            .run()?;
    }
    task.record(deletion(name));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_is_missing_is_made_again_unless_it_has_ended() {
        let step = |flags: &str, end: i64| {
            let given = Settings::from([("Flags".into(), flags.into())]);
            let made = Made::of(&given, Some(&[("EndTime".into(), end.to_string())].into()));
            Step::towards(&given, None, Some(&made))
        };
        assert_eq!(step("Maint", 1000), None);
        assert_eq!(step("Maint", i64::MAX), Some(Step::Create));
        assert_eq!(step("Weekday", 1000), Some(Step::Create));
    }
}
