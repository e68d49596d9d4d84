//! A root file system of Debian, which mmdebstrap builds from this machine's own mirror.

use std::path::Path;

use anyhow::{Result, bail};
use muster_protocol::Program;

use crate::local::host::process::{in_namespaces, tail};

pub fn bootstrap(suite: &str, packages: &[&str], root: &Path) -> Result<()> {
    let left_out = ["doc", "man", "locale"]
        .map(|folder| format!("--dpkgopt=path-exclude=/usr/share/{folder}/*"));
    let output = in_namespaces()
        .args([
            "mmdebstrap",
            "--mode=root",
            "--variant=minbase",
            "--dpkgopt=force-unsafe-io",
        ])
        .args(left_out)
        .args(
            apt("apt-config", &["dump"])
                .filter(|line| is_about_the_mirror(line))
                .map(|line| format!("--aptopt={line}")),
        )
        .arg(format!("--include={}", packages.join(",")))
        .arg(suite)
        .arg(root)
        .args(
            apt(
                "apt-get",
                &["indextargets", "--format", "$(REPO_URI)", "Label: Debian"],
            )
            .next(),
        )
        .output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        bail!("mmdebstrap failed; its last words:\n{}", tail(&log));
    }
    Ok(())
}

/// Nothing on a machine without apt, where mmdebstrap's own mirror serves.
fn apt(program: &str, arguments: &[&str]) -> impl Iterator<Item = String> + use<> {
    let output = Program::new(program)
        .args(arguments)
        .run()
        .unwrap_or_default();
    output
        .lines()
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .into_iter()
}

fn is_about_the_mirror(setting: &str) -> bool {
    let prefixes = [
        "Acquire::Check-",
        "Acquire::http::",
        "Acquire::https::",
        "Acquire::Retries",
    ];
    prefixes.iter().any(|prefix| setting.starts_with(prefix))
}
