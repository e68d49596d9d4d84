//! A repository's keys, of which only the pinned ones are kept.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_protocol::Program;
use muster_requests::node_facts::Kin;
use muster_requests::repositories::Key;

use crate::system::host::family;
use crate::system::host::proxy::with_proxy;

/// The armoured text of exactly these keys.
pub fn fetch(keys: &[Key]) -> Result<String> {
    // gpg's own files go there too, so no keyring of the node's is touched.
    let folder = tempfile::tempdir()?;
    let gpg = || {
        let options = ["--batch", "--no-autostart", "--with-colons", "--homedir"];
        Program::new("gpg").args(options).arg(folder.path())
    };
    for (index, key) in keys.iter().enumerate() {
        let (url, file) = (&key.url, folder.path().join(format!("download-{index}")));
        download(url, &file).with_context(|| format!("cannot download the key {url}"))?;
        let listing = gpg().arg("--show-keys").arg(&file).run();
        let found = primaries(&listing.with_context(|| format!("{url} holds no key"))?);
        ensure!(
            found.contains(&key.digits()),
            "{url} holds the key {}, and not {}, so it is not trusted",
            found.join(" and "),
            key.digits()
        );
        gpg().arg("--import").arg(&file).run()?;
    }
    let pinned = Vec::from_iter(keys.iter().map(Key::digits));
    let text = gpg().args(["--armor", "--export"]).args(&pinned).run()?;
    // gpg also takes a fingerprint for that of a subkey, and then exports the key that has it.
    let exported = primaries(&gpg().arg("--show-keys").input(text.clone()).run()?);
    ensure!(
        exported.iter().all(|it| pinned.contains(it)),
        "the key {} is part of another key, so it is not trusted",
        pinned.join(" or ")
    );
    Ok(text)
}

/// With the proxy and the certificate authorities that packages come with. This binary has no TLS.
fn download(url: &str, file: &Path) -> Result<()> {
    let program = match family::kin() {
        // apt's own account cannot write to root's folder.
        Kin::Debian => Program::new("/usr/lib/apt/apt-helper").args([
            "--option=APT::Sandbox::User=root",
            "download-file",
            url,
        ]),
        // rpm depends on it.
        Kin::Enterprise => with_proxy(Program::new("curl"))
            .args(["--fail", "--silent", "--show-error", "--location"])
            .args(["--max-time", "120", "--retry", "2", url, "--output"]),
    };
    program.arg(file).run().map(drop)
}

/// The fingerprints in gpg's listing, without those of subkeys.
fn primaries(listing: &str) -> Vec<String> {
    let of_key = |key: &str| {
        let line = key.lines().find(|line| line.starts_with("fpr:"))?;
        line.split(':').nth(9).map(String::from)
    };
    let listing = format!("\n{listing}");
    let keys = listing.split("\npub:").skip(1);
    keys.filter_map(of_key).collect()
}
