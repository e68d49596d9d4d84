//! The appliance's values that have another shape in Muster.

use serde_json::{Map, Value, json};

use super::spelling::Spelling;
use super::value::{flag, items, text, without_empty_keys};

/// The appliance takes a setting away with `omit`. Muster wants times in quotes.
pub fn slurm_settings(value: &Value) -> Option<Value> {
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

pub fn partitions(value: &Value, spelling: &mut Spelling) -> Option<()> {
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

pub fn node_groups(value: &Value, spelling: &mut Spelling) -> Option<()> {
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

pub fn packages(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let names = value.as_array()?.iter().filter_map(text);
    spelling.remark = ", in your distribution's names, for the hosts of the group software";
    spelling.set("software_packages", names.collect())
}

/// The appliance takes a key that an entry lacks from the variable of that name.
pub fn nfs_shares(value: &Value, spelling: &mut Spelling) -> Option<()> {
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

pub fn lustre_shares(value: &Value, spelling: &mut Spelling) -> Option<()> {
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

pub fn state_volume(value: &Value, spelling: &mut Spelling) -> Option<()> {
    spelling.remark = ", for control alone";
    let volume = json!({"label": "state", "mount_point": value.as_str()?});
    spelling.set("node_volumes", json!([volume]))
}

/// Muster exempts one group.
pub fn admin_group(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let groups = Vec::from_iter(value.as_array()?.iter().filter_map(text));
    let kept = groups.iter().find(|group| *group != "adm");
    let others = (groups.iter()).filter(|group| kept.is_some_and(|kept| kept != *group));
    spelling.left_out = others.map(|it| format!("a second group ({it})")).collect();
    spelling.set("sshd_jobs_exempt_group", json!(kept))
}

pub fn portal_names(value: &Value, spelling: &mut Spelling) -> Option<()> {
    let name = value.as_str()?.trim();
    // The portal answers at its address anyway.
    let names = name.parse::<std::net::IpAddr>().is_err().then_some([name]);
    spelling.set("portal_names", json!(names))
}
