//! Each distribution's packages, paths and units. A new distribution is one more table.

mod debian;
mod enterprise_linux;
mod table;

use muster_requests::node_facts::Family;

pub use table::Distribution;

pub const FAMILIES: [Family; 3] = [Family::Debian, Family::El8, Family::El9];

impl Distribution {
    pub fn of(family: Family) -> &'static Self {
        match family {
            Family::Debian => &debian::DEBIAN,
            Family::El8 => &enterprise_linux::EL8,
            Family::El9 => &enterprise_linux::EL9,
        }
    }
}
