//! What becomes of each variable of the appliance.

use serde_json::Value;

use super::reshape::{
    admin_group, lustre_shares, nfs_shares, node_groups, packages, partitions, portal_names,
    state_volume,
};
use super::spelling::Spelling;
use super::value::{flag, text};

/// What becomes of a variable.
#[derive(Clone, Copy)]
pub enum Fate {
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
pub const FATES: &[(&str, Fate)] = {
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
        ("os_manila_mount_shares", Instead("list each share in cluster_shares, with a label, its name as `existing`, and its mount_point")),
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
pub fn is_musters_default(name: &str, value: &Value) -> bool {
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

pub fn fate_of(name: &str) -> Option<Fate> {
    let fits = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => (name.strip_prefix(start)).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    };
    let (_, fate) = FATES.iter().find(|(pattern, _)| fits(pattern))?;
    Some(*fate)
}
