//! The time, as the agent's memory stores it.

/// In seconds since 1970.
pub fn now() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}
