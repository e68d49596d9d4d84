//! The `cluster_secrets` module.

mod guests;
mod keys;
mod munge;
mod name;
mod store;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Secret, Task};
use muster_requests::cluster_secrets::{Args, Host, LOGIN, Secrets, check, parse_ssh_key};
use ssh_key::{LineEnding, PrivateKey};

use crate::system::mounts::{self, devices};
use name::Name;
use store::{Store, Stored};

pub struct ClusterSecrets;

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
        Faults::of(&args, check).into_result(Self::NAME)?;
        let is_mounted = match args.state_dir.as_os_str() == &*args.state_volume_id {
            true => mounts::source_at(&args.state_volume_id)?.is_some(),
            false => {
                mounts::holds_device(&args.state_dir, &devices::of_volume(&args.state_volume_id)?)
            }
        };
        ensure!(
            is_mounted,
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
            Some(_) if args.leaves_nodes_out => bail!(Failure::input(
                "the munge key is new, and a node without it is cut off from Slurm; run site.yml without --limit"
            )),
            Some(_) if !args.end_jobs => munge::check_no_job_runs()?,
            _ => {}
        }
        if after != before {
            let voided = guests::voided(&args, &before, &after);
            voided.iter().try_for_each(|it| task.permit(it))?;
            if !task.check_mode {
                store.save(&after)?;
            }
            let verb = if before == Stored::default() {
                Verb::Generate
            } else {
                Verb::Update
            };
            task.record(verb.of("the cluster's secrets"));
            voided.into_iter().for_each(|it| task.record(it));
        }
        Ok(secrets)
    }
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
    let authority = parse_ssh_key(authority)?;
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
        let certificate = keys::certificate(&authority, &key, host)?;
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
    parse_ssh_key(args.host_keys.get(&host.host).or(shared).unwrap_or(own))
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
