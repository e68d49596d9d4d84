//! Checks that several services make.

use muster_protocol::faults::Faults;
use muster_requests::node_service::is_package_name;

/// A module's check names its own arguments. `names` gives the variable that each stands for.
pub fn under_variables(
    names: &[(&str, &str)],
    faults: &mut Faults,
    check: impl FnOnce(&mut Faults),
) {
    let mut found = Faults::default();
    check(&mut found);
    for (path, problem) in found.into_pairs() {
        let renamed = |(argument, variable): &(&str, &str)| {
            Some(format!("{variable}{}", path.strip_prefix(argument)?))
        };
        faults.add(
            names.iter().find_map(renamed).as_ref().unwrap_or(&path),
            problem,
        );
    }
}

pub fn require<T>(group: &str, variable: &str, value: &Option<T>, faults: &mut Faults) {
    if value.is_none() {
        faults.add(variable, format!("the group {group} needs it; set it"));
    }
}

pub fn check_packages<'a>(
    variable: &str,
    names: impl IntoIterator<Item = &'a String>,
    faults: &mut Faults,
) {
    for (index, name) in names.into_iter().enumerate() {
        if !is_package_name(name) {
            faults.add(
                format!("{variable}[{index}]"),
                "it is not a package's name; give names alone, one to an entry",
            );
        }
    }
}
