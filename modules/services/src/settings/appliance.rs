//! The StackHPC appliance's variables that Muster does not read, and what to write in their place.
//!
//! Names that another role may well own, such as `prometheus_*` and `nfs_server`, are not here.

use serde_json::{Map, Value, json};

/// What becomes of a variable.
#[derive(Clone, Copy)]
enum Fate {
    /// Muster's variable takes the same value.
    Renamed(&'static str),
    /// The value is a mapping of Slurm's settings, which Muster's variable takes.
    Settings(&'static str),
    /// The value is that of one setting in `slurm_config`.
    Setting(&'static str),
    /// Muster's variable takes the value in another shape.
    Reshaped(&'static str, fn(&Value, &mut Spelling) -> Option<()>),
    /// Muster's variable, and the one in which the appliance's vault has the value.
    Secret(&'static str, &'static str),
    /// The value cannot be carried over, and this is how Muster does the same.
    Instead(&'static str),
    NoCounterpart,
    /// It sets nothing by itself, or only what Muster does whatever its value.
    Harmless,
}

const BY_GROUPS: &str = "the groups control, login and compute say what runs where";
const OWN_DATABASE: &str = "Muster runs slurmdbd and its database on control";
const REPOSITORIES: &str = "list the text of each .repo file in site_network_repositories";
const PROXY: &str = "give the proxy's whole URL as site_network_proxy";

/// The first row that fits counts. A `*` stands for any text.
#[rustfmt::skip]
const FATES: &[(&str, Fate)] = {
    use Fate::*;
    &[
        ("openhpc_cluster_name", Renamed("cluster_name")),
        ("openhpc_config", Settings("slurm_config")),
        ("openhpc_config_default", Settings("slurm_config")),
        ("openhpc_config_extra", Settings("slurm_config")),
        ("openhpc_cgroup_config", Settings("slurm_cgroup_config")),
        ("openhpc_resume_timeout", Setting("ResumeTimeout")),
        ("openhpc_slurm_job_acct_gather_frequency", Setting("JobAcctGatherFrequency")),
        ("openhpc_slurm_job_acct_gather_type", Setting("JobAcctGatherType")),
        ("openhpc_slurm_job_comp_loc", Setting("JobCompLoc")),
        ("openhpc_slurm_job_comp_type", Setting("JobCompType")),
        ("openhpc_partitions", Reshaped("cluster_partitions", partitions)),
        ("openhpc_slurm_partitions", Reshaped("cluster_partitions", partitions)),
        ("openhpc_user_partitions", Reshaped("cluster_partitions", partitions)),
        ("openhpc_nodegroups", Reshaped("child groups of compute", node_groups)),
        ("openhpc_packages*", Reshaped("software_packages", packages)),
        ("openhpc_munge_key_b64", Secret("secrets_munge_key", "vault_openhpc_mungekey")),
        ("openhpc_munge_key", Secret("secrets_munge_key", "vault_openhpc_mungekey")),
        ("openhpc_slurmdbd_mysql_password", Secret("secrets_database_password", "vault_mysql_slurm_password")),
        ("openhpc_job_maxtime", Instead("give it as the maxtime of each entry of cluster_partitions")),
        ("openhpc_ram_multiplier", Instead("give the MiB that jobs cannot have as slurm_reserved_memory")),
        ("openhpc_gres_autodetect", Instead("put the hosts that have GPUs in the group nvidia")),
        ("openhpc_extra_repos", Instead(REPOSITORIES)),
        ("openhpc_state_save_location", Instead("Muster keeps Slurm's state on the state volume")),
        ("openhpc_enable", Instead(BY_GROUPS)),
        ("openhpc_login_only_nodes", Instead(BY_GROUPS)),
        ("openhpc_slurm_control_host*", Instead(BY_GROUPS)),
        ("openhpc_slurm_accounting_storage_*", Instead(OWN_DATABASE)),
        ("openhpc_slurmdbd_*", Instead(OWN_DATABASE)),
        ("openhpc_*", NoCounterpart),

        ("nfs_configurations", Reshaped("nfs_shares", nfs_shares)),
        ("nfs_configurations_extra", Reshaped("nfs_shares", nfs_shares)),
        ("nfs_configuration_home_volume", Reshaped("home_share", nfs_shares)),
        ("lustre_mounts", Reshaped("nfs_shares", lustre_shares)),
        ("os_manila_mount_shares", Instead("list each share in nfs_shares, with the type cephfs, its source, its user and its key")),
        ("block_devices_configurations", Instead("list each volume in node_volumes")),

        ("appliances_extra_packages*", Reshaped("software_packages", packages)),
        ("appliances_state_dir", Reshaped("the mount_point of the volume state in node_volumes", state_volume)),
        ("appliances_admin_user_groups", Reshaped("sshd_jobs_exempt_group", admin_group)),
        ("appliances_local_users*", Instead("list the site's own users in basic_users_users")),
        ("appliances_protected_environments", Instead("set cluster_protected in each of those environments")),
        ("appliances_enable_pam_slurm_adopt", Harmless),
        ("appliances_environment_*", Harmless),
        ("appliances_repository_root", Harmless),
        ("appliances_*", NoCounterpart),

        ("cluster_domain_suffix", Renamed("cluster_tld")),
        ("cvmfs_quota_limit_mb", Renamed("cvmfs_cache_size")),
        ("cvmfs_config_overrides", NoCounterpart),
        ("proxy_http_proxy", Renamed("site_network_proxy")),
        ("proxy_no_proxy_extras", Renamed("site_network_no_proxy")),
        ("proxy_http_address", Instead(PROXY)),
        ("cacerts_cert_dir", Instead("list the text of each certificate in site_network_ca_certificates")),
        ("dnf_repos_extra", Instead(REPOSITORIES)),
        ("etc_hosts_hostvars", Instead("give any other names in etc_hosts_extra_hosts")),
        ("etc_hosts_template", Instead("give any other lines in etc_hosts_extra_hosts")),
        ("sssd_conf_src", Instead("describe each directory in sssd_domains")),
        ("nhc_config_extra", Instead("name your own check as the HealthCheckProgram in slurm_config")),
        ("alertmanager_slack_integration", Instead("give a Slack webhook's URL as monitoring_slack_url")),

        ("openondemand_servername", Reshaped("portal_names", portal_names)),
        ("openondemand_ssl_cert", Instead("give the certificate's text as openondemand_certificate")),
        ("openondemand_ssl_cert_key", Instead("give the key's text as openondemand_key")),
        ("openondemand_auth", NoCounterpart),
        ("openondemand_oidc_*", NoCounterpart),
        ("openondemand_certbot*", NoCounterpart),
        ("openondemand_apps*", NoCounterpart),
        ("openondemand_dashboard_*", NoCounterpart),
        ("openondemand_*_partition", NoCounterpart),
    ]
};

/// Whether Muster does by itself what this value asks for.
fn is_musters_default(name: &str, value: &Value) -> bool {
    let default = match name {
        "openhpc_job_maxtime" => "60-0",
        "openhpc_ram_multiplier" => "0.95",
        "openhpc_install_type" => "ohpc",
        "openhpc_login_only_nodes" => "login",
        "openhpc_slurm_accounting_storage_type" => "accounting_storage/slurmdbd",
        "openhpc_slurm_accounting_storage_port" | "openhpc_slurmdbd_port" => "6819",
        "openhpc_slurm_job_acct_gather_frequency" => "30",
        "openhpc_slurm_job_comp_type" => "jobcomp/none",
        "openhpc_slurmdbd_mysql_database" => "slurm_acct_db",
        "openhpc_slurmdbd_mysql_username" => "slurm",
        "appliances_mode" => "configure",
        "appliances_state_dir" => "/var/lib/state",
        "cluster_domain_suffix" => "invalid",
        "openondemand_auth" => "basic_pam",
        "openhpc_slurm_service_enabled" | "openhpc_slurm_service_started" => {
            return flag(value) == Some(true);
        }
        "openhpc_gres_autodetect" | "openondemand_certbot" | "openondemand_certbot_staging" => {
            return flag(value) == Some(false);
        }
        _ => return false,
    };
    text(value).is_some_and(|given| given == default)
}

/// Whether the variable's value must be read, for [`advice`] to judge.
pub fn is_the_appliances(name: &str) -> bool {
    !matches!(fate_of(name), None | Some(Fate::Harmless))
}

/// Why the variable is refused, with the YAML to paste in its place; nothing when nothing would be lost.
///
/// `value` is `None` when its template cannot be rendered.
pub fn advice(name: &str, value: Option<&Value>) -> Option<String> {
    if value.is_some_and(|value| is_empty(value) || is_musters_default(name, value)) {
        return None;
    }
    let way_out = match fate_of(name)? {
        Fate::Harmless => return None,
        Fate::NoCounterpart => "it has no counterpart, so remove it".to_owned(),
        Fate::Instead(way) => format!("remove it: {way}"),
        Fate::Secret(variable, vault) => {
            format!("replace it with:\n{variable}: \"{{{{ {vault} }}}}\"")
        }
        Fate::Renamed(variable) => respell(variable, value, |value, spelling| {
            spelling.set(variable, value.clone())
        })?,
        Fate::Settings(variable) => respell(variable, value, |value, spelling| {
            spelling.set(variable, slurm_settings(value)?)
        })?,
        Fate::Setting(key) => respell(&format!("slurm_config.{key}"), value, |value, spelling| {
            spelling.set("slurm_config", slurm_settings(&json!({key: value}))?)
        })?,
        Fate::Reshaped(place, reshape) => respell(place, value, reshape)?,
    };
    Some(format!(
        "Muster does not read this variable of the StackHPC appliance; {way_out}"
    ))
}

fn fate_of(name: &str) -> Option<Fate> {
    let fits = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => (name.strip_prefix(start)).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    };
    let (_, fate) = FATES.iter().find(|(pattern, _)| fits(pattern))?;
    Some(*fate)
}

/// A value in Muster's words.
#[derive(Default)]
struct Spelling {
    variables: Map<String, Value>,
    /// Where they go, or what else they need, as it follows "replace it with this".
    remark: &'static str,
    /// The parts of the value that have no counterpart.
    left_out: Vec<String>,
}

impl Spelling {
    fn set(&mut self, variable: &str, value: Value) -> Option<()> {
        if !is_empty(&value) {
            self.variables.insert(variable.to_owned(), value);
        }
        Some(())
    }

    fn leave_out_all_but(&mut self, entry: &Value, name: &str, carried: &[&str]) {
        let keys = entry.as_object().into_iter().flatten();
        let lost = keys.filter(|(key, value)| !carried.contains(&key.as_str()) && !is_empty(value));
        self.left_out
            .extend(lost.map(|(key, _)| format!("the {key} of {name}")));
    }
}

/// `spell` returns `None` for a value of a shape that the appliance does not take either.
fn respell(
    place: &str,
    value: Option<&Value>,
    spell: impl Fn(&Value, &mut Spelling) -> Option<()>,
) -> Option<String> {
    let mut spelling = Spelling::default();
    let in_words = format!("remove it, and give its value as {place}");
    if value.and_then(|it| spell(it, &mut spelling)).is_none() {
        return Some(in_words);
    }
    let (remark, left_out) = (spelling.remark, spelling.left_out.join(", "));
    let loss = match left_out.is_empty() {
        true => String::new(),
        false => format!("there is no counterpart of {left_out}, so "),
    };
    if spelling.variables.is_empty() {
        return (!loss.is_empty()).then(|| format!("{loss}remove it"));
    }
    let pasted = without_secrets("", Value::Object(spelling.variables));
    Some(match serde_saphyr::to_string(&pasted) {
        Ok(yaml) => format!("{loss}replace it with this{remark}:\n{}", yaml.trim_end()),
        Err(_) => in_words,
    })
}

/// A password, or a text that holds one, gives way to a variable of the vault.
fn without_secrets(key: &str, value: Value) -> Value {
    let names_a_secret = |name: &str| {
        let name = name.to_lowercase();
        let endings = ["pass", "passwd", "password", "secret", "token", "key"];
        endings.iter().any(|ending| name.ends_with(ending))
    };
    let holds_a_secret = |text: &str| {
        let has_account = (text.split_once("://")).is_some_and(|(_, rest)| rest.contains('@'));
        has_account || text.rsplit('=').skip(1).any(names_a_secret)
    };
    match value {
        Value::Object(entries) => (entries.into_iter())
            .map(|(key, value)| (key.clone(), without_secrets(&key, value)))
            .collect(),
        Value::Array(items) => (items.into_iter())
            .map(|item| without_secrets(key, item))
            .collect(),
        _ if text(&value).is_some_and(|text| names_a_secret(key) || holds_a_secret(&text)) => {
            json!(format!("{{{{ vault_{} }}}}", key.to_lowercase()))
        }
        _ => value,
    }
}

/// The appliance takes a setting away with `omit`. Muster wants times in quotes.
fn slurm_settings(value: &Value) -> Option<Value> {
    let is_time = |key: &str| {
        let endings = ["time", "period", "halflife", "maxage"];
        endings.iter().any(|it| key.to_lowercase().ends_with(it))
    };
    let settings = value.as_object()?.iter().map(|(key, value)| {
        let value = match value {
            Value::String(word) if word == "omit" => Value::Null,
            Value::Number(number) if is_time(key) => {
                json!(number.to_string())
            }
            _ => value.clone(),
        };
        (key.clone(), value)
    });
    Some(settings.collect())
}

fn partitions(value: &Value, spelling: &mut Spelling) -> Option<()> {
    // The appliance's own, for its rebuilds. Muster needs none.
    let is_for_rebuilds = |entry: &Value| {
        entry["name"] == "rebuild" && flag(&entry["partition_params"]["RootOnly"]) == Some(true)
    };
    let entries = value.as_array()?.iter();
    let entries = Vec::from_iter(entries.filter(|entry| !is_for_rebuilds(entry)));
    // There each one is the default unless it says otherwise, and Slurm takes the last.
    let default = (entries.iter()).rposition(|entry| flag(&entry["default"]) != Some(false));
    let mut partitions = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let name = text(&entry["name"])?;
        let older_groups = items(&entry["groups"]).map(|group| &group["name"]);
        let groups = items(&entry["nodegroups"]).chain(older_groups);
        partitions.push(without_empty_keys(json!({
            "name": name,
            "groups": Vec::from_iter(groups.filter_map(text)),
            "default": (default == Some(index)).then_some(true),
            "maxtime": text(&entry["maxtime"]),
            "params": slurm_settings(&entry["partition_params"]),
        })));
        let carried = [
            "name",
            "groups",
            "nodegroups",
            "default",
            "maxtime",
            "partition_params",
        ];
        spelling.leave_out_all_but(entry, &name, &carried);
        for group in items(&entry["groups"]) {
            spelling.leave_out_all_but(group, &text(&group["name"])?, &["name"]);
        }
    }
    spelling.set("cluster_partitions", partitions.into())
}

fn node_groups(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let mut children = Map::new();
    for entry in value.as_array()? {
        let name = text(&entry["name"])?;
        let mut gpus = 0_u32;
        for resource in items(&entry["gres"]) {
            let conf = text(&resource["conf"])?;
            match whole_gpus(&conf) {
                Some(count) => gpus = gpus.saturating_add(count),
                None => spelling.left_out.push(format!("the gres {conf} of {name}")),
            }
        }
        spelling.leave_out_all_but(entry, &name, &["name", "features", "gres"]);
        let variables = without_empty_keys(json!({
            "node_features": entry["features"],
            "node_gpus": (gpus > 0).then_some(gpus),
        }));
        children.insert(name, without_empty_keys(json!({"vars": variables})));
    }
    spelling.remark = " in the file of hosts, and put each host in its group";
    spelling.set("compute", json!({"children": children}))
}

/// Of `gpu:TYPE:COUNT`. A type such as `1g.10gb` is a MIG profile.
fn whole_gpus(conf: &str) -> Option<u32> {
    let (kind, count) = conf.strip_prefix("gpu")?.rsplit_once(':')?;
    count.parse().ok().filter(|_| !kind.contains("g."))
}

fn packages(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let names = value.as_array()?.iter().filter_map(text);
    spelling.remark = ", in your distribution's names, for the hosts of the group software";
    spelling.set("software_packages", names.collect())
}

/// The appliance takes a key that an entry lacks from the variable of that name.
fn nfs_shares(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let mut shares = Vec::new();
    for entry in value.as_array()? {
        entry.as_object()?;
        let given = |key: &str| text(&entry[key]).unwrap_or_else(|| format!("{{{{ {key} }}}}"));
        let (export, path) = (given("nfs_export"), given("nfs_client_mnt_point"));
        let is_on_control = text(&entry["nfs_server"]).is_none_or(|it| it.contains("control"));
        // Muster serves the homes itself, and needs no share to configure a node.
        if export == "/exports/cluster" || export == "/exports/home" && is_on_control {
            continue;
        }
        if flag(&entry["nfs_enable"]["server"]) == Some(true) {
            spelling.left_out.push(format!("the export of {export}"));
        }
        let is_client = flag(&entry["nfs_enable"]["clients"]) != Some(false);
        if !is_client || !is_mounted(&entry["nfs_client_mnt_state"]) {
            continue;
        }
        let source = format!("{}:{export}", given("nfs_server"));
        if path == "/home" {
            spelling.set("home_share", source.into());
        } else {
            let options = mount_options(&entry["nfs_client_mnt_options"]);
            let share = json!({"path": path, "source": source, "options": options});
            shares.push(without_empty_keys(share));
        }
    }
    spelling.set("nfs_shares", shares.into())
}

fn lustre_shares(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let mut shares = Vec::new();
    let entries = value.as_array()?.iter();
    for entry in entries.filter(|entry| is_mounted(&entry["mount_state"])) {
        shares.push(without_empty_keys(json!({
            "path": text(&entry["mount_point"])?,
            "type": "lustre",
            "source": format!("{{{{ lustre_mgs_nid }}}}:/{}", text(&entry["fs_name"])?),
            "options": mount_options(&entry["mount_options"]),
        })));
    }
    spelling.set("nfs_shares", shares.into())
}

fn is_mounted(state: &Value) -> bool {
    state != "absent" && state != "unmounted"
}

/// Without those that Muster sets, and those about when to mount, which it decides.
fn mount_options(value: &Value) -> Vec<String> {
    let is_musters = |option: &str| {
        ["", "defaults", "nodev", "nosuid", "_netdev", "noauto"].contains(&option)
            || option.starts_with("x-systemd.")
    };
    let given = text(value).unwrap_or_default();
    let options = given.split(',').map(str::trim);
    (options.filter(|option| !is_musters(option)))
        .map(str::to_owned)
        .collect()
}

fn state_volume(value: &Value, spelling: &mut Spelling) -> Option<()> {
    spelling.remark = ", for control alone";
    let volume = json!({"label": "state", "mount_point": value.as_str()?});
    spelling.set("node_volumes", json!([volume]))
}

/// Muster exempts one group.
fn admin_group(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let groups = Vec::from_iter(value.as_array()?.iter().filter_map(text));
    let kept = groups.iter().find(|group| *group != "adm");
    let others = (groups.iter()).filter(|group| kept.is_some_and(|kept| kept != *group));
    spelling.left_out = others.map(|it| format!("a second group ({it})")).collect();
    spelling.set("sshd_jobs_exempt_group", json!(kept))
}

fn portal_names(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let name = value.as_str()?.trim();
    // The portal answers at its address anyway.
    let names = name.parse::<std::net::IpAddr>().is_err().then_some([name]);
    spelling.set("portal_names", json!(names))
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(entries) => entries.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn without_empty_keys(mut value: Value) -> Value {
    if let Some(entries) = value.as_object_mut() {
        entries.retain(|_, value| !is_empty(value));
    }
    value
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn flag(value: &Value) -> Option<bool> {
    let word = || match text(value)?.to_lowercase().as_str() {
        "yes" | "true" | "on" => Some(true),
        "no" | "false" | "off" => Some(false),
        _ => None,
    };
    value.as_bool().or_else(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sentence, and what the YAML after it reads as.
    fn advised(name: &str, value: Value) -> (String, Value) {
        let advice = advice(name, Some(&value)).expect("it is refused");
        let (sentence, yaml) = advice.split_once('\n').unwrap_or((&advice, "null"));
        (sentence.to_owned(), serde_saphyr::from_str(yaml).unwrap())
    }

    #[test]
    fn leaves_the_variables_of_muster_and_of_other_roles() {
        let names = "basic_users_users cluster_name cluster_image cvmfs_cache_size etc_hosts_extra_hosts \
                     freeipa_domain grafana_port ipaclient_domain lustre_mgs_nid nfs_export nfs_server nfs_shares \
                     ood_apps openondemand_certificate openondemand_key prometheus_version servername \
                     sshd_password_authentication sssd_domains vault_openhpc_mungekey zenith_registrar_url \
                     appliances_environment_root";
        for name in names.split_whitespace() {
            assert!(!is_the_appliances(name), "{name}");
            assert_eq!(advice(name, Some(&json!("set"))), None, "{name}");
        }
    }

    #[test]
    fn no_row_hides_a_later_one() {
        for (index, (pattern, _)) in FATES.iter().enumerate() {
            let hides = |(earlier, _): &&(&str, Fate)| match earlier.strip_suffix('*') {
                Some(start) => pattern.starts_with(start),
                None => earlier == pattern,
            };
            assert!(FATES[..index].iter().find(hides).is_none(), "{pattern}");
        }
    }

    #[test]
    fn accepts_a_value_by_which_nothing_is_lost() {
        let homes = json!([
            {"nfs_server": "hpc-control", "nfs_export": "/exports/home", "nfs_client_mnt_point": "/home"},
            {"nfs_export": "/exports/cluster", "nfs_enable": {"server": true, "clients": false}},
        ]);
        for (name, value) in [
            ("openhpc_config_extra", json!({})),
            ("openhpc_packages_extra", json!([""])),
            ("openhpc_slurm_service", Value::Null),
            ("openhpc_job_maxtime", json!("60-0")),
            ("openhpc_ram_multiplier", json!(0.95)),
            ("openhpc_gres_autodetect", json!("off")),
            ("appliances_state_dir", json!("/var/lib/state")),
            ("appliances_admin_user_groups", json!(["adm"])),
            ("block_devices_configurations", json!([{}])),
            ("openondemand_servername", json!("203.0.113.7")),
            ("nfs_configurations", homes),
        ] {
            assert!(is_the_appliances(name), "{name}");
            assert_eq!(advice(name, Some(&value)), None, "{name}");
        }
    }

    #[test]
    fn gives_musters_spelling() {
        for (name, value, expected) in [
            (
                "openhpc_cluster_name",
                json!("hpc"),
                json!({"cluster_name": "hpc"}),
            ),
            (
                "openhpc_config_extra",
                json!({"Epilog": "omit", "MaxArraySize": 10, "SuspendTime": 600, "PrologFlags": ["X11"]}),
                json!({"slurm_config": {"Epilog": null, "MaxArraySize": 10, "SuspendTime": "600", "PrologFlags": ["X11"]}}),
            ),
            (
                "openhpc_slurm_job_comp_type",
                json!("jobcomp/filetxt"),
                json!({"slurm_config": {"JobCompType": "jobcomp/filetxt"}}),
            ),
            (
                "openhpc_packages_extra",
                json!(["git", ""]),
                json!({"software_packages": ["git"]}),
            ),
            (
                "openondemand_servername",
                json!("hpc.example.org"),
                json!({"portal_names": ["hpc.example.org"]}),
            ),
            (
                "appliances_state_dir",
                json!("/state"),
                json!({"node_volumes": [{"label": "state", "mount_point": "/state"}]}),
            ),
            (
                "appliances_admin_user_groups",
                json!(["adm", "ops"]),
                json!({"sshd_jobs_exempt_group": "ops"}),
            ),
            (
                "lustre_mounts",
                json!([{"fs_name": "work", "mount_point": "/work"}, {"fs_name": "old", "mount_state": "absent"}]),
                json!({"nfs_shares": [{"path": "/work", "type": "lustre", "source": "{{ lustre_mgs_nid }}:/work"}]}),
            ),
        ] {
            assert_eq!(advised(name, value).1, expected, "{name}");
        }
    }

    #[test]
    fn the_partition_that_was_the_default_stays_so() {
        let (sentence, yaml) = advised(
            "openhpc_partitions",
            json!([
                {"name": "short", "nodegroups": ["cpu", "gpu"], "maxtime": 90},
                {"name": "cpu", "partition_params": {"PriorityTier": 2}},
                {"name": "gpu", "default": "NO", "groups": [{"name": "a100", "ram_mb": 9000}]},
                {"name": "rebuild", "default": false, "partition_params": {"RootOnly": true}},
            ]),
        );
        let expected = json!([
            {"name": "short", "groups": ["cpu", "gpu"], "maxtime": "90"},
            {"name": "cpu", "default": true, "params": {"PriorityTier": 2}},
            {"name": "gpu", "groups": ["a100"]},
        ]);
        assert_eq!(yaml, json!({"cluster_partitions": expected}));
        assert!(sentence.contains("no counterpart of the ram_mb of a100"));
    }

    #[test]
    fn node_groups_become_children_of_compute() {
        let gres = json!([{"conf": "gpu:A100:2"}, {"conf": "gpu:1g.10gb:7"}]);
        let groups = json!([{"name": "cpu"}, {"name": "gpu", "features": ["fast"], "gres": gres}]);
        let (sentence, yaml) = advised("openhpc_nodegroups", groups);
        let gpu = json!({"vars": {"node_features": ["fast"], "node_gpus": 2}});
        assert_eq!(yaml["compute"]["children"], json!({"cpu": {}, "gpu": gpu}));
        assert!(sentence.contains("the gres gpu:1g.10gb:7 of gpu"));
    }

    #[test]
    fn mounts_become_shares_and_an_export_is_named() {
        let (sentence, yaml) = advised(
            "nfs_configurations",
            json!([
                {"nfs_server": "files", "nfs_export": "/exports/home", "nfs_client_mnt_point": "/home"},
                {"nfs_export": "/apps", "nfs_client_mnt_point": "/apps", "nfs_client_mnt_options": "defaults,ro,nosuid"},
                {"nfs_export": "/srv", "nfs_enable": {"server": "True", "clients": "False"}},
            ]),
        );
        let apps = json!({"path": "/apps", "source": "{{ nfs_server }}:/apps", "options": ["ro"]});
        let expected = json!({"home_share": "files:/exports/home", "nfs_shares": [apps]});
        assert_eq!(yaml, expected);
        assert!(sentence.contains("no counterpart of the export of /srv"));
    }

    /// Ansible reads YAML 1.1, where these are numbers, dates or truth values unless they are in quotes.
    #[test]
    fn text_stays_text_for_ansible() {
        for word in [
            "12:00:00",
            "1:30",
            "yes",
            "NO",
            "off",
            "0755",
            "1_000",
            "2030-06-30",
        ] {
            let advice = advice("openhpc_config", Some(&json!({"Setting": word}))).unwrap();
            let is_quoted = |quote| advice.ends_with(&format!("{quote}{word}{quote}"));
            assert!(is_quoted('"') || is_quoted('\''), "{advice}");
        }
    }

    #[test]
    fn never_quotes_a_secret() {
        let share = json!([{"nfs_client_mnt_options": "ro,password=hunter2"}]);
        for (name, value) in [
            ("openhpc_munge_key_b64", json!("hunter2")),
            ("openhpc_slurmdbd_mysql_password", json!("hunter2")),
            ("openhpc_config", json!({"JobCompPass": "hunter2"})),
            (
                "openhpc_slurm_job_comp_loc",
                json!("https://slurm:hunter2@search/jobs"),
            ),
            ("proxy_http_proxy", json!("http://hpc:hunter2@proxy:3128")),
            ("nfs_configurations", share),
        ] {
            let advice = advice(name, Some(&value)).unwrap();
            assert!(!advice.contains("hunter2"), "{advice}");
            assert!(advice.contains("{{ vault_"), "{advice}");
        }
        let (sentence, yaml) = advised("openondemand_oidc_client_secret", json!("hunter2"));
        assert!(sentence.ends_with("it has no counterpart, so remove it") && yaml.is_null());
    }

    #[test]
    fn names_the_variable_for_a_value_that_cannot_be_read() {
        for value in [None, Some(&json!("cpu")), Some(&json!([7]))] {
            let advice = advice("openhpc_partitions", value).unwrap();
            assert!(advice.ends_with("give its value as cluster_partitions"));
        }
    }
}
