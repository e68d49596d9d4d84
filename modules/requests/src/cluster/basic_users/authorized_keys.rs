//! The text of `authorized_keys`.
//!
//! Each line that the module wrote ends with a tag. So the record of what to remove later is in the
//! file itself: it changes in the same step as the keys, and outlives a rebuild of the host.

use std::collections::HashSet;

use anyhow::{Result, bail};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use muster_protocol::public_keys;
use sha2::{Digest, Sha256};
use ssh_key::PublicKey;

pub const MOST_KEYS: usize = 100;
/// With `MOST_KEYS`, this keeps a file below the size that is read back.
const LONGEST_LINE: usize = 8192;
const TAG: &str = "muster-managed-v";
const FORMAT: u32 = 1;

#[derive(Clone)]
pub struct Key {
    /// The key itself, without options and comment.
    blob: Vec<u8>,
    line: String,
}

impl Key {
    /// `[options] type base64 [comment]`
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.starts_with('#') {
            return None;
        }
        let blob = blob_at(line).or_else(|| blob_at(after_options(line)?))?;
        let line = line.to_owned();
        Some(Self { blob, line })
    }

    pub fn is_same_key(&self, other: &Self) -> bool {
        self.blob == other.blob
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    /// Its comment, or else its fingerprint.
    pub fn label(&self) -> String {
        let after_key = self.line.split_once(&STANDARD.encode(&self.blob));
        match after_key.map_or("", |(_, comment)| comment.trim()) {
            "" => format!(
                "SHA256:{}",
                STANDARD_NO_PAD.encode(Sha256::digest(&self.blob))
            ),
            comment => comment.replace(char::is_control, " "),
        }
    }

    /// Whether it can be written as one line that is read back as it is.
    pub fn is_writable(&self) -> bool {
        let is_odd = |c: char| c.is_control() && c != '\t';
        self.line.len() <= LONGEST_LINE && !self.line.contains(is_odd)
    }

    fn tagged(&self) -> String {
        let mut line = self.line.as_str();
        // It may have been copied from a file of ours.
        while format_of(line).is_some() {
            line = line
                .trim_end_matches(|c: char| !c.is_whitespace())
                .trim_end();
        }
        format!("{line} {TAG}{FORMAT}\n")
    }
}

fn blob_at(text: &str) -> Option<Vec<u8>> {
    let mut words = text.split_ascii_whitespace();
    let (key_type, blob) = (words.next()?, STANDARD.decode(words.next()?).ok()?);
    let key = PublicKey::from_bytes(&blob).ok()?;
    (key.algorithm().as_str() == key_type).then_some(blob)
}

/// Options end at the first blank outside quotes.
fn after_options(line: &str) -> Option<&str> {
    let mut quoted = false;
    let mut previous = ' ';
    for (place, c) in line.char_indices() {
        match c {
            '"' if previous != '\\' => quoted = !quoted,
            ' ' | '\t' if !quoted => return Some(&line[place..]),
            _ => {}
        }
        previous = c;
    }
    None
}

fn format_of(line: &str) -> Option<u32> {
    let last_word = line.split_whitespace().next_back()?;
    last_word.strip_prefix(TAG)?.parse().ok()
}

/// The keys in a `public_key` value.
pub fn parse_listed(text: &str) -> Result<Vec<Key>, String> {
    let parse = |line: &str| Key::parse(line).filter(Key::is_writable);
    let lines = public_keys::lines(text, |line| parse(line).is_some())?;
    Ok(lines.iter().filter_map(|line| parse(line)).collect())
}

#[derive(Default)]
pub struct Merged {
    pub bytes: Vec<u8>,
    /// The module's own lines, for a diff; the user's are nobody else's business.
    pub ours_before: String,
    pub ours_after: String,
}

