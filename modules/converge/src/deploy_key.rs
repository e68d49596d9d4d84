//! Whether ssh can use the deploy key, and whether the nodes admit it. Either fault would otherwise
//! look like nodes that never finish booting.

use std::fs;

use muster_inventory::fault::Faults;
use muster_protocol::Program;
use ssh_key::authorized_keys::Entry;
use ssh_key::{PrivateKey, PublicKey};

const VARIABLE: &str = "cluster_ssh_private_key_file";

pub fn check(path: &str, admin_keys: &[String]) -> Faults {
    let key = match public_half(path) {
        Ok(Some(key)) => key,
        Ok(None) => return Faults::default(),
        Err(problem) => return Faults::one(VARIABLE, problem),
    };
    let mut admitted = admin_keys
        .iter()
        .filter_map(|line| line.parse::<Entry>().ok());
    if admitted.any(|it| it.public_key().key_data() == key.key_data()) {
        return Faults::default();
    }
    let public = key.to_openssh().unwrap_or_default();
    let problem =
        format!("this key could not log in; add its public half to cluster_ssh_keys: {public}");
    Faults::one(VARIABLE, problem)
}

/// `None` for a key in an older format, whose public half is behind its passphrase.
fn public_half(path: &str) -> Result<Option<PublicKey>, String> {
    let bytes = fs::read(path)
        .map_err(|error| format!("cannot read {path} ({error}); name the deploy key's file"))?;
    let loaded = Program::new("ssh-keygen")
        .args(["-y", "-P", "", "-f", path])
        .output();
    let loaded = loaded.map_err(|error| format!("{error:#}; install OpenSSH's client"))?;
    if loaded.status.success() {
        return Ok(parse(&loaded.stdout));
    }

    // ssh also takes the file as the name of a key that an agent holds.
    let named = (PrivateKey::from_openssh(&bytes).ok())
        .map(|key| key.public_key().clone())
        .or_else(|| parse(&bytes))
        .or_else(|| parse(&fs::read(format!("{path}.pub")).ok()?));
    let said = String::from_utf8_lossy(&loaded.stderr);
    let has_passphrase = said.contains("passphrase");
    let needs_agent = has_passphrase || parse(&bytes).is_some();
    if named.as_ref().is_some_and(agent_holds) || (needs_agent && has_another_source()) {
        return Ok(named);
    }
    Err(format!(
        "ssh cannot load {path}: {}",
        advice(path, &bytes, &said)
    ))
}

fn parse(bytes: &[u8]) -> Option<PublicKey> {
    PublicKey::from_openssh(str::from_utf8(bytes).ok()?.trim()).ok()
}

fn agent_holds(key: &PublicKey) -> bool {
    let held = Program::new("ssh-add").arg("-L").run().unwrap_or_default();
    let mut held = held.lines().filter_map(|line| parse(line.as_bytes()));
    held.any(|it| it.key_data() == key.key_data())
}

/// An agent that the user's ssh configuration names, or a program that gives the passphrase.
fn has_another_source() -> bool {
    let settings = Program::new("ssh").args(["-G", "muster.invalid"]).run();
    let is_agent = |line: &str| line.starts_with("identityagent ");
    std::env::var_os("SSH_ASKPASS").is_some_and(|it| !it.is_empty())
        || settings.is_ok_and(|it| it.lines().any(is_agent))
}

fn advice(path: &str, bytes: &[u8], said: &str) -> String {
    let file = shlex::try_quote(path).unwrap_or_default();
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let is_private = text.contains("PRIVATE KEY-----");
    if text.contains("PuTTY-User-Key-File") {
        format!(
            "it is in PuTTY's format; convert it with `puttygen {file} -O private-openssh -o NEW_FILE`, \
             or with PuTTYgen's Conversions menu, and name the new file"
        )
    } else if parse(bytes).is_some() || text.contains("PUBLIC KEY") {
        "it is a public key, and no agent holds its private half; name the private key's file"
            .into()
    } else if !is_private {
        "it holds no private key; name the deploy key's file".into()
    } else if bytes.contains(&0) {
        format!(
            "it was saved as UTF-16; run `(umask 077; iconv -f UTF-16 -t UTF-8 {file} | tr -d '\\r' >{file}.new) \
             && mv {file}.new {file}`"
        )
    } else if said.contains("bad permissions") {
        format!("others can read it; run `chmod 600 {file}`")
    } else if said.contains("passphrase") {
        format!(
            "it has a passphrase, and no agent holds it; start one with `eval $(ssh-agent)`, and run `ssh-add {file}`"
        )
    } else if text.contains(['\r', '\u{feff}']) {
        format!("it has Windows line ends or a byte order mark; run `dos2unix {file}`")
    } else if text.ends_with("-----") {
        format!("its last line has no line end; run `echo >>{file}`")
    } else {
        let said = said.trim().rsplit(": ").next().unwrap_or_default();
        format!("it is damaged ({said}); copy it again, whole and without indentation")
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    struct Pair {
        _folder: tempfile::TempDir,
        path: String,
        text: String,
        public: String,
    }

    impl Pair {
        fn new(options: &[&str]) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let path = format!("{}/my key", folder.path().display());
            let keygen = Program::new("ssh-keygen").args(["-q", "-f", &path, "-N", ""]);
            keygen.args(options).run().unwrap();
            let public = fs::read_to_string(format!("{path}.pub")).unwrap();
            fs::remove_file(format!("{path}.pub")).unwrap();
            Self {
                text: fs::read_to_string(&path).unwrap(),
                public: public.trim().into(),
                _folder: folder,
                path,
            }
        }

        fn fault(&self) -> String {
            check(&self.path, std::slice::from_ref(&self.public)).in_short()
        }
    }

    #[test]
    fn the_advice_mends_the_key() {
        let pair = Pair::new(&["-t", "ed25519"]);
        let windows = format!("\u{feff}{}", pair.text.replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        for (bytes, mode, reason) in [
            (pair.text.trim_end().as_bytes(), 0o600, "no line end"),
            (&utf16, 0o600, "UTF-16"),
            (pair.text.as_bytes(), 0o644, "others can read it"),
        ] {
            fs::write(&pair.path, bytes).unwrap();
            fs::set_permissions(&pair.path, fs::Permissions::from_mode(mode)).unwrap();
            let fault = pair.fault();
            assert!(fault.contains(reason), "{fault}");
            let command = fault.split('`').nth(1).unwrap();
            Program::new("sh").args(["-c", command]).run().unwrap();
            assert_eq!(pair.fault(), "");
        }
    }

    #[test]
    fn a_file_that_ssh_cannot_load_is_refused_with_the_reason() {
        let pair = Pair::new(&["-t", "ed25519"]);
        for (text, reason) in [
            (
                "PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\n",
                "puttygen",
            ),
            ("", "holds no private key"),
            (&pair.text[..200], "damaged"),
        ] {
            fs::write(&pair.path, text).unwrap();
            assert!(pair.fault().contains(reason), "{}", pair.fault());
        }
    }

    #[test]
    fn a_key_in_an_older_format_must_be_admitted_too() {
        let pair = Pair::new(&["-t", "ecdsa", "-m", "PEM"]);
        assert_eq!(pair.fault(), "");
        assert!(
            check(&pair.path, &[])
                .in_short()
                .contains("could not log in")
        );
    }
}
