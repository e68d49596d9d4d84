//! The tests as Slurm jobs, in a folder that every node sees.

use std::collections::BTreeMap;
use std::os::unix::fs::chown;
use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::Program;
use tempfile::TempDir;

use super::args::Args;
use super::findings::{LinkStandard, hpl_shortfall};
use super::measured::{Group, Link, Node};
use super::queue::Queue;
use super::transport::{self, COUNTERS};
use crate::system::host::takeover::homes;
use crate::system::host::{machine, owners};

/// How the lines begin that say nothing of a failure.
const MEASUREMENTS: [&str; 4] = ["/sys/", "node ", "size ", "pair "];
/// Without PMIx, `srun` would start each rank alone.
const LAUNCH: &str = "$(srun --mpi=list 2>&1 | grep -q pmix && echo srun --mpi=pmix --kill-on-bad-exit || echo mpirun --oversubscribe)";
const LARGE_MESSAGE_MEGABYTES: f64 = 1.048576;
const ROUNDS: usize = 3;
const BLOCK: u32 = 192;

pub struct Bench<'a> {
    args: &'a Args,
    folder: TempDir,
    queue: Queue,
}

/// It goes when it is dropped.
pub fn users_folder(parent: &str, user: &str) -> Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix(".hpctests-")
        .tempdir_in(parent)?;
    let owner = owners::access(user, None, 0)?;
    chown(&folder, Some(owner.uid), Some(owner.gid))?;
    Ok(folder)
}

