//! Where to sign in and as whom, found as the `openstack` client finds it.

mod shape;
mod yaml;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use yaml::Document;

/// What the shell may add to an entry of `clouds.yaml`. The rest of an openrc could name another project.
const SECRETS: [&str; 2] = ["password", "application_credential_secret"];
const SETTINGS: [&str; 4] = ["region_name", "interface", "cacert", "insecure"];
const ABOUT_THE_CLOUD: [&str; 6] = [
    "auth_url",
    "interface",
    "endpoint_type",
    "verify",
    "insecure",
    "api_timeout",
];

/// One cloud's settings, under the names that `clouds.yaml` has, with those of `auth` beside the others.
#[derive(Clone, Deserialize, Serialize)]
pub struct Config {
    /// For messages: the entry and its file, or the shell's variables.
    pub origin: String,
    values: BTreeMap<String, String>,
}

impl Config {
    pub fn find(cloud: Option<&str>, region: Option<&str>) -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str()?.strip_prefix("OS_")?.to_lowercase();
            Some((name, value.into_string().ok().filter(|it| !it.is_empty())?))
        });
        let shell: BTreeMap<_, _> = variables.collect();
        let mut config = match cloud.or(shell.get("cloud").map(String::as_str)) {
            Some(name) => Self::of_entry(name.trim(), cloud.is_some(), region, &shell)?,
            None if shell.contains_key("auth_url") => Self {
                origin: "the OS_* variables".into(),
                values: shell,
            },
            None => bail!(
                "no cloud is chosen; set it to an entry of clouds.yaml, or set OS_CLOUD, or source an openrc file"
            ),
        };
        config
            .values
            .extend(region.map(|it| ("region_name".into(), it.trim().to_owned())));
        Ok(config)
    }

    fn of_entry(
        name: &str,
        inventory_chose: bool,
        region: Option<&str>,
        shell: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let clouds = read("clouds", shell.get("client_config_file"))?.context(
            "there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; put it there, or set OS_CLIENT_CONFIG_FILE",
        )?;
        let secure = read("secure", shell.get("client_secure_file"))?.unwrap_or_default();
        let (entry, secrets) = (clouds.entry("clouds", name)?, secure.entry("clouds", name)?);
        let path = &clouds.path;
        if !entry.is_object() {
            let names = Vec::from_iter(
                clouds.value["clouds"]
                    .as_object()
                    .into_iter()
                    .flat_map(Map::keys)
                    .cloned(),
            );
            bail!(
                "{} has no entry {name}; it has {}",
                path.display(),
                names.join(", ")
            );
        }
        let profile = match entry["profile"].as_str() {
            Some(profile) => {
                let profiles = read("clouds-public", None)?.unwrap_or_default();
                profiles.entry("public-clouds", profile)?.clone()
            }
            None => Value::Null,
        };
        let mut values: BTreeMap<_, _> = [&profile, entry, secrets]
            .into_iter()
            .flat_map(flattened)
            .collect();
        // An openrc of another cloud must not have its password sent here.
        let is_same_cloud = shell
            .get("auth_url")
            .is_none_or(|url| Some(url) == values.get("auth_url"));
        for (key, value) in shell {
            if SETTINGS.contains(&&**key) && !inventory_chose {
                values.insert(key.clone(), value.clone());
            } else if key == "cacert" || (SECRETS.contains(&&**key) && is_same_cloud) {
                values.entry(key.clone()).or_insert(value.clone());
            }
        }
        let regions = [entry, &profile]
            .into_iter()
            .find_map(|it| it["regions"].as_array());
        let mut regions = regions.into_iter().flatten().map(|region| match region {
            Value::String(name) => json!({"name": name}),
            other => other.clone(),
        });
        let chosen = region.or(values.get("region_name").map(String::as_str));
        if let Some(region) = regions.find(|it| chosen.is_none_or(|name| it["name"] == name)) {
            values.extend(
                flattened(&region["values"])
                    .chain(flattened(&json!({"region_name": region["name"]}))),
            );
        }
        Ok(Self {
            origin: format!("the entry {name} of {}", path.display()),
            values,
        })
    }

    /// The same cloud by an application credential, with no file to read and nothing of this login.
    pub fn with_credential(&self, id: &str, secret: &str, region: &str) -> Result<Self> {
        let is_about_the_cloud =
            |name: &str| ABOUT_THE_CLOUD.contains(&name) || name.ends_with("_endpoint_override");
        let mut values = self.values.clone();
        values.retain(|name, _| is_about_the_cloud(name));
        let authority = self
            .file("cacert")?
            .map(|it| String::from_utf8_lossy(&it).into_owned());
        let own = [
            ("application_credential_id", Some(id.to_owned())),
            ("application_credential_secret", Some(secret.to_owned())),
            (
                "region_name",
                Some(region.to_owned()).filter(|it| !it.is_empty()),
            ),
            ("cacert_text", authority),
        ];
        values.extend(
            own.into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?))),
        );
        let origin = "control's credential".into();
        Ok(Self { origin, values })
    }

    /// The first of these that is set; the later ones are older names.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.values.get(*name))
            .map(String::as_str)
    }

    pub fn need(&self, name: &str) -> Result<&str> {
        self.get(&[name])
            .with_context(|| format!("there is no {name} in {}; add it", self.origin))
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(&[name])
            .map(|it| ["true", "yes", "y", "on", "1"].contains(&&*it.to_lowercase()))
    }

    pub fn file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if let Some(text) = self.get(&[&format!("{name}_text")]) {
            return Ok(Some(text.into()));
        }
        let read = |given: &str| {
            let in_home = given.strip_prefix("~/").zip(std::env::home_dir());
            let path = in_home.map_or(PathBuf::from(given), |(rest, home)| home.join(rest));
            fs::read(path)
                .with_context(|| format!("cannot read the {name} {given} of {}", self.origin))
        };
        self.get(&[name]).map(read).transpose()
    }
}

fn flattened(entry: &Value) -> impl Iterator<Item = (String, String)> {
    let pairs = [entry, &entry["auth"]]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten();
    pairs.filter_map(|(key, value)| {
        let text = value.as_str().filter(|text| !text.is_empty())?;
        Some((key.replace('-', "_"), text.to_owned()))
    })
}

fn read(stem: &str, given: Option<&String>) -> Result<Option<Document>> {
    let home = std::env::home_dir().map(|home| home.join(".config"));
    let configs = [
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from),
        home,
        Some("/etc".into()),
    ];
    let folders = (std::env::current_dir().into_iter())
        .chain(configs.into_iter().flatten().map(|it| it.join("openstack")));
    let mut paths = folders
        .flat_map(|folder| ["yaml", "yml", "json"].map(|it| folder.join(format!("{stem}.{it}"))));
    let path = given
        .map(PathBuf::from)
        .or_else(|| paths.find(|path| path.is_file()));
    path.map(|path| Document::read(&path)).transpose()
}
