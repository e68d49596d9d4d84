//! Each distribution's packages, paths and units. A new distribution is one more table.

mod debian;
mod enterprise_linux;
mod maker;
mod table;
mod ubuntu;

use std::collections::BTreeSet;

use muster_requests::node_facts::Family;

pub use debian::SCHEDMD;
pub use maker::{Maker, Packages};
pub use table::{Distribution, Slurm};

pub const FAMILIES: [Family; 7] = [
    Family::Debian,
    Family::Debian14,
    Family::Ubuntu24,
    Family::Ubuntu26,
    Family::El8,
    Family::El9,
    Family::El10,
];

impl Distribution {
    pub fn of(family: Family) -> &'static Self {
        match family {
            Family::Debian | Family::Debian14 => &debian::DEBIAN,
            Family::Ubuntu24 => &ubuntu::UBUNTU_24,
            Family::Ubuntu26 => &ubuntu::UBUNTU_26,
            Family::El10 => &enterprise_linux::EL10,
            Family::El8 => &enterprise_linux::EL8,
            Family::El9 => &enterprise_linux::EL9,
        }
    }
}

/// The packages of which one gives a node's version of Slurm.
pub fn slurm_names() -> BTreeSet<&'static str> {
    let tables = FAMILIES
        .map(|family| &Distribution::of(family).slurm)
        .into_iter()
        .chain([&SCHEDMD]);
    tables.map(|it| it.common[0]).collect()
}
