//! Jupyter and the desktop, on the compute nodes.

use muster_inventory::spec::services::{OPEN_ONDEMAND, PORTAL};
use muster_protocol::Secret;
use muster_requests::node_service::{self, Conda};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{FOLDER, ROLE, VsCode, python};
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file, program};
use crate::service::{Compiled, Place, Service, Switch, packages, strings};
use crate::settings::Line;

/// In place of a menu entry of Xfce's that leads to no program. A browser that a site installs has its own.
const HIDDEN: &str = "[Desktop Entry]\nType=Application\nName=Hidden\nHidden=true\n";

/// `jupyter_server_config.py` looks for it there.
const VSCODE: &str = "/opt/muster/vscode";
const CONDA_INSTALLER: &str = "py-rattler~=0.30.0";

pub struct Jupyter;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What pip installs for the notebooks, such as `numpy>=2`.
    portal_kernel_packages: Vec<Line>,
    #[serde(flatten)]
    vscode: VsCode,
    /// The URL of a mirror of conda-forge, for `portal_vscode`.
    portal_vscode_channel: Option<Secret>,
}

impl Service for Jupyter {
    const ROLE: &str = ROLE;
    const NAME: &str = "portal_jupyter";
    const SWITCH: Switch = Switch::Groups(&[PORTAL, OPEN_ONDEMAND]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.compute
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        manifest.add(Phase::Portal, Self::for_image(settings, node)?);
        Ok(())
    }

    fn for_image(settings: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let inside = |path: &str, text: &str| file(format!("{FOLDER}/{path}"), text);
        let conda = settings.vscode.portal_vscode.then(|| Conda {
            path: VSCODE.into(),
            python: format!("{FOLDER}/bin/python"),
            channel: (settings.portal_vscode_channel.clone())
                .unwrap_or("conda-forge".to_owned().into()),
            packages: strings(["code-server>=4.100"]),
        });
        let mut requirements = strings(&settings.portal_kernel_packages);
        requirements.extend(conda.as_ref().map(|_| CONDA_INSTALLER.into()));
        Ok(node_service::Args {
            name: Self::NAME.into(),
            python: Some(python(node, requirements)?),
            conda,
            files: vec![
                inside(
                    "etc/jupyter/labconfig/default_setting_overrides.json",
                    include_str!("lab.json"),
                ),
                inside(
                    "etc/jupyter/jupyter_server_config.py",
                    include_str!("jupyter_server_config.py"),
                ),
                // The usual kernel imports a user's operator.py in place of Python's. With -P, notebooks could import no
                // file of theirs.
                inside(
                    "share/jupyter/kernels/python3/kernel.json",
                    include_str!("kernel.json"),
                ),
                inside(
                    "share/jupyter/kernels/python3/kernel.py",
                    include_str!("kernel.py"),
                ),
                inside(
                    "share/muster/muster_session.py",
                    include_str!("muster_session.py"),
                ),
                inside("share/muster/vscode.html", include_str!("vscode.html")),
                inside("share/muster/bar.js", include_str!("bar.js")),
                inside(
                    "etc/xdg/xfce4/panel/default.xml",
                    include_str!("desktop/panel.xml"),
                ),
                inside(
                    "etc/xdg/xfce4/terminal/terminalrc",
                    include_str!("desktop/terminalrc"),
                ),
                inside(
                    "etc/xdg/xfce4/xfconf/xfce-perchannel-xml/xfce4-terminal.xml",
                    include_str!("desktop/terminal.xml"),
                ),
                inside(
                    "share/muster/applications/xfce4-web-browser.desktop",
                    HIDDEN,
                ),
                inside(
                    "share/muster/applications/xfce4-mail-reader.desktop",
                    HIDDEN,
                ),
                file(
                    "/etc/profile.d/muster-portal.sh",
                    include_str!("profile.sh"),
                ),
                // Jobs have this folder first in their PATH.
                program(
                    format!("{FOLDER}/bin/vncserver"),
                    format!("#!{FOLDER}/bin/python -I\n{}", include_str!("vncserver.py")),
                ),
            ],
            ..packages(node, |it| it.portal.jupyter.into())?
        })
    }
}
