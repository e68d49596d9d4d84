//! Control's scheduled backups, as a restore from the deploy host uses them.

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use muster_converge::cluster::Cluster;
use muster_converge::nodes::{Call, Run};
use muster_inventory::spec::HOME_LABEL;
use muster_requests::node_backup::{Action, Args, Outcome, Snapshot};
use muster_services::optional::backup::Settings;
use muster_services::settings::Variables;

use crate::{dialogue, site, variables};

/// One backup in the repository, and the way to control, which fetches it.
pub struct Chosen<'a> {
    run: Run<'a>,
    request: Args,
    call: Call,
    pub snapshot: Snapshot,
}

impl<'a> Chosen<'a> {
    /// The newest that is no later than `date`.
    pub async fn find(
        cluster: &'a Cluster,
        mut variables: Variables,
        date: Option<&str>,
        call: Call,
    ) -> Result<Self> {
        let latest = date.map(end_of).transpose()?;
        let observed = cluster.observe().await?;
        let published = cluster.publish(&observed)?;
        ensure!(
            published.cluster.services.contains("backup"),
            "Name a backup with -e backup_file=FILE. For a scheduled one, the inventory needs the group backup and its variables."
        );
        variables::complete_without_nodes(&mut variables, &published)?;
        let mut run = site::opened(
            cluster,
            observed,
            &published,
            variables,
            &dialogue::surroundings()?,
        )?;
        run.targets.clear();
        run.reach(&[], Call::REAL).await?;
        let settings = run.variables.read::<Settings>(run.control()).settings;
        let request = settings.request(&run.values, Action::List);
        let listed: Outcome = run.fleet.call(run.control(), &request, call).await?;
        let oldest = listed.snapshots.first().map(Snapshot::shown_time);
        let oldest = oldest.with_context(|| {
            format!(
                "backup_repository: it has no backup of a cluster named {}",
                run.values.name
            )
        })?;
        let snapshot = listed
            .snapshots
            .into_iter()
            .rfind(|it| latest.is_none_or(|latest| it.began().timestamp() <= latest.timestamp()));
        let snapshot = snapshot.with_context(|| {
            format!("restore_date: the oldest backup is of {oldest}; give a later date")
        })?;
        Ok(Self {
            run,
            request,
            call,
            snapshot,
        })
    }

    /// The volumes that come back with it, in words. A backup without the homes must not pass for a whole one.
    pub fn volumes(&self) -> Result<String> {
        let volumes = self.request.settings.volumes.iter();
        let (saved, lacking): (Vec<_>, Vec<_>) =
            volumes.partition(|(_, path)| self.snapshot.paths.contains(path));
        ensure!(
            lacking.iter().all(|(label, _)| *label != HOME_LABEL),
            "The backup of {} has no homes, so nothing was changed. Choose another with restore_date, or take only its state with -e restore_volumes=false",
            self.snapshot.shown_time()
        );
        let names = |volumes: Vec<(&String, _)>| {
            Vec::from_iter(volumes.iter().map(|(label, _)| format!("/{label}"))).join(" and ")
        };
        let saved = match saved.is_empty() {
            true => "The homes stay as they are.".into(),
            false => format!(
                "So will {}; what is in the way is set aside on its own volume.",
                names(saved)
            ),
        };
        Ok(match lacking.is_empty() {
            true => saved,
            false => format!("{saved} The backup lacks {}.", names(lacking)),
        })
    }

    /// Returns where things have been put.
    pub async fn restore(&self, action: Action, folder: Option<String>) -> Result<Vec<String>> {
        let request = Args {
            action,
            folder,
            snapshot: Some(self.snapshot.id.clone()),
            ..self.request.clone()
        };
        let outcome: Outcome = self
            .run
            .fleet
            .call(self.run.control(), &request, self.call)
            .await?;
        Ok(outcome.notes)
    }
}

/// The last second of that day, minute or second.
fn end_of(date: &str) -> Result<DateTime<Utc>> {
    let text = date
        .trim()
        .trim_end_matches("UTC")
        .trim_end()
        .replace('T', " ");
    let time = NaiveDateTime::parse_from_str(&text, "%F %T")
        .or_else(|_| NaiveDateTime::parse_from_str(&format!("{text}:59"), "%F %T"));
    let time = time.ok().or_else(|| {
        NaiveDate::parse_from_str(&text, "%F")
            .ok()?
            .and_hms_opt(23, 59, 59)
    });
    let time = time.with_context(|| {
        format!(
            "restore_date: {date} is no date; write it in UTC, as 2027-01-31 or 2027-01-31T14:00"
        )
    })?;
    Ok(time.and_utc())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_date_stands_for_its_last_second() {
        let end = |date| super::end_of(date).map(|it| it.to_string()).ok();
        assert_eq!(end("2027-01-31").unwrap(), "2027-01-31 23:59:59 UTC");
        assert_eq!(end("2027-01-31T14:00").unwrap(), "2027-01-31 14:00:59 UTC");
        assert_eq!(
            end("2027-01-31 14:00:07 UTC").unwrap(),
            "2027-01-31 14:00:07 UTC"
        );
        assert_eq!([end("yesterday"), end("2027-02-30")], [None, None]);
    }
}
