//! A user's key for ssh between the nodes, and the keys that may log in.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::{Change, Verb};
use muster_protocol::{Program, Task};
use muster_requests::basic_users::KeyType;
use muster_requests::basic_users::authorized_keys::{self, Key};
use muster_requests::basic_users::roster::User;
use ssh_key::rand_core::OsRng;
use ssh_key::{Algorithm, LineEnding, PrivateKey};

use super::folder::{Folder, Owner};

/// Whatever happens to a user's keys is this one change.
pub fn change(user: &User) -> Change {
    Verb::Update.of(format_args!("the ssh keys of {}", user.name))
}

pub fn converge(user: &User, owner: Owner, home: &Folder, task: &mut Task) -> Result<()> {
    // A cluster key that cannot be had must not keep a replaced key valid.
    let own = user.key_file.as_ref();
    let own = own.map(|file| cluster_key(user, owner, home, file, task));
    let own = own.transpose().map(Option::flatten);
    let mut wanted = user.keys.clone();
    if let Ok(Some(own)) = &own
        && !wanted.iter().any(|key| key.is_same_key(own))
    {
        wanted.push(own.clone());
    }
    owner.does(|| authorize(user, &wanted, home, task))?;
    own.map(drop)
}

fn authorize(user: &User, wanted: &[Key], home: &Folder, task: &mut Task) -> Result<()> {
    let (ssh, name) = (Path::new(".ssh"), OsStr::new("authorized_keys"));
    let folder = home.find(ssh)?;
    let before = folder.as_ref().map(|folder| folder.read(name));
    let before = before.transpose()?.flatten().unwrap_or_default();
    let merged = authorized_keys::merge(&before, wanted)?;
    if merged.bytes != before {
        if !task.check_mode {
            home.make(ssh)?.write(name, &merged.bytes, 0o600)?;
        }
        let path = home.path.join(ssh).join(name);
        task.record(change(user));
        task.diff(
            &path.to_string_lossy(),
            &merged.ours_before,
            &merged.ours_after,
        );
    }
    // sshd ignores a file that others can write to.
    if let Some(folder) = folder.filter(|_| !wanted.is_empty()) {
        for name in [OsStr::new("."), name] {
            if folder.restrict(name, task.check_mode)? {
                task.record(change(user));
            }
        }
    }
    Ok(())
}

/// The public half of the user's key, which is made when it is missing; `None` if it only would be.
fn cluster_key(
    user: &User,
    owner: Owner,
    home: &Folder,
    file: &Path,
    task: &mut Task,
) -> Result<Option<Key>> {
    let parent = file.parent().unwrap_or(Path::new(""));
    let name = file.file_name().unwrap_or_default();
    let with_suffix = |suffix: &str| [name, suffix.as_ref()].join(OsStr::new(""));
    let public_name = with_suffix(".pub");
    let (private, public) = owner.does(|| {
        let Some(folder) = home.find(parent)? else {
            return Ok((None, None));
        };
        let read = |name| Ok::<_, anyhow::Error>(folder.read(name)?.filter(|it| !it.is_empty()));
        Ok((read(name)?, read(&public_name)?))
    })?;
    let write_public = |folder: &Folder, key: &Key| {
        folder.write(&public_name, format!("{}\n", key.line()).as_bytes(), 0o644)
    };

    if let Some(private) = private {
        // The `.pub` file serves for a key in an older format, which is not read here.
        let derived = PrivateKey::from_openssh(private).ok();
        let derived = derived.and_then(|key| public_half(&key).ok());
        let beside = public.as_deref().map(String::from_utf8_lossy);
        let beside = beside.and_then(|text| Key::parse(&text).filter(Key::is_writable));
        let key = match (derived, beside) {
            (Some(derived), Some(beside)) if beside.is_same_key(&derived) => Some(beside),
            (derived, beside) => derived.or(beside),
        };
        let key = key.with_context(|| format!("{:?} is not an ssh key", home.path.join(file)))?;
        if public.is_none() {
            if !task.check_mode {
                owner.does(|| write_public(&home.make(parent)?, &key))?;
            }
            task.record(change(user));
        }
        return Ok(Some(key));
    }

    let header = home.path.join(file).to_string_lossy().into_owned();
    if task.check_mode {
        task.record(change(user));
        task.diff(&header, "", "(a new key)\n");
        return Ok(None);
    }
    let mut private = generate(user)?;
    let key = public_half(&private)?;
    if let Some(passphrase) = &user.settings.ssh_key_passphrase {
        private = private.encrypt(&mut OsRng, passphrase.expose())?;
    }
    let text = private.to_openssh(LineEnding::LF)?;
    owner.does(|| {
        let folder = home.make(parent)?;
        if public.is_some() {
            folder.rename(&public_name, &with_suffix(".pub.old"))?;
        }
        folder.write(name, text.as_bytes(), 0o600)?;
        write_public(&folder, &key)
    })?;
    task.record(change(user));
    task.diff(&header, "", "(a new key)\n");
    Ok(Some(key))
}

fn public_half(private: &PrivateKey) -> Result<Key> {
    let key = Key::parse(&private.public_key().to_openssh()?);
    key.filter(Key::is_writable).context("the key is unusable")
}

fn generate(user: &User) -> Result<PrivateKey> {
    let settings = &user.settings;
    let mut key = match settings.ssh_key_type.unwrap_or(KeyType::Ed25519) {
        KeyType::Ed25519 => PrivateKey::random(&mut OsRng, Algorithm::Ed25519)?,
        other => {
            let scratch = tempfile::tempdir_in("/run")?;
            let path = scratch.path().join("key");
            let bits = settings.ssh_key_bits.filter(|bits| *bits != 0);
            Program::new("ssh-keygen")
                .args(["-q", "-N", "", "-t", other.name(), "-f"])
                .arg(&path)
                .args(bits.map(|bits| format!("-b{bits}")))
                .run()?;
            PrivateKey::read_openssh_file(&path)?
        }
    };
    key.set_comment(settings.ssh_key_comment.as_ref().unwrap_or(&user.name));
    Ok(key)
}
