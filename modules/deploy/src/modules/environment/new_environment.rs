use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_inventory::spec::is_cluster_name;
use muster_inventory::vars::Provider;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ssh_key::authorized_keys::Entry;

use crate::dialogue;

pub struct NewEnvironment;

/// Write a new environment with a commented inventory.
///
/// It gets a random `cluster_id`, your public keys from `~/.ssh`, and an `ansible.cfg`. An inventory that exists is never overwritten.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The environment's folder. Its name becomes the cluster's.
    path: PathBuf,
    /// Where the nodes will run.
    #[serde(default = "default_provider")]
    provider: Provider,
}

fn default_provider() -> Provider {
    Provider::Openstack
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    /// The inventory's folder, for `-i`.
    inventory: PathBuf,
}

impl Module for NewEnvironment {
    const NAME: &str = "new_environment";
    const EXAMPLES: &str = "
- name: Start an environment
  muster.hpc.new_environment:
    path: environments/production
    provider: openstack
";
    type Args = Args;
    type Output = Written;

    fn run(args: Args, task: &mut Task) -> Result<Written> {
        let folder = std::path::absolute(&args.path)?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        ensure!(
            is_cluster_name(&name),
            "The folder's name {name:?} becomes the cluster's; use at most 40 of a-z, 0-9 and inner hyphens."
        );
        let inventory = folder.join("inventory");
        let is_taken = fs::read_dir(&inventory).is_ok_and(|mut entries| entries.next().is_some());
        ensure!(
            !is_taken,
            "{} has an inventory, which stays as it is; choose another folder.",
            folder.display()
        );
        let (path, text) = (inventory.join("cluster.yml"), text(&name, args.provider));
        task.change_text(&path.display().to_string(), "", &text);
        if !task.check_mode {
            let settings = ansible_cfg(&folder, dialogue::collections_folder()?);
            let write = || {
                fs::create_dir_all(&inventory)?;
                fs::write(inventory.join(".gitignore"), "zz-muster.yml\n")?;
                if !folder.join("ansible.cfg").exists() {
                    fs::write(folder.join("ansible.cfg"), &settings)?;
                }
                File::create_new(&path)?.write_all(text.as_bytes())
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Written { inventory })
    }
}

/// Ansible reads one such file alone, so this one must repeat where a checkout's finds the collection.
fn ansible_cfg(environment: &Path, collections: Option<PathBuf>) -> String {
    let mut text = include_str!("new_environment/ansible.cfg.in").to_owned();
    if let Some(collections) = collections {
        // Inside the checkout it is relative, and so holds in every clone.
        let relative = || {
            let inside = environment.strip_prefix(collections.parent()?).ok()?;
            let up = PathBuf::from_iter(inside.iter().map(|_| ".."));
            Some(up.join(collections.file_name()?))
        };
        let path = relative().unwrap_or(collections.clone());
        text += &format!(
            "collections_path = {}:~/.ansible/collections:/usr/share/ansible/collections\n",
            path.display()
        );
    }
    text
}

fn text(name: &str, provider: Provider) -> String {
    let settings = match provider {
        Provider::Openstack => include_str!("new_environment/openstack.yml.in"),
        Provider::Local => include_str!("new_environment/local.yml.in"),
        Provider::None => {
            return include_str!("new_environment/none.yml.in").replace("{name}", name);
        }
        Provider::Aws => include_str!("new_environment/aws.yml.in"),
        Provider::Gcp => include_str!("new_environment/gcp.yml.in"),
        Provider::Azure => include_str!("new_environment/azure.yml.in"),
    };
    let login = match provider {
        Provider::Local | Provider::None => "",
        Provider::Openstack | Provider::Aws | Provider::Gcp | Provider::Azure => {
            "  vars:\n    node_public: true\n"
        }
    };
    let id = format!("{name:.31}-{:08x}", fastrand::u32(..));
    // `!unsafe` keeps Ansible from reading a key's comment as a template.
    let keys = String::from_iter(
        own_keys()
            .iter()
            .map(|key| format!("\n      - !unsafe {}", json!(key))),
    );
    format!(
        include_str!("new_environment/cluster.yml.in"),
        name = json!(name),
        id = id,
        provider = provider,
        settings = settings,
        keys = if keys.is_empty() { " []" } else { &keys },
        login = login,
    )
}

/// Those that ssh tries by itself.
fn own_keys() -> Vec<String> {
    let folder = std::env::home_dir().unwrap_or_default().join(".ssh");
    let texts = ["ed25519", "ecdsa", "rsa"]
        .map(|kind| fs::read_to_string(folder.join(format!("id_{kind}.pub"))));
    let keys = texts
        .into_iter()
        .flatten()
        .map(|text| text.trim_start_matches('\u{feff}').trim().to_owned());
    keys.filter(|key| key.parse::<Entry>().is_ok()).collect()
}
