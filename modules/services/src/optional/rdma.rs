use muster_inventory::inventory::RDMA;
use muster_requests::node_rdma;
use muster_requests::node_service::{self, Line, Unit};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Service, Switch, strings};

const LIMITS: &str =
    "# Written by Muster. RDMA locks the memory that it sends.\n* - memlock unlimited\n";
const PREFERENCE: &str =
    "# Written by Muster. The cloud kernel lacks some of RDMA's drivers, so another one boots.
GRUB_TOP_LEVEL=$(ls -v /boot/vmlinuz-* | grep -v -- -cloud- | tail -n 1)
";
const UNIT: &str = "# Written by Muster.
[Unit]
Description=Make a kernel with RDMA's drivers the next to boot
ConditionKernelVersion=*-cloud-*
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/sbin/update-grub
[Install]
WantedBy=multi-user.target
";
/// Debian's Open MPI keeps UCX and libfabric off, and Open MPI itself takes UCX only for one maker's devices.
const OPEN_MPI: [&str; 5] = [
    "pml =",
    "osc =",
    "mtl =",
    "mtl_ofi_provider_include = efa",
    "opal_common_ucx_devices = any",
];

pub struct Rdma;

/// InfiniBand, RoCE and EFA: their drivers and libraries, and an Open MPI that uses them.
///
/// It runs on the hosts of the group `rdma`. A compute node there gets jobs only while a link is up.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

impl Service for Rdma {
    const ROLE: &str = "rdma";
    const SWITCH: Switch = Switch::Groups(&[RDMA]);
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            asks_first: true,
            ..Self::for_image(settings, node)?
        };
        manifest.add(Phase::Services, service);
        if needs_link(node)? {
            manifest.add(Phase::Portal, node_rdma::Args {});
        }
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let (facts, rdma) = (node.facts()?, &node.distribution()?.rdma);
        let mut service = node_service::Args {
            files: vec![file("/etc/security/limits.d/muster-rdma.conf", LIMITS).quietly()],
            ..Default::default()
        };
        if facts.container {
            return Ok(service);
        }
        service.packages = strings(rdma.packages);
        service.lines = Vec::from_iter(rdma.open_mpi_settings.into_iter().flat_map(|path| {
            OPEN_MPI.map(|line| Line {
                path: path.into(),
                line: line.into(),
                first: false,
            })
        }));
        if rdma.has_cloud_kernel {
            service
                .files
                .push(file("/etc/default/grub.d/muster-rdma.cfg", PREFERENCE));
            service
                .files
                .push(file("/etc/systemd/system/muster-rdma-kernel.service", UNIT));
        }
        if let Some(architecture) = node_rdma::cloud_kernel(&facts.kernel) {
            service.packages.push(format!("linux-image-{architecture}"));
            service.units.push(Unit::started("muster-rdma-kernel"));
        }
        Ok(service)
    }
}

/// A container has no fabric, so that a production inventory can be tried on `local`.
pub fn needs_link(node: &Context) -> Result<bool, Lacks> {
    Ok(node.runs(Rdma::NAME) && !node.facts()?.container)
}
