use muster_inventory::spec::services::OPEN_ONDEMAND;
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{makers, portal};
use crate::checks::require;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase};
use crate::service::{Compiled, Place, Service, Switch, strings};

const APP: &str = "/var/www/ood/apps/sys/muster";
const CERTIFICATE: &str = "/etc/ssl/muster-ood.crt";
const KEY: &str = "/etc/ssl/muster-ood.key";

pub struct OpenOnDemand;

/// Open OnDemand in the portal's place, through its makers' role.
///
/// The first host of the group `openondemand`, a login node, serves it. It needs the role `osc.open_ondemand`, whose variables all
/// apply. It takes `portal_names` and `portal_kernel_packages` too.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {
    /// A certificate for its name, with its chain, as text in PEM.
    openondemand_certificate: Option<String>,
    /// The certificate's key.
    openondemand_key: Option<Secret>,
    #[serde(flatten)]
    _names: portal::Names,
}

impl Service for OpenOnDemand {
    const ROLE: &str = OPEN_ONDEMAND;
    const SWITCH: Switch = Switch::Groups(&[OPEN_ONDEMAND]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.serves == Some(OPEN_ONDEMAND)
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        require(
            Self::ROLE,
            "openondemand_certificate",
            &settings.openondemand_certificate,
            faults,
        );
        require(
            Self::ROLE,
            "openondemand_key",
            &settings.openondemand_key,
            faults,
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let software = &node.distribution()?.openondemand;
        let of_the_app = |name: &str, text: &str, mode| {
            File::new(format!("{APP}/{name}"), text.trim_end(), mode).quietly()
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            packages: strings(software.packages),
            files: vec![
                File::if_any(
                    CERTIFICATE,
                    settings.openondemand_certificate.as_ref(),
                    0o644,
                ),
                File::if_any(
                    KEY,
                    settings.openondemand_key.as_ref().map(Secret::expose),
                    0o600,
                ),
                of_the_app("form.yml", include_str!("form.yml"), 0o644),
                of_the_app("manifest.yml", include_str!("manifest.yml"), 0o644),
                of_the_app("submit.yml.erb", include_str!("submit.yml.erb"), 0o644),
                of_the_app("view.html.erb", include_str!("view.html.erb"), 0o644),
                of_the_app(
                    "template/before.sh.erb",
                    include_str!("before.sh.erb"),
                    0o644,
                ),
                of_the_app("template/after.sh", include_str!("after.sh"), 0o644),
                of_the_app("template/script.sh", include_str!("script.sh"), 0o755),
            ],
            units: vec![Unit::started(software.unit)],
            ..Default::default()
        };
        manifest.add(Phase::Portal, service);
        manifest
            .role_variables
            .insert(Self::ROLE, makers_variables(node)?);
        Ok(())
    }
}

/// They come with the package `ondemand-selinux`, so they are set after the makers' role.
fn selinux_booleans(node: &Context) -> Vec<&'static str> {
    let mut shares = node.node.shares.iter();
    let has_homes_by_nfs = shares.any(|it| it.path == node.homes() && it.kind.starts_with("nfs"));
    let for_homes = (!has_homes_by_nfs).then_some("ondemand_manage_user_home_dir");
    Vec::from_iter(["ondemand_use_slurm"].into_iter().chain(for_homes))
}

fn makers_variables(node: &Context) -> Result<Value, Lacks> {
    let cluster = node.cluster()?;
    let mut names = portal::names(cluster, node.site.variables);
    names.push(
        cluster
            .portal
            .as_ref()
            .ok_or(Lacks::Cluster)?
            .address
            .to_string(),
    );
    let checker = node.distribution()?.openondemand.password_checker;
    let compute = Vec::from_iter(cluster.slurm_nodes.iter().map(|it| &*it.name));
    let description = json!({"v2": {
        "metadata": {"title": cluster.name},
        "login": {"host": node.node.name},
        "job": {"adapter": "slurm", "bin": "/usr/bin"},
    }});
    Ok(json!({
        "python": makers::python(node)?,
        "selinux_booleans": selinux_booleans(node),
        "servername": names[0],
        "server_aliases": names[1..],
        "ssl": [format!("SSLCertificateFile {CERTIFICATE}"), format!("SSLCertificateKeyFile {KEY}")],
        "custom_vhost_directives": [format!("DefineExternalAuth pwauth pipe {checker}")],
        "httpd_auth": [
            "AuthType Basic",
            format!("AuthName \"{}\"", cluster.name),
            "AuthBasicProvider external",
            "AuthExternal pwauth",
            "RequestHeader unset Authorization",
            "Require valid-user",
        ],
        // It forwards to the compute nodes, and to no other host.
        "host_regex": format!("(?:{})", compute.join("|")),
        "clusters": {"muster": serde_saphyr::to_string(&description).expect("it is plain data")},
    }))
}