/// Makes the tagged lines those of `wanted`. An untagged line stays unless its key is wanted.
pub fn merge(file: &[u8], wanted: &[Key]) -> Result<Merged> {
    let mut merged = Merged::default();
    let mut placed = HashSet::new();
    let mut place = |merged: &mut Merged, blob: &[u8]| {
        // One key may be listed several times, with different options.
        for line in wanted
            .iter()
            .filter(|key| key.blob == blob)
            .map(Key::tagged)
        {
            if placed.insert(line.clone()) {
                if merged.bytes.last().is_some_and(|last| *last != b'\n') {
                    merged.bytes.push(b'\n');
                }
                merged.bytes.extend(line.bytes());
                merged.ours_after.push_str(&line);
            }
        }
    };
    for line in file.split_inclusive(|byte| *byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let Some(key) = Key::parse(&text) else {
            merged.bytes.extend(line);
            continue;
        };
        match format_of(&text) {
            Some(FORMAT) => {
                let shown = key.line.replace(char::is_control, " ");
                merged.ours_before.push_str(&(shown + "\n"));
            }
            Some(format) => {
                bail!("authorized_keys has a line of format {format}, from a newer Muster")
            }
            None if wanted.iter().any(|other| other.is_same_key(&key)) => {}
            None => merged.bytes.extend(line),
        }
        place(&mut merged, &key.blob);
    }
    for key in wanted {
        place(&mut merged, &key.blob);
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use ssh_key::public::{Ed25519PublicKey, KeyData};

    use super::*;

    fn line(number: u8) -> String {
        let key = PublicKey::from(KeyData::Ed25519(Ed25519PublicKey([number; 32])));
        key.to_openssh().unwrap()
    }

    fn merged(file: &str, wanted: &str) -> String {
        let bytes = merge(file.as_bytes(), &parse_listed(wanted).unwrap());
        String::from_utf8(bytes.unwrap().bytes).unwrap()
    }

    #[test]
    fn options_may_hold_blanks_quotes_and_other_keys() {
        let text = format!(r#"command="echo \" {} ",no-pty {} Zoë"#, line(1), line(2));
        let key = Key::parse(&text).unwrap();
        assert!(key.is_same_key(&Key::parse(&line(2)).unwrap()));
    }

    #[test]
    fn damaged_keys_are_refused() {
        let good = line(1);
        for bad in [
            &good[..good.len() - 4],
            &good.replace("ssh-ed25519", "ssh-rsa"),
            &format!("command=\"open {good}"),
            &format!("{good} a\rb"),
            "-----BEGIN OPENSSH PRIVATE KEY-----",
        ] {
            assert!(parse_listed(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_key_that_is_folded_anywhere_is_the_same_key() {
        let (whole, second) = (format!("no-pty {} ann@laptop", line(1)), line(2));
        let clean = merged("", &format!("{whole}\n{second}"));
        let (after_type, before_comment) = ("no-pty ssh-ed25519".len(), whole.rfind(' ').unwrap());
        for place in after_type..=before_comment {
            // YAML's `>` makes a fold a space, and `|` keeps it.
            for fold in [" ", "\n", "\r\n  "] {
                let (head, tail) = whole.split_at(place);
                let folded = format!("{}{fold}{}\n{second}", head.trim_end(), tail.trim_start());
                assert_eq!(merged("", &folded), clean, "{folded}");
            }
        }
    }

    #[test]
    fn a_refusal_gives_the_reason() {
        let key = line(1);
        let utf16 = String::from_iter(key.chars().flat_map(|c| [c, '\0']));
        for (text, reason) in [
            (
                &*format!("{}\n{}", &key[..40], line(2)),
                "(line 1); part of it is missing",
            ),
            (&utf16, "UTF-16"),
            ("---- BEGIN SSH2 PUBLIC KEY ----", "ssh-keygen -i"),
            ("PuTTY-User-Key-File-3: ssh-ed25519", "a private key"),
            ("keys/ann.pub", "not the file's name"),
        ] {
            let said = parse_listed(text).err().unwrap();
            assert!(said.contains(reason), "{said}");
        }
    }

    #[test]
    fn a_listed_key_that_is_already_there_is_taken_over() {
        let taken_over = merged(&format!("{} old\n{}", line(1), line(2)), &line(1));
        assert_eq!(merged(&taken_over, ""), line(2));
    }

    #[test]
    fn a_tag_is_never_doubled() {
        let tagged = merged("", &line(1));
        assert_eq!(merged("", &tagged), tagged);
    }

    #[test]
    fn a_newer_format_is_refused() {
        assert!(merge(format!("{} {TAG}2", line(1)).as_bytes(), &[]).is_err());
    }

    #[test]
    fn random_files_keep_the_users_lines_through_any_lists() {
        let theirs = [line(10), line(11)];
        let plain: &[&[u8]] = &[
            b"\n", b"\n", b"\r\n", b" ", b"#", b"\"", b"\\", b"\xff", b"x",
        ];
        let pieces = [plain, &[theirs[0].as_bytes(), theirs[1].as_bytes()]].concat();
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut original: Vec<u8> = (0..random.usize(..20))
                .flat_map(|_| random.choice(&pieces).unwrap().to_vec())
                .collect();
            original.push(b'\n');
            let mut file = original.clone();
            for _ in 0..3 {
                let wanted: Vec<_> = (0..random.usize(..4))
                    .map(|_| {
                        let options = random.choice(["", "no-pty ", "from=\"a b\" "]).unwrap();
                        Key::parse(&format!("{options}{}", line(random.u8(..3)))).unwrap()
                    })
                    .collect();
                file = merge(&file, &wanted).unwrap().bytes;
                assert_eq!(merge(&file, &wanted).unwrap().bytes, file, "seed {seed}");
                let added = str::from_utf8(file.strip_prefix(&original[..]).unwrap()).unwrap();
                let added: HashSet<_> = added.split_inclusive('\n').map(String::from).collect();
                assert_eq!(
                    added,
                    wanted.iter().map(Key::tagged).collect(),
                    "seed {seed}"
                );
            }
            assert_eq!(merge(&file, &[]).unwrap().bytes, original, "seed {seed}");
        }
    }

    #[test]
    fn randomly_damaged_lines_settle_in_one_run() {
        let wanted = parse_listed(&line(1)).unwrap();
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut file = format!("from=\"a\" {} é\n{} {TAG}1\n", line(1), line(2)).into_bytes();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..file.len() - 2);
                file[place] = random.u8(..);
            }
            let once = merge(&file, &wanted).unwrap().bytes;
            assert_eq!(merge(&once, &wanted).unwrap().bytes, once, "seed {seed}");
        }
    }
}
