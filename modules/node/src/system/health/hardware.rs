//! The memory and GPUs that the node should have.

use std::path::Path;

use muster_protocol::Program;

use super::Fault;
use crate::system::host::bounded::{self, Ending};
use crate::system::host::machine;
use crate::system::systemd::systemctl;

const FABRIC_MANAGER: &str = "/etc/systemd/system/nvidia-fabricmanager.service.d/muster.conf";
const REPLACE: &str =
    "adhoc/reboot.yml --limit {hosts}; if it stays, provision.yml -e cluster_replace={hosts}";
/// The kernel, and the room for a crash dump, take up to this and a tenth of the rest.
const KERNELS_MIB: u64 = 512;

pub fn memory(expected_mib: u64) -> Option<Fault> {
    let has = machine::measure().ok()?.memory_mib;
    (has + KERNELS_MIB < expected_mib / 10 * 9).then(|| {
        Fault::new(
            format!("it has only {has} of {expected_mib} MiB of memory"),
            REPLACE,
        )
    })
}

pub fn gpus(count: u32) -> Option<Fault> {
    let fault = |cause: String| Some(Fault::new(cause, REPLACE));
    if let Some(number) = (0..count).find(|it| !Path::new(&format!("/dev/nvidia{it}")).exists()) {
        return fault(format!("GPU {number} is missing"));
    }
    // Without it, CUDA does not start on a machine with NVSwitch.
    if Path::new(FABRIC_MANAGER).exists()
        && systemctl("is-active")
            .arg("nvidia-fabricmanager")
            .run()
            .is_err()
    {
        return Some(Fault::new(
            "Fabric Manager does not run",
            "on {hosts}: sudo systemctl start nvidia-fabricmanager",
        ));
    }
    if count == 0
        || Program::new("sh")
            .args(["-c", "command -v nvidia-smi"])
            .run()
            .is_err()
    {
        return None;
    }
    // A device file outlasts a GPU that has fallen off the bus.
    let listed = match bounded::run(Program::new("nvidia-smi").arg("--list-gpus"), 20) {
        Ending::Succeeded(listed) | Ending::Failed(listed) => listed,
        Ending::Hung => String::new(),
    };
    let answering = listed.lines().filter(|it| it.starts_with("GPU")).count();
    if answering < count as usize {
        return fault(format!("only {answering} of {count} GPUs answer"));
    }
    let query = [
        "--query-gpu=index,ecc.errors.uncorrected.volatile.total",
        "--format=csv,noheader",
    ];
    let errors = bounded::printed(Program::new("nvidia-smi").args(query), 20)?;
    fault(format!(
        "GPU {} has memory errors that ECC could not correct",
        first_with_errors(&errors)?
    ))
}

/// A GPU without ECC has `[N/A]`.
fn first_with_errors(table: &str) -> Option<&str> {
    let mut rows = table.lines().filter_map(|line| line.split_once(", "));
    rows.find(|(_, count)| count.parse::<u64>().is_ok_and(|it| it > 0))
        .map(|(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_without_ecc_has_no_errors() {
        assert_eq!(first_with_errors("0, [N/A]\n1, 0\n"), None);
        assert_eq!(first_with_errors("0, 0\n1, 12\n"), Some("1"));
    }
}
