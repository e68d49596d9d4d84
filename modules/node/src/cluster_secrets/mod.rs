//! The `cluster_secrets` module.

mod guests;
mod keys;
mod munge;
mod name;
mod store;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::{Module, Secret, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ssh_key::{LineEnding, PrivateKey};

use crate::faults::Faults;
use crate::system::{devices, mounts};
use name::Name;
use store::{Store, Stored};

/// The entry of `host_keys` that stands for every login node.
const LOGIN: &str = "login";

pub struct ClusterSecrets;

/// Read the cluster's secrets from the state volume, and generate those that it lacks.
///
/// It runs on control, and fails unless the state volume is mounted: a missing volume never looks like
/// a first run. A value that is given overrides the stored one, and is not stored.
///
/// The result holds the secrets, so give the task `no_log`. No message holds one.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Where the state volume is mounted.
    state_dir: PathBuf,
    /// The state volume's id.
    state_volume_id: String,
    /// The hosts that need a host key.
    hosts: Vec<Host>,
    /// The munge key, in base64.
    munge_key: Option<Secret>,
    /// The password of Slurm's account in the database.
    database_password: Option<Secret>,
    /// Private host keys in OpenSSH's format, by host; `login` stands for every login node.
    #[serde(default)]
    host_keys: BTreeMap<String, Secret>,
    /// How many guest accounts there are.
    #[serde(default)]
    #[schemars(range(max = 999))]
    guest_count: u32,
    /// One passphrase for all guests.
    guest_passphrase: Option<Secret>,
    /// A secret to generate anew: `munge_key`, `database_password`, `proxy_password`, `logs_password`,
    /// `host_authority`, `host_key:HOST` or a guest's name.
    rotate: Option<String>,
    /// A secret to return as `shown`, named in the same way.
    show: Option<String>,
    /// Change the munge key although jobs run.
    #[serde(default)]
    end_jobs: bool,
    /// Return the munge key that the controller runs with, for a node that joins it between runs.
    #[serde(default)]
    joining: bool,
    /// Whether the run misses some nodes. A new munge key is then refused.
    #[serde(default)]
    leaves_nodes_out: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Host {
    /// Its name in the inventory.
    host: String,
    /// Login nodes share one key.
    #[serde(default)]
    login: bool,
    /// The names and addresses that its certificate is for.
    #[schemars(length(min = 1))]
    principals: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Secrets {
    /// In base64.
    munge_key: Secret,
    /// For Slurm's account in the database.
    database_password: Secret,
    /// The public key that signs the host certificates.
    host_authority: String,
    /// Each host's private key.
    private_keys: BTreeMap<String, Secret>,
    /// Each host's public key.
    public_keys: BTreeMap<String, String>,
    /// Each host's certificate.
    certificates: BTreeMap<String, String>,
    /// With which Zenith's proxy signs in to the portal.
    proxy_password: Secret,
    /// With which the nodes send their logs to control.
    logs_password: Secret,
    /// Each with its `name`, `uid`, `password` hash and `admission`.
    guests: Vec<guests::Account>,
    /// The guests' names and passphrases, as CSV.
    handout: Secret,
    /// The secret that `show` names.
    shown: Option<Secret>,
}

impl Module for ClusterSecrets {
    const NAME: &str = "cluster_secrets";
    const EXAMPLES: &str = r#"
- name: Read the secrets
  muster.hpc.cluster_secrets:
    state_dir: "{{ muster_cluster.state_dir }}"
    state_volume_id: "{{ muster_cluster.state_volume_id }}"
    hosts: "{{ muster_cluster.host_keys }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  no_log: true
  register: secrets_store
"#;
    type Args = Args;
    type Output = Secrets;

    fn run(args: Args, task: &mut Task) -> Result<Secrets> {
        check_overrides(&args)?;
        let device = devices::of_volume(&args.state_volume_id)?;
        ensure!(
            mounts::holds_device(&args.state_dir, &device),
            "the state volume is not mounted at {}, so the secrets cannot be read; \
             run site.yml with control, and without --check",
            args.state_dir.display()
        );
        let (store, before) = Store::open(&args.state_dir)?;
        let mut after = before.clone();
        guests::admit(&args, &mut after);
        if let Some(name) = &args.rotate {
            Name::parse(name, &args)
                .and_then(|it| it.forget(&args, &mut after))
                .context("secrets_rotate")?;
        }
        let mut secrets = complete(&args, &mut after)
            .with_context(|| format!("{} is damaged", store.path().display()))?;
        if let Some(name) = &args.show {
            secrets.shown = Name::parse(name, &args)
                .context("secrets_show")?
                .value(&args, &secrets, &after);
        }
        match munge::other_key_in_use(&secrets.munge_key) {
            Some(in_use) if args.joining => secrets.munge_key = in_use,
            Some(_) if args.show.is_some() => {}
            Some(_) if args.leaves_nodes_out => bail!(
                "the munge key is new, and a node without it is cut off from Slurm; run site.yml without --limit"
            ),
            Some(_) if !args.end_jobs => munge::check_no_job_runs()?,
            _ => {}
        }
        if after != before {
            task.change();
            if !task.check_mode {
                store.save(&after)?;
            }
        }
        Ok(secrets)
    }
}

fn check_overrides(args: &Args) -> Result<()> {
    let mut faults = Faults::default();
    if let Some(Err(problem)) = args.munge_key.as_ref().map(keys::check_munge_key) {
        faults.add("secrets_munge_key", problem);
    }
    if let Some(Err(problem)) = args.database_password.as_ref().map(keys::check_password) {
        faults.add("secrets_database_password", problem);
    }
    if let Some(Err(problem)) = args.guest_passphrase.as_ref().map(guests::check_passphrase) {
        faults.add("basic_users_guest_passphrase", problem);
    }
    for (name, key) in &args.host_keys {
        let at = format!("secrets_host_keys.{name}");
        if name != LOGIN && args.hosts.iter().all(|it| it.host != *name) {
            faults.add(
                at,
                "there is no such host; use a provisioned host's name, or `login`",
            );
        } else if let Err(problem) = keys::parse_ssh_key(key) {
            faults.add(at, problem);
        }
    }
    faults.into_result(ClusterSecrets::NAME)
}

/// Adds what `stored` lacks, and returns the secrets in force.
fn complete(args: &Args, stored: &mut Stored) -> Result<Secrets> {
    let in_force = |given: &Option<Secret>, own: &Secret| {
        Secret::from(given.as_ref().unwrap_or(own).expose().trim().to_owned())
    };
    let (guests, handout) = guests::complete(args, stored)?;
    let proxy_password = stored.password("proxy").clone();
    let logs_password = stored.password("logs").clone();
    let database_password = in_force(&args.database_password, stored.password("database"));
    let munge_key = stored.munge_key.get_or_insert_with(keys::new_munge_key);
    let authority = stored.host_authority.get_or_insert_with(keys::new_ssh_key);
    let authority = keys::parse_ssh_key(authority)?;
    let mut secrets = Secrets {
        munge_key: in_force(&args.munge_key, munge_key),
        database_password,
        host_authority: keys::public_half(&authority)?,
        private_keys: BTreeMap::new(),
        public_keys: BTreeMap::new(),
        certificates: BTreeMap::new(),
        proxy_password,
        logs_password,
        guests,
        handout,
        shown: None,
    };
    for host in &args.hosts {
        let (name, key) = (&host.host, host_key(args, host, stored)?);
        let certificate = keys::certificate(&authority, &key, name, &host.principals)?;
        secrets.certificates.insert(name.clone(), certificate);
        secrets
            .public_keys
            .insert(name.clone(), keys::public_half(&key)?);
        let text = key.to_openssh(LineEnding::LF)?.to_string();
        secrets.private_keys.insert(name.clone(), text.into());
    }
    Ok(secrets)
}

fn host_key(args: &Args, host: &Host, stored: &mut Stored) -> Result<PrivateKey> {
    let own = match host.login {
        true => stored.login_host_key.get_or_insert_with(keys::new_ssh_key),
        false => (stored.host_keys.entry(host.host.clone())).or_insert_with(keys::new_ssh_key),
    };
    let shared = args.host_keys.get(LOGIN).filter(|_| host.login);
    keys::parse_ssh_key(args.host_keys.get(&host.host).or(shared).unwrap_or(own))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn admission(count: u32, shared: Option<&str>, stored: &mut Stored) -> Value {
        let args = json!({"state_dir": "/", "state_volume_id": "1", "hosts": [], "guest_count": count, "guest_passphrase": shared});
        let args = serde_json::from_value(args).unwrap();
        guests::admit(&args, stored);
        json!(guests::complete(&args, stored).unwrap().0.first())["admission"].clone()
    }

    #[test]
    fn a_guest_is_new_only_when_the_name_was_out_of_use() {
        let mut stored =
            serde_json::from_value(json!({"guests": {"guest001": "of the first release"}}))
                .unwrap();
        assert_eq!(admission(1, None, &mut stored), "");
        admission(0, None, &mut stored);
        let second = admission(1, None, &mut stored);
        assert_ne!(second, "");
        stored.guests.clear();
        for shared in [None, Some("one for all guests"), None] {
            assert_eq!(admission(1, shared, &mut stored), second);
        }
        admission(0, None, &mut stored);
        assert_ne!(admission(1, None, &mut stored), second);
    }
}
