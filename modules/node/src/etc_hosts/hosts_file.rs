//! Puts the block into a hosts file. Works on bytes: the other lines need not be UTF-8.

use std::net::IpAddr;

use super::table::Table;

const BEGIN: &str = "# BEGIN muster.hpc.etc_hosts";
const END: &str = "# END muster.hpc.etc_hosts";
const BOM: &[u8] = "\u{feff}".as_bytes();

pub fn is_marker(line: &[u8]) -> bool {
    is(line, BEGIN) || is(line, END)
}

fn is(line: &[u8], marker: &str) -> bool {
    line.trim_ascii() == marker.as_bytes()
}

pub fn merge(file: &[u8], table: &Table) -> Vec<u8> {
    let text = file.strip_prefix(BOM).unwrap_or(file);
    let (lines, place) = outside_blocks(text);
    let (above, below) = lines.split_at(place.unwrap_or(lines.len()));

    let mut merged = file[..file.len() - text.len()].to_vec();
    let start = merged.len();
    merged.extend(above.iter().flat_map(|line| corrected(line, table)));
    if !table.text.is_empty() {
        if merged.len() > start && !merged.ends_with(b"\n") {
            merged.push(b'\n');
        }
        merged.extend(format!("{BEGIN}\n{}{END}\n", table.text).bytes());
    }
    merged.extend(below.iter().flat_map(|line| corrected(line, table)));
    merged
}

/// The lines that are not the module's, and where among them the first block stood.
///
/// Only two neighbouring markers make a block. A lone one is dropped, so that it cannot pair with
/// a later one and swallow the lines in between.
fn outside_blocks(text: &[u8]) -> (Vec<&[u8]>, Option<usize>) {
    let mut lines = Vec::new();
    let (mut opened, mut place) = (None, None);
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        if is(line, BEGIN) {
            opened = Some(lines.len());
        } else if !is(line, END) {
            lines.push(line);
        } else if let Some(start) = opened.take() {
            lines.truncate(start);
            place.get_or_insert(start);
        }
    }
    (lines, place)
}

/// The line without the names that it gets wrong. With no name left, only its comment stays.
fn corrected(line: &[u8], table: &Table) -> Vec<u8> {
    let comment_start = line.iter().position(|byte| *byte == b'#');
    let (entry, comment) = line.split_at(comment_start.unwrap_or(line.len()));
    let words = entry.trim_ascii_end();
    // Each word comes with the blanks before it.
    let mut pieces = words.chunk_by(|a, b| a.is_ascii_whitespace() || !b.is_ascii_whitespace());
    let first = pieces.next().unwrap_or_default();
    let Ok(address) = word(first).parse::<IpAddr>() else {
        return line.to_vec();
    };
    let (wrong, right): (Vec<_>, Vec<_>) =
        pieces.partition(|piece| table.contradicts(word(piece), address));
    match (wrong.is_empty(), right.is_empty()) {
        (true, _) => line.to_vec(),
        (false, true) if is_marker(comment) => Vec::new(),
        (false, true) => comment.to_vec(),
        (false, false) => [first, &right.concat(), &line[words.len()..]].concat(),
    }
}

fn word(piece: &[u8]) -> &str {
    str::from_utf8(piece.trim_ascii()).unwrap_or_default()
}
