//! The accounts' budgets, as Slurm has them. Each is a QoS whose usage does not decay.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use chrono::{Datelike, Months, NaiveDate, Utc};
use muster_protocol::Program;
use muster_requests::keys::amounts;
use muster_requests::slurm_accounts::{BUDGET_PREFIX, Period};

use super::sacctmgr::Sacctmgr;

#[derive(Clone)]
pub struct Budget {
    pub qos: String,
    pub account: String,
    pub period: Period,
    pub cpus: Option<Minutes>,
    pub gpus: Option<Minutes>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Minutes {
    pub limit: u64,
    pub used: u64,
}

impl Minutes {
    pub fn left(self) -> u64 {
        self.limit.saturating_sub(self.used)
    }

    pub fn percent(self) -> u64 {
        (100 * self.used).checked_div(self.limit).unwrap_or(100)
    }
}

/// Of its QoS. It is all that Slurm can store of whose budget that is.
pub fn description(account: &str, period: Period) -> String {
    format!("the budget of {account} for each {period}")
}

fn described(text: &str) -> Option<(String, Period)> {
    let (account, word) = text
        .strip_prefix("the budget of ")?
        .split_once(" for each ")?;
    let period = Period::ALL.into_iter().find(|it| it.to_string() == word)?;
    Some((account.to_owned(), period))
}

/// Those whose QoS the controller knows.
pub fn read(sacctmgr: &Sacctmgr) -> Result<Vec<Budget>> {
    let listed = sacctmgr.show(&["qos"], ["Name", "Description"])?;
    let own = listed
        .into_iter()
        .filter(|[qos, _]| qos.starts_with(BUDGET_PREFIX));
    let own = Vec::from_iter(own.filter_map(|[qos, text]| Some((qos, described(&text)?))));
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let state = Program::new("scontrol")
        .args(["--oneliner", "show", "assoc_mgr", "flags=qos"])
        .run()?;
    let usage = usage_by_qos(&state);
    let budgets = own.into_iter().filter_map(|(qos, (account, period))| {
        let counted = usage.get(&*qos)?;
        let (cpus, gpus) = (minutes_of(counted, "cpu"), minutes_of(counted, "gres/gpu"));
        Some(Budget {
            qos,
            account,
            period,
            cpus,
            gpus,
        })
    });
    Ok(budgets.collect())
}

fn usage_by_qos(state: &str) -> BTreeMap<&str, &str> {
    let usage = state.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("QOS=")?.split_once('(')?;
        Some((
            name,
            rest.split(' ')
                .find_map(|word| word.strip_prefix("GrpTRESMins="))?,
        ))
    });
    usage.collect()
}

/// `counted` is such as `cpu=600(12),mem=N(9000)`, where `N` is no limit.
fn minutes_of(counted: &str, resource: &str) -> Option<Minutes> {
    let (_, amount) = amounts(counted).find(|(name, _)| *name == resource)?;
    let (limit, used) = amount.strip_suffix(')')?.split_once('(')?;
    Some(Minutes {
        limit: limit.parse().ok()?,
        used: used.parse().ok()?,
    })
}

impl Budget {
    /// The first day of the period that has this day.
    pub fn start(&self, today: NaiveDate) -> NaiveDate {
        let month = today.month0() - today.month0() % self.period.months();
        NaiveDate::from_ymd_opt(today.year(), month + 1, 1).unwrap_or(today)
    }

    pub fn renewal(&self, today: NaiveDate) -> NaiveDate {
        self.start(today) + Months::new(self.period.months())
    }

    pub fn with_renewal(&self) -> String {
        let renewal = self.renewal(Utc::now().date_naive());
        format!("Budget of {}: {self}; renewed on {renewal}", self.account)
    }

    /// Of the resource that is nearest its end.
    pub fn percent(&self) -> u64 {
        self.cpus
            .iter()
            .chain(&self.gpus)
            .map(|it| it.percent())
            .max()
            .unwrap_or_default()
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [("CPU", self.cpus), ("GPU", self.gpus)]
            .into_iter()
            .filter_map(|(name, minutes)| {
                let Minutes { limit, used } = minutes?;
                Some(format!(
                    "{:.1} of {} {name} hours",
                    used as f64 / 60.0,
                    limit / 60
                ))
            });
        write!(
            f,
            "{} used this {}",
            Vec::from_iter(parts).join(" and "),
            self.period
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_resource_with_a_limit_has_a_budget() {
        let state = "QOS Records\nQOS=budget-a(2) UsageRaw=0.0 GrpTRES=cpu=N(1) GrpTRESMins=cpu=600(12),gres/gpu=N(3) X=1\n";
        let counted = usage_by_qos(state)["budget-a"];
        assert_eq!(
            minutes_of(counted, "cpu"),
            Some(Minutes {
                limit: 600,
                used: 12
            })
        );
        assert_eq!(minutes_of(counted, "gres/gpu"), None);
    }

    #[test]
    fn a_period_is_the_calendars() {
        let day = |text: &str| text.parse::<NaiveDate>().unwrap();
        for (period, start, renewal) in [
            (Period::Month, "2027-12-01", "2028-01-01"),
            (Period::Quarter, "2027-10-01", "2028-01-01"),
            (Period::Year, "2027-01-01", "2028-01-01"),
        ] {
            let (account, period) = described(&description("a", period)).unwrap();
            let budget = Budget {
                qos: String::new(),
                account,
                period,
                cpus: None,
                gpus: None,
            };
            let today = day("2027-12-31");
            assert_eq!(
                (budget.start(today), budget.renewal(today)),
                (day(start), day(renewal))
            );
        }
    }
}
