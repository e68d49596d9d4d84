//! A backup: a gzipped tar file in age's format, under a passphrase. It is never on the deploy host's disk in clear.

pub mod scheduled;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Stdio};

use age::secrecy::SecretString;
use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_converge::shell::Shell;
use muster_planner::observed::Server;
use muster_protocol::Secret;
use muster_requests::node_backup::{PACK, SHORTEST_PASSPHRASE, UNPACK};
use serde::{Deserialize, Serialize};

use crate::dialogue;

const FORMAT: u64 = 1;
/// 256 MiB. Left to itself, age would choose by this machine's speed, which a slower one may refuse.
const WORK_FACTOR: u8 = 18;

/// The first file of the archive.
#[derive(Deserialize, Serialize)]
pub struct Header {
    format: u64,
    pub cluster_name: String,
    pub time: String,
}

impl Header {
    pub fn now(cluster_name: &str) -> Self {
        Self {
            format: FORMAT,
            cluster_name: cluster_name.to_owned(),
            time: chrono::Utc::now().format("%Y%m%d-%H%M%S").to_string(),
        }
    }
}

/// The variable's, or else one that is typed.
pub fn passphrase(given: Option<Secret>, is_new: bool) -> Result<SecretString> {
    let ask = |prompt| {
        let typed = dialogue::ask_privately(prompt)?;
        typed.map_err(|why| anyhow!("There is nobody to type the backup's passphrase ({why}); set backup_passphrase, best in a vault."))
    };
    let text = match given {
        Some(given) => given.expose().to_owned(),
        None => {
            let typed = ask("The backup's passphrase: ")?;
            ensure!(
                !is_new || typed == ask("The same again: ")?,
                "The passphrases differ; nothing was written."
            );
            typed
        }
    };
    // A YAML block, or a file, ends in a line break that nobody would type.
    let text = text.trim_end_matches(['\r', '\n']);
    ensure!(
        !is_new || text.chars().count() >= SHORTEST_PASSPHRASE,
        "backup_passphrase: it guards all of the cluster's secrets; use at least {SHORTEST_PASSPHRASE} characters"
    );
    Ok(text.into())
}

fn finish(child: Child, host: &str) -> Result<String> {
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{host}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The file appears only once it is whole, and has been read back.
pub fn write(
    shell: &Shell,
    control: &Server,
    state_dir: &str,
    header: &Header,
    path: &Path,
    passphrase: SecretString,
) -> Result<()> {
    let folder = path.parent().context("it is not a file")?;
    std::fs::create_dir_all(folder)?;
    let staged = tempfile::Builder::new().prefix(".").tempfile_in(folder)?;
    let mut recipient = age::scrypt::Recipient::new(passphrase.clone());
    recipient.set_work_factor(WORK_FACTOR);
    let encryptor = age::Encryptor::with_recipients(std::iter::once(&recipient as _))?;
    let mut encrypted = encryptor.wrap_output(staged.as_file())?;
    let script = [
        "sh",
        "-c",
        PACK,
        "sh",
        state_dir,
        &serde_json::to_string(header)?,
        "--gzip",
    ];
    let (mut ssh, _known_hosts) = shell.command(control, &script)?;
    let mut child = ssh
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let copied = io::copy(
        &mut child.stdout.take().context("ssh has no output")?,
        &mut encrypted,
    );
    copied.context("cannot write the backup")?;
    finish(child, &control.host)?;
    encrypted.finish()?.sync_all()?;
    verify(staged.path(), passphrase)?;
    Ok(staged.persist_noclobber(path).map(drop)?)
}

fn decrypted(path: &Path, passphrase: SecretString) -> Result<impl Read + use<>> {
    let file =
        File::open(path).with_context(|| format!("backup_file: cannot read {}", path.display()))?;
    let decryptor = age::Decryptor::new(file).map_err(|_| {
        anyhow!(
            "backup_file: {} is not a backup of Muster's; give the .age file that backup.yml wrote",
            path.display()
        )
    })?;
    let mut identity = age::scrypt::Identity::new(passphrase);
    identity.set_max_work_factor(WORK_FACTOR + 4);
    let reader = decryptor.decrypt(std::iter::once(&identity as _));
    reader.map_err(|_| {
        anyhow!(
            "backup_passphrase: it does not open {}; nothing was changed",
            path.display()
        )
    })
}

/// Reads the whole file, so that a damaged one is refused before anything is replaced.
pub fn verify(path: &Path, passphrase: SecretString) -> Result<Header> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(decrypted(path, passphrase)?));
    let mut read = || -> Result<serde_json::Value> {
        let mut entries = archive.entries()?;
        let header = serde_json::from_reader(entries.next().context("it is empty")??)?;
        entries.try_for_each(|entry| entry.map(drop))?;
        Ok(header)
    };
    let header = read().and_then(|header| {
        Ok(io::copy(&mut archive.into_inner().into_inner(), &mut io::sink()).map(|_| header)?)
    });
    let header = header.context("backup_file: it is damaged or cut short; nothing was changed")?;
    if header["format"] != FORMAT {
        bail!("backup_file: a newer Muster wrote it; upgrade this one");
    }
    Ok(serde_json::from_value(header)?)
}

/// Returns where the state that was there has been set aside, if there was any.
pub fn restore(
    shell: &Shell,
    control: &Server,
    state_dir: &str,
    path: &Path,
    passphrase: SecretString,
) -> Result<Option<String>> {
    let aside = format!("replaced-{}", Header::now("").time);
    let (mut ssh, _known_hosts) = shell.command(
        control,
        &["sh", "-c", UNPACK, "sh", state_dir, &aside, "--gzip"],
    )?;
    let mut clear = decrypted(path, passphrase)?;
    let mut child = ssh
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let copied = io::copy(
        &mut clear,
        &mut child.stdin.take().context("ssh takes no input")?,
    );
    let printed = finish(child, &control.host)?;
    copied?;
    Ok(Some(printed).filter(|it| !it.is_empty()))
}
