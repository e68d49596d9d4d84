//! Puts the block into a hosts file. Works on bytes: the other lines need not be UTF-8.

use std::net::IpAddr;

use muster_requests::etc_hosts::Table;
use muster_requests::etc_hosts::markers::{BEGIN, END, is, is_marker, trimmed};

const BOM: &[u8] = "\u{feff}".as_bytes();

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
    let Ok(address) = trimmed(first).parse::<IpAddr>() else {
        return line.to_vec();
    };
    let (wrong, right): (Vec<_>, Vec<_>) =
        pieces.partition(|piece| table.contradicts(trimmed(piece), address));
    match (wrong.is_empty(), right.is_empty()) {
        (true, _) => line.to_vec(),
        (false, true) if is_marker(comment) => Vec::new(),
        (false, true) => comment.to_vec(),
        (false, false) => [first, &right.concat(), &line[words.len()..]].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str =
        "# BEGIN muster.hpc.etc_hosts\n10.0.0.1 cpu-0.hpc cpu-0\n# END muster.hpc.etc_hosts\n";

    fn table() -> Table {
        Table::new(&[], "10.0.0.1 cpu-0.hpc cpu-0", &mut Default::default())
    }

    fn merged(file: &str) -> String {
        String::from_utf8(merge(file.as_bytes(), &table())).unwrap()
    }

    #[test]
    fn a_line_loses_only_the_names_that_it_gets_wrong() {
        for (line, expected) in [
            ("127.0.1.1 cpu-0.hpc cpu-0\n", ""),
            ("127.0.0.1\tlocalhost cpu-0\n", "127.0.0.1\tlocalhost\n"),
            ("::1 cpu-0  ip6-localhost \r\n", "::1  ip6-localhost \r\n"),
            ("  10.9.9.9 CPU-0. old # why\n", "  10.9.9.9 old # why\n"),
            ("10.9.9.9 cpu-0 # why\n", "# why\n"),
        ] {
            assert_eq!(merged(line), format!("{expected}{BLOCK}"));
        }
    }

    #[test]
    fn lines_that_are_not_wrong_stay() {
        let file = "10.0.0.1 cpu-0\nfd00::1 cpu-0\n# 127.0.0.1 cpu-0\n10.9.9.9 cpu-00\nbad cpu-0\n";
        assert_eq!(merged(file), format!("{file}{BLOCK}"));
    }

    #[test]
    fn the_block_keeps_its_place() {
        let file = format!("a\n{BEGIN} \r\n10.9.9.9 gone\r\n{END}\r\nb");
        assert_eq!(merged(&file), format!("a\n{BLOCK}b"));
    }

    #[test]
    fn a_lone_marker_loses_no_line() {
        for file in [
            format!("{BEGIN}\n10.1.1.1 mine\n"),
            format!("10.1.1.1 mine\n{END}\n"),
            format!("{END}\n10.1.1.1 mine\n{BEGIN}\n"),
            format!("{BEGIN}\n10.1.1.1 mine\n{BLOCK}"),
        ] {
            assert_eq!(merged(&file), format!("10.1.1.1 mine\n{BLOCK}"));
        }
    }

    #[test]
    fn an_empty_table_removes_the_block() {
        let file = format!("a\n{BLOCK}b\n");
        assert_eq!(merge(file.as_bytes(), &Table::default()), b"a\nb\n");
    }

    fn random_file(random: &mut fastrand::Rng, pieces: &[&[u8]]) -> Vec<u8> {
        let count = random.usize(..40);
        let chosen: Vec<_> = (0..count)
            .map(|_| *random.choice(pieces).unwrap())
            .collect();
        chosen.concat()
    }

    const NEUTRAL: &[&[u8]] = &[
        b"\n",
        b"\n",
        b"\r\n",
        b" ",
        b"\t",
        b"#",
        b"\xff\xfe",
        b"\0",
        b"\n127.0.1.1 ",
        b"\n::1 ",
        b"\n10.0.0.1 ",
        b" other",
    ];

    #[test]
    fn random_files_without_managed_names_keep_every_byte() {
        for seed in 0..3000 {
            let file = random_file(&mut fastrand::Rng::with_seed(seed), NEUTRAL);
            assert!(merge(&file, &table()).starts_with(&file), "seed {seed}");
        }
    }

    #[test]
    fn random_files_settle_in_one_run_with_one_block_and_no_wrong_name() {
        let ours: &[&[u8]] = &[b" cpu-0 ", b"\n", BEGIN.as_bytes(), END.as_bytes(), BOM];
        let (pieces, table) = ([NEUTRAL, ours, ours].concat(), table());
        for seed in 0..10_000 {
            let file = random_file(&mut fastrand::Rng::with_seed(seed), &pieces);
            let once = merge(&file, &table);
            assert_eq!(merge(&once, &table), once, "seed {seed}");
            let text = String::from_utf8_lossy(&once);
            assert_eq!(text.matches(BLOCK).count(), 1, "seed {seed}");
            for line in text.lines() {
                let entry = line.split('#').next().unwrap_or_default();
                let words: Vec<_> = entry.split_ascii_whitespace().collect();
                if let ["127.0.1.1" | "::1", names @ ..] = &words[..] {
                    assert!(!names.contains(&"cpu-0"), "seed {seed}");
                }
            }
        }
    }
}
