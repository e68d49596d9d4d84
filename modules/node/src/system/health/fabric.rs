//! The node's RDMA links.

use std::fs;
use std::path::Path;

use muster_requests::node_rdma;

use super::Fault;

const FABRIC: &str = "/sys/class/infiniband";
/// It has a file for each link that has been up. A port that never was has no cable.
const LINKS_SEEN: &str = "/var/lib/muster-links";
pub const REBOOT: &str =
    "run adhoc/reboot.yml --limit {hosts}, which boots a kernel that has all of RDMA's drivers";

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|it| it.file_name().into_string().ok())
        .collect()
}

pub fn fault(needs_link: bool) -> Option<Fault> {
    lost_link().or_else(|| without_link().filter(|_| needs_link))
}

pub fn awaits_reboot() -> bool {
    node_rdma::cloud_kernel(&rustix::system::uname().release().to_string_lossy()).is_some()
}

pub fn without_link() -> Option<Fault> {
    let mend = match awaits_reboot() {
        true => REBOOT,
        false => {
            "look at `rdma link` there, and check its interface, cable and switch; or take it out of the group rdma"
        }
    };
    links_up(Path::new(FABRIC))
        .is_empty()
        .then(|| Fault::new("none of its RDMA links is up", mend))
}

fn lost_link() -> Option<Fault> {
    let link = link_that_is_down(Path::new(FABRIC), Path::new(LINKS_SEEN))?;
    let mend = format!(
        "check its cable and its switch; if it is to stay down, on {{hosts}}: sudo rm {LINKS_SEEN}/{link}"
    );
    Some(Fault::new(format!("the fabric link {link} is down"), mend))
}

fn links_up(devices: &Path) -> Vec<String> {
    let mut up = Vec::new();
    for device in names_in(devices) {
        let ports = devices.join(&device).join("ports");
        let is_up = |port: &String| {
            fs::read_to_string(ports.join(port).join("state")).is_ok_and(|it| it.contains("ACTIVE"))
        };
        up.extend(
            names_in(&ports)
                .into_iter()
                .filter(is_up)
                .map(|port| format!("{device}:{port}")),
        );
    }
    up
}

fn link_that_is_down(devices: &Path, seen: &Path) -> Option<String> {
    let (up, known) = (links_up(devices), names_in(seen));
    for link in up.iter().filter(|it| !known.contains(it)) {
        fs::create_dir_all(seen)
            .and_then(|()| fs::write(seen.join(link), ""))
            .ok();
    }
    known.into_iter().filter(|link| !up.contains(link)).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_link_that_has_been_up_can_be_down() {
        let folder = tempfile::tempdir().unwrap();
        let (devices, seen) = (folder.path().join("devices"), folder.path().join("seen"));
        let with = |states: [&str; 2]| {
            for (port, state) in ["1", "2"].into_iter().zip(states) {
                let port = devices.join("mlx5_0/ports").join(port);
                fs::create_dir_all(&port).unwrap();
                fs::write(port.join("state"), state).unwrap();
            }
            link_that_is_down(&devices, &seen)
        };
        assert_eq!(with(["4: ACTIVE\n", "1: DOWN\n"]), None);
        assert_eq!(
            with(["2: INIT\n", "1: DOWN\n"]).as_deref(),
            Some("mlx5_0:1")
        );
        assert_eq!(with(["4: ACTIVE\n", "1: DOWN\n"]), None);
        fs::remove_dir_all(&devices).unwrap();
        assert_eq!(
            link_that_is_down(&devices, &seen).as_deref(),
            Some("mlx5_0:1")
        );
    }
}
