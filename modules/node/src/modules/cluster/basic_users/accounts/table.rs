//! One of the colon-separated account files. A line that is not set keeps its bytes.

use std::collections::HashMap;

#[derive(Clone)]
pub struct Table {
    /// `None` for a removed line.
    lines: Vec<Option<Vec<u8>>>,
    places: HashMap<String, Vec<usize>>,
    lines_read: usize,
    width: usize,
}

impl Table {
    pub fn parse(bytes: &[u8], width: usize) -> Self {
        let mut table = Self {
            lines: Vec::new(),
            places: HashMap::new(),
            lines_read: 0,
            width,
        };
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            table.push(line.strip_suffix(b"\n").unwrap_or(line).to_vec());
        }
        table.lines_read = table.lines.len();
        table
    }

    fn push(&mut self, line: Vec<u8>) {
        if let Some(name) = name_of(&line) {
            self.places.entry(name).or_default().push(self.lines.len());
        }
        self.lines.push(Some(line));
    }

    fn fields(&self, line: &[u8]) -> Vec<String> {
        let line = String::from_utf8_lossy(line);
        let mut fields: Vec<_> = line.trim_end().split(':').map(String::from).collect();
        fields.resize(self.width, String::new());
        fields
    }

    /// Always as many fields as the file should have.
    pub fn get(&self, name: &str) -> Option<Vec<String>> {
        let place = *self.places.get(name)?.first()?;
        Some(self.fields(self.lines[place].as_ref()?))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    pub fn rows(&self) -> impl Iterator<Item = Vec<String>> {
        let entries = self.lines.iter().flatten();
        let entries = entries.filter(|line| name_of(line).is_some());
        entries.map(|line| self.fields(line))
    }

    pub fn set(&mut self, fields: Vec<String>) {
        if self.get(&fields[0]).as_ref() == Some(&fields) {
            return;
        }
        let line = fields.join(":").into_bytes();
        match self.places.get(&fields[0]) {
            Some(places) => self.lines[places[0]] = Some(line),
            None => self.push(line),
        }
    }

    pub fn remove(&mut self, name: &str) {
        for place in self.places.remove(name).unwrap_or_default() {
            self.lines[place] = None;
        }
    }

    /// New entries go above the NIS lines, which would hide them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (read, added) = self.lines.split_at(self.lines_read);
        let is_nis = |line: &Option<Vec<u8>>| matches!(line.as_deref(), Some([b'+' | b'-', ..]));
        let (local, nis) = read.split_at(read.iter().position(is_nis).unwrap_or(read.len()));
        let mut bytes = Vec::new();
        for line in local.iter().chain(added).chain(nis).flatten() {
            bytes.extend(line);
            bytes.push(b'\n');
        }
        bytes
    }

    /// Each entry that differs, as it was in `earlier` and as it is here. Empty stands for missing.
    pub fn changes_since(&self, earlier: &Self) -> Vec<(Vec<String>, Vec<String>)> {
        let show = |line: Option<&Vec<u8>>| line.map(|line| self.fields(line)).unwrap_or_default();
        let pairs = self.lines.iter().enumerate().map(|(place, line)| {
            let before = earlier.lines.get(place).and_then(Option::as_ref);
            (before, line.as_ref())
        });
        pairs
            .filter(|(before, after)| before != after)
            .map(|(before, after)| (show(before), show(after)))
            .collect()
    }
}

fn name_of(line: &[u8]) -> Option<String> {
    let name = &line[..line.iter().position(|byte| *byte == b':')?];
    let is_entry = !matches!(name, [] | [b'#' | b'+' | b'-', ..]);
    is_entry.then(|| String::from_utf8_lossy(name).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(line: &str) -> Vec<String> {
        line.split(':').map(String::from).collect()
    }

    #[test]
    fn other_lines_keep_their_bytes_and_new_ones_go_above_nis() {
        let mut table = Table::parse(b"# note\nold:\xe9:1\n\nbad\n+::", 3);
        table.set(row("new:x:2"));
        assert_eq!(
            table.to_bytes(),
            b"# note\nold:\xe9:1\n\nbad\nnew:x:2\n+::\n"
        );
    }

    #[test]
    fn removing_a_name_removes_its_duplicates() {
        let mut table = Table::parse(b"a:x:1\nb:x:2\na:x:3\n", 3);
        table.remove("a");
        assert_eq!(table.to_bytes(), b"b:x:2\n");
    }

    #[test]
    fn setting_what_is_there_is_no_change() {
        let earlier = Table::parse(b"a:x:1\r\n", 3);
        let mut table = earlier.clone();
        table.set(row("a:x:1"));
        assert!(table.changes_since(&earlier).is_empty());
    }
}
