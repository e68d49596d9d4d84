//! The log on stderr. Each request of a session has its own verbosity.

use std::io;
use std::sync::RwLock;

use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::writer::MakeWriterExt;

static MOST: RwLock<LevelFilter> = RwLock::new(LevelFilter::OFF);

/// Takes the number of Ansible's `-v`.
pub(crate) fn set_verbosity(verbosity: u64) {
    if let Ok(mut most) = MOST.write() {
        *most = match verbosity {
            0 => LevelFilter::OFF,
            1 | 2 => LevelFilter::INFO,
            _ => LevelFilter::DEBUG,
        };
    }
    if verbosity > 0 {
        let is_wanted = |event: &Metadata| MOST.read().is_ok_and(|most| *event.level() <= *most);
        let log = tracing_subscriber::fmt().with_max_level(Level::DEBUG);
        // It fails when an earlier request has set it up.
        log.with_writer(io::stderr.with_filter(is_wanted))
            .try_init()
            .ok();
    }
}
