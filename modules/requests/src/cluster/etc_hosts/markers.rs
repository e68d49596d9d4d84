//! The lines that begin and end the block.

pub const BEGIN: &str = "# BEGIN muster.hpc.etc_hosts";

pub const END: &str = "# END muster.hpc.etc_hosts";

pub fn is_marker(line: &[u8]) -> bool {
    is(line, BEGIN) || is(line, END)
}

pub fn is(line: &[u8], marker: &str) -> bool {
    trimmed(line) == marker
}

pub fn trimmed(piece: &[u8]) -> &str {
    let text = str::from_utf8(piece).unwrap_or_default();
    text.trim_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}')
}
