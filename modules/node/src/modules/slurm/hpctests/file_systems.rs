//! How fast one node reads and writes each shared file system, by fio.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::jobs::{Bench, users_folder};
use super::measured::Group;

const FILE_MIB: u64 = 256;
const SMALL_FILES: u32 = 500;

/// Each with its heading, the part of fio's result that it is read from, its unit in fio's, and fio's options.
#[rustfmt::skip]
pub const TESTS: [(&str, &str, f64, &str); 5] = [
    ("Writing, MB/s", "/write/bw_bytes", 1e6, "--rw=write --bs=1M --end_fsync=1"),
    ("Reading, MB/s", "/read/bw_bytes", 1e6, "--rw=read --bs=1M"),
    ("4 KiB writes a second", "/write/iops", 1.0, "--rw=randwrite --bs=4k"),
    ("4 KiB reads a second", "/read/iops", 1.0, "--rw=randread --bs=4k"),
    ("New files a second", "/read/iops", 1.0, "--ioengine=filecreate --filesize=4k --openfiles=1 --fallocate=none"),
];

pub struct FileSystem {
    pub path: String,
    pub node: String,
    /// In the order of [`TESTS`], or why it was left out.
    pub figures: Result<Vec<f64>, String>,
}

/// It fails only if the job does.
pub fn measure(bench: &Bench, group: &Group, path: &str) -> Result<FileSystem> {
    let node = &group.nodes[..1];
    let room =
        rustix::fs::statvfs(path).map_or(u64::MAX, |it| it.f_bavail.saturating_mul(it.f_frsize));
    let figures = match users_folder(path, bench.user()) {
        _ if room < (2 * FILE_MIB) << 20 => Err("it is nearly full".into()),
        Err(_) => Err("control's root may not write there".into()),
        Ok(folder) => {
            let folder = folder.path().display();
            let (on_one_file, on_many) = (
                format!(
                    "--filename=large --size={FILE_MIB}M --direct=1 --ioengine=libaio --iodepth=8"
                ),
                format!("--nrfiles={SMALL_FILES}"),
            );
            let jobs = TESTS.iter().enumerate().map(|(number, (.., options))| {
                let files = if options.contains("filecreate") {
                    &on_many
                } else {
                    &on_one_file
                };
                format!(" --name=test{number} {files} {options}")
            });
            let script = format!(
                "cd {folder}\nfio --output-format=json --stonewall --runtime=3{}",
                String::from_iter(jobs)
            );
            Ok(figures_in(&bench.job(
                "fio",
                &group.partition,
                node,
                &[],
                &script,
            )?)?)
        }
    };
    Ok(FileSystem {
        path: path.into(),
        node: node[0].name.clone(),
        figures,
    })
}

fn figures_in(printed: &str) -> Result<Vec<f64>> {
    let start = printed.find("{\n").context("fio printed no result")?;
    let report = serde_json::Deserializer::from_str(&printed[start..])
        .into_iter::<Value>()
        .next();
    let report = report.context("fio printed no result")??;
    let figure = |(number, (name, pointer, unit, _)): (usize, &(&str, &str, f64, &str))| {
        let figure = report["jobs"][number]
            .pointer(pointer)
            .and_then(Value::as_f64)
            .unwrap_or_default();
        ensure!(figure > 0.0, "fio has no figure for \"{name}\"");
        Ok(figure / unit)
    };
    TESTS.iter().enumerate().map(figure).collect()
}