impl<'a> Bench<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        let folder = users_folder(&homes(), &args.user)?;
        let queue = Queue::of(&args.user);
        Ok(Self {
            args,
            folder,
            queue,
        })
    }

    pub fn user(&self) -> &str {
        &self.args.user
    }

    /// Returns what failed. What seems slow is measured again, since a neighbour may have been in its way.
    pub fn measure(&self, group: &mut Group) -> Vec<String> {
        let mut failures = Vec::new();
        let mut suspects = Vec::from_iter(0..group.nodes.len());
        for round in 0..ROUNDS {
            if group.nodes.len() > 1
                && (round == 0 || (failures.is_empty() && LinkStandard::is_missed_in(group)))
            {
                let failure = self.network(group).err();
                failures.extend(failure.map(|it| {
                    format!(
                        "The MPI job on the partition {} failed: {it:#}",
                        group.partition
                    )
                }));
            }
            failures.extend(self.hpl_on(group, &suspects));
            suspects.retain(|place| hpl_shortfall(group, *place).is_some());
        }
        failures
    }

    fn hpl_on(&self, group: &mut Group, places: &[usize]) -> Vec<String> {
        // Containers share their host's processors.
        let at_once = if machine::is_container() {
            1
        } else {
            group.nodes.len()
        };
        let (mut outcomes, mut failures, tested) = (Vec::new(), Vec::new(), &*group);
        for places in places.chunks(at_once) {
            thread::scope(|scope| {
                let jobs = Vec::from_iter(places.iter().map(|place| {
                    scope.spawn(|| self.hpl(&tested.partition, &tested.nodes[*place]))
                }));
                outcomes.extend(
                    jobs.into_iter()
                        .map(|job| job.join().expect("a job's thread does not panic")),
                );
            });
        }
        for (place, outcome) in places.iter().zip(outcomes) {
            match outcome {
                Ok(gflops) => {
                    let best = group.gflops.entry(*place).or_default();
                    *best = best.max(gflops);
                }
                Err(error) => failures.push(format!(
                    "HPL failed on {}: {error:#}",
                    group.nodes[*place].name
                )),
            }
        }
        failures
    }

    /// Runs a batch script on whole nodes, and returns what it printed.
    pub fn job(
        &self,
        name: &str,
        partition: &str,
        nodes: &[Node],
        options: &[String],
        script: &str,
    ) -> Result<String> {
        let output = self
            .folder
            .path()
            .join(format!("{name}-{}.out", nodes[0].name));
        let names = Vec::from_iter(nodes.iter().map(|it| &*it.name)).join(",");
        let sbatch = Program::new("runuser")
            .args([
                "--user",
                &self.args.user,
                "--",
                "sbatch",
                "--parsable",
                "--exclusive",
                "--mem=0",
                "--no-requeue",
            ])
            // Should somebody's job take a node first, this one is not left waiting.
            .args(["--time-min=5", "--deadline=now+90minutes", "--chdir"])
            .arg(self.folder.path())
            .args([
                format!("--job-name=hpctests-{name}"),
                format!("--partition={partition}"),
                format!("--nodelist={names}"),
            ])
            .arg("--output")
            .arg(&output)
            .args(options);
        let submitted = sbatch
            .input(format!(
                "#!/bin/bash -l\n{}\nset -e\n{script}\n",
                self.args.prelude
            ))
            .output()?;
        ensure!(
            submitted.status.success(),
            "{}",
            String::from_utf8_lossy(&submitted.stderr).trim()
        );
        let number = String::from_utf8_lossy(&submitted.stdout);
        let job = number.trim().split(';').next().unwrap_or_default();
        let end = self.queue.end_of(job)?;
        let printed = read(&output).with_context(|| {
            format!("job {job} ended as {end}, and wrote nothing to the shared homes")
        })?;
        if end != "COMPLETED" {
            let is_news = |line: &&str| !MEASUREMENTS.iter().any(|start| line.starts_with(start));
            let said = Vec::from_iter(printed.trim().lines().filter(is_news).take(8));
            bail!("{} (job {job} ended as {end})", said.join(" "));
        }
        Ok(printed)
    }

    fn network(&self, group: &mut Group) -> Result<()> {
        let script = format!(
            "program=./network-$SLURM_JOB_ID\nmpicc -O2 -o $program -x c - <<'END'\n{}END\n\
             scontrol show hostnames | sed 's/^/node /'\n{COUNTERS}\n{LAUNCH} $program\n{COUNTERS}",
            include_str!("network.c")
        );
        let printed = self.job(
            "network",
            &group.partition,
            &group.nodes,
            &["--ntasks-per-node=1".into()],
            &script,
        )?;
        // Ranks are in Slurm's order.
        let order = Vec::from_iter(printed.lines().filter_map(|it| it.strip_prefix("node ")));
        group
            .nodes
            .sort_by_key(|node| order.iter().position(|it| *it == node.name));
        let earlier = BTreeMap::from_iter(group.links.drain(..).map(|it| (it.ends, it)));
        group.by_size.clear();
        group.transport = transport::of(&printed);
        for line in printed.lines() {
            let numbers = Vec::from_iter(line.split(' ').filter_map(|it| it.parse::<f64>().ok()));
            match (line.split(' ').next(), &numbers[..]) {
                (Some("size"), &[bytes, seconds]) => group.by_size.push((bytes, seconds)),
                (Some("pair"), &[one, other, small, large]) => group.links.push(Link {
                    ends: (one as usize, other as usize),
                    microseconds: small * 1e6,
                    megabytes_per_second: LARGE_MESSAGE_MEGABYTES / large,
                }),
                _ => {}
            }
        }
        for link in &mut group.links {
            if let Some(earlier) = earlier.get(&link.ends) {
                link.microseconds = link.microseconds.min(earlier.microseconds);
                link.megabytes_per_second =
                    link.megabytes_per_second.max(earlier.megabytes_per_second);
            }
        }
        let count = group.nodes.len();
        ensure!(
            group.links.len() == count * (count - 1) / 2,
            "its ranks did not find each other"
        );
        Ok(())
    }

    fn hpl(&self, partition: &str, node: &Node) -> Result<f64> {
        let size = self
            .args
            .hpl_size
            .unwrap_or((2000.0 * f64::from(node.cores).cbrt()) as u32);
        let script = format!(
            "mkdir hpl-$SLURM_JOB_ID\ncd hpl-$SLURM_JOB_ID\ntee HPL.dat >hpccinf.txt <<'END'\n{}END\n\
             OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 {LAUNCH} {}\n[ ! -e hpccoutf.txt ] || cat hpccoutf.txt",
            hpl_input(size, node.cores),
            self.args.hpl_program
        );
        let options = [
            format!("--ntasks={}", node.cores),
            "--threads-per-core=1".into(),
        ];
        let printed = self.job(
            "hpl",
            partition,
            std::slice::from_ref(node),
            &options,
            &script,
        )?;
        let mut from_the_result = printed.lines().skip_while(|line| !line.starts_with("WR"));
        let gflops = from_the_result
            .next()
            .and_then(|line| line.split_whitespace().last()?.parse().ok());
        let gflops = gflops.context("it printed no result")?;
        ensure!(
            from_the_result.any(|line| line.ends_with("PASSED")),
            "its answer is wrong, so the node miscalculates"
        );
        Ok(gflops)
    }
}

fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Only the first word of each line counts. `hpcc` reads five lines more than `xhpl`.
fn hpl_input(size: u32, ranks: u32) -> String {
    let rows = (1..=ranks.isqrt())
        .rfind(|it| ranks.is_multiple_of(*it))
        .unwrap_or(1);
    let columns = ranks / rows;
    let lines = format!(
        "HPL Muster HPL.out 6 1 {size} 1 {BLOCK} 0 1 {rows} {columns} 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 0 0 0"
    );
    lines.replace(' ', "\n") + "\n"
}
