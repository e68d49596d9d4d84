//! The jobs of a period, summed up from what `sacct` prints.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each job's line is followed by those of its steps. A job that was requeued has a line for each run.
pub const SACCT: [&str; 7] = [
    "sacct",
    "--allusers",
    "--duplicates",
    "--noheader",
    "--parsable2",
    "--noconvert",
    "--format=JobIDRaw,User,Account,Partition,Eligible,Start,End,AllocTRES,TotalCPU,TRESUsageInTot",
];
const DAY: i64 = 86_400;
/// The upper ends of the classes of waiting time, in seconds, with their names.
pub const WAITS: [(i64, &str); 6] = [
    (60, "under a minute"),
    (600, "1 to 10 minutes"),
    (3600, "10 minutes to an hour"),
    (6 * 3600, "1 to 6 hours"),
    (DAY, "6 hours to a day"),
    (i64::MAX, "a day or more"),
];

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Usage {
    /// Of all jobs.
    pub total: Row,
    /// Each account is followed by those below it, and its figures include theirs.
    pub accounts: Vec<Row>,
    /// The largest first.
    pub users: Vec<Row>,
    /// The largest first.
    pub partitions: Vec<Row>,
    /// The CPU hours of each day.
    pub daily_cpu_hours: Vec<f64>,
    /// The GPU hours of each day.
    pub daily_gpu_hours: Vec<f64>,
    /// How many jobs waited under a minute, under 10 minutes, under an hour, under 6 hours, under a day, and longer.
    pub waits: Vec<usize>,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmUsageRow")]
pub struct Row {
    /// Of the account, user or partition.
    pub name: String,
    /// The account above an account.
    pub parent: Option<String>,
    /// How many accounts are above it.
    pub depth: usize,
    /// Those that started in the period.
    pub jobs: usize,
    /// That jobs held in the period.
    pub cpu_hours: f64,
    /// The same for GPUs.
    pub gpu_hours: f64,
    /// From when a job could have started until it did, in seconds.
    pub median_wait: Option<i64>,
    /// Nine of ten jobs waited no longer.
    pub long_wait: Option<i64>,
    /// Of the jobs that ended in the period, the processor time that they used as a share of what they held.
    pub cpu_efficiency: Option<f64>,
    /// The same for their peak memory, weighted by how long they held it.
    pub memory_efficiency: Option<f64>,
}

#[derive(Clone, Default)]
struct Sum {
    cpu_seconds: f64,
    gpu_seconds: f64,
    waits: Vec<i64>,
    /// What was used and what was held, of processor time and of memory.
    efficiency: [(f64, f64); 2],
}

impl Sum {
    fn add(&mut self, other: &Self) {
        self.cpu_seconds += other.cpu_seconds;
        self.gpu_seconds += other.gpu_seconds;
        self.waits.extend(&other.waits);
        for (own, more) in self.efficiency.iter_mut().zip(other.efficiency) {
            *own = (own.0 + more.0, own.1 + more.1);
        }
    }

    fn row(mut self, name: &str) -> Row {
        self.waits.sort_unstable();
        let jobs = self.waits.len();
        let wait = |percent: usize| {
            self.waits
                .get((jobs * percent).div_ceil(100).checked_sub(1)?)
                .copied()
        };
        let [cpu_efficiency, memory_efficiency] = self
            .efficiency
            .map(|(used, held)| (held > 0.0).then(|| used / held));
        Row {
            name: name.to_owned(),
            parent: None,
            depth: 0,
            jobs,
            cpu_hours: self.cpu_seconds / 3600.0,
            gpu_hours: self.gpu_seconds / 3600.0,
            median_wait: wait(50),
            long_wait: wait(90),
            cpu_efficiency,
            memory_efficiency,
        }
    }
}

pub struct Tally {
    start: i64,
    parents: BTreeMap<String, String>,
    /// By account, by user and by partition.
    sums: [BTreeMap<String, Sum>; 3],
    /// CPU and GPU seconds.
    days: Vec<(f64, f64)>,
}

impl Tally {
    /// `parents` has each account that exists with its parent.
    pub fn new(start: i64, end: i64, parents: impl Iterator<Item = (String, String)>) -> Self {
        Self {
            start,
            parents: parents
                .filter(|(_, parent)| !["", "root"].contains(&&**parent))
                .collect(),
            sums: Default::default(),
            days: vec![(0.0, 0.0); (end - start + DAY - 1).div_euclid(DAY) as usize],
        }
    }

    /// Counts what of these jobs lies in the window, so that a job may be listed for several.
    pub fn add(&mut self, listing: &str, window: Range<i64>) {
        let mut lines = listing
            .lines()
            .filter_map(|line| <[&str; 10]>::try_from(Vec::from_iter(line.split('|'))).ok())
            .peekable();
        while let Some(
            [
                _,
                user,
                account,
                partition,
                eligible,
                start,
                end,
                held,
                cpu_time,
                _,
            ],
        ) = lines.next()
        {
            let mut peak: Option<f64> = None;
            while let Some([.., used]) = lines.next_if(|[id, ..]| id.contains('.')) {
                peak = amount(used, "mem").into_iter().chain(peak).reduce(f64::max);
            }
            // A job that was cancelled in the queue has held nothing.
            let (Ok(start), Some(cpus)) = (start.parse::<i64>(), amount(held, "cpu")) else {
                continue;
            };
            let (end, gpus) = (
                end.parse::<i64>().ok(),
                amount(held, "gres/gpu").unwrap_or_default(),
            );
            let inside = start.max(window.start)..end.unwrap_or(i64::MAX).min(window.end);
            let seconds = (inside.end - inside.start).max(0) as f64;
            let mut sum = Sum {
                cpu_seconds: cpus * seconds,
                gpu_seconds: gpus * seconds,
                ..Default::default()
            };
            if window.contains(&start) {
                sum.waits.push(
                    eligible
                        .parse()
                        .map_or(0, |eligible: i64| (start - eligible).max(0)),
                );
            } else if seconds == 0.0 && end != Some(window.start) {
                continue;
            }
            if let Some(length) = end
                .filter(|it| window.contains(it) && *it > start)
                .map(|end| (end - start) as f64)
            {
                sum.efficiency[0] = (duration(cpu_time).unwrap_or_default(), cpus * length);
                sum.efficiency[1] = peak
                    .zip(amount(held, "mem"))
                    .map_or((0.0, 0.0), |(used, held)| (used * length, held * length));
            }
            self.spread(inside, cpus, gpus);
            for (sums, name) in self.sums.iter_mut().zip([account, user, partition]) {
                sums.entry(name.to_owned()).or_default().add(&sum);
            }
        }
    }

    fn spread(&mut self, mut time: Range<i64>, cpus: f64, gpus: f64) {
        while !time.is_empty() {
            let day = (time.start - self.start) / DAY;
            let until = time.end.min(self.start + (day + 1) * DAY);
            if let Some((cpu_seconds, gpu_seconds)) = self.days.get_mut(day as usize) {
                *cpu_seconds += cpus * (until - time.start) as f64;
                *gpu_seconds += gpus * (until - time.start) as f64;
            }
            time.start = until;
        }
    }

    pub fn finish(self) -> Usage {
        let [accounts, users, partitions] = self.sums;
        let (mut total, mut with_below) = (Sum::default(), BTreeMap::<&String, Sum>::new());
        for (name, sum) in &accounts {
            total.add(sum);
            for above in std::iter::successors(Some(name), |it| self.parents.get(*it)) {
                with_below.entry(above).or_default().add(sum);
            }
        }
        let mut children: BTreeMap<Option<String>, Vec<Row>> = BTreeMap::new();
        for row in largest_first(with_below) {
            children
                .entry(self.parents.get(&row.name).cloned())
                .or_default()
                .push(row);
        }
        let mut waits = vec![0; WAITS.len()];
        total
            .waits
            .iter()
            .for_each(|wait| waits[WAITS.partition_point(|(end, _)| end <= wait)] += 1);
        Usage {
            total: total.row("all"),
            accounts: below(None, 0, &mut children),
            users: largest_first(users),
            partitions: largest_first(partitions),
            daily_cpu_hours: self.days.iter().map(|it| it.0 / 3600.0).collect(),
            daily_gpu_hours: self.days.iter().map(|it| it.1 / 3600.0).collect(),
            waits,
        }
    }
}

fn largest_first(sums: BTreeMap<impl AsRef<str>, Sum>) -> Vec<Row> {
    let mut rows = Vec::from_iter(sums.into_iter().map(|(name, sum)| sum.row(name.as_ref())));
    rows.sort_by(|a, b| b.cpu_hours.total_cmp(&a.cpu_hours));
    rows
}

fn below(
    parent: Option<String>,
    depth: usize,
    children: &mut BTreeMap<Option<String>, Vec<Row>>,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for row in children.remove(&parent).unwrap_or_default() {
        let own = below(Some(row.name.clone()), depth + 1, children);
        rows.push(Row {
            parent: parent.clone(),
            depth,
            ..row
        });
        rows.extend(own);
    }
    rows
}

/// Of one resource in a list such as `cpu=2,mem=512M`. Memory comes in bytes.
pub fn amount(list: &str, resource: &str) -> Option<f64> {
    let text = list
        .split(',')
        .find_map(|it| it.strip_prefix(resource)?.strip_prefix('='))?;
    let power = text
        .chars()
        .last()
        .and_then(|unit| "KMGTP".find(unit))
        .map_or(0, |place| place as i32 + 1);
    Some(
        text.trim_end_matches(char::is_alphabetic)
            .parse::<f64>()
            .ok()?
            * 1024_f64.powi(power),
    )
}

/// In seconds, from `[DAYS-][HOURS:]MINUTES:SECONDS`.
pub fn duration(text: &str) -> Option<f64> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let seconds = clock.split(':').try_fold(0.0, |sum, part| {
        Some(60.0 * sum + part.parse::<f64>().ok()?)
    })?;
    Some(days.parse::<f64>().ok()? * DAY as f64 + seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first began before the period, the second crosses midnight, the third never ran, and the fourth still does.
    const JOBS: &str = "1|ada|lab|cpu|80000|82800|90000|cpu=2,mem=1000M|02:00:00|\n\
        1.batch||lab||82800|82800|90000|cpu=2,mem=1000M|02:00:00|cpu=02:00:00,mem=256000K\n\
        2|bob|physics|gpu|169080|169200|176400|cpu=4,gres/gpu:a100=1,gres/gpu=1,mem=1G|00:00.500|\n\
        3|bob|physics|gpu|100000|None|100500||00:00:00|\n\
        4|ada|users|cpu|252000|255600|Unknown|cpu=1,mem=1G|00:00:00|\n";

    fn usage(windows: &[Range<i64>]) -> Usage {
        let parents =
            [("lab", "physics"), ("physics", "root")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        let mut tally = Tally::new(DAY, 3 * DAY, parents.into_iter());
        windows
            .iter()
            .for_each(|window| tally.add(JOBS, window.clone()));
        tally.finish()
    }

    #[test]
    fn only_the_part_of_a_job_in_the_period_counts_however_that_is_split() {
        for usage in [
            usage(std::slice::from_ref(&(DAY..3 * DAY))),
            usage(&[DAY..90_000, 90_000..2 * DAY, 2 * DAY..3 * DAY]),
        ] {
            assert_eq!(
                (
                    usage.total.jobs,
                    usage.total.cpu_hours,
                    usage.total.gpu_hours
                ),
                (2, 11.0, 2.0)
            );
            assert_eq!(
                (usage.daily_cpu_hours, usage.daily_gpu_hours),
                (vec![6.0, 5.0], vec![1.0, 1.0])
            );
            assert_eq!(usage.waits, [0, 1, 0, 1, 0, 0]);
            let accounts = Vec::from_iter(
                usage
                    .accounts
                    .iter()
                    .map(|it| (&*it.name, it.depth, it.cpu_hours)),
            );
            assert_eq!(
                accounts,
                [("physics", 0, 10.0), ("lab", 1, 2.0), ("users", 0, 1.0)]
            );
            let lab = &usage.accounts[1];
            assert_eq!(
                (lab.cpu_efficiency, lab.memory_efficiency, lab.median_wait),
                (Some(0.5), Some(0.25), None)
            );
            assert_eq!(
                (usage.total.median_wait, usage.total.long_wait),
                (Some(120), Some(3600))
            );
        }
    }
}
