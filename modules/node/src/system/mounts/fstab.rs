//! The text of `/etc/fstab`. A line is Muster's when its options have its owner's tag.

use anyhow::{Result, bail};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub source: String,
    pub path: String,
    pub kind: String,
    pub options: Vec<String>,
}

impl Line {
    pub fn is_remote(&self) -> bool {
        self.options.iter().any(|option| option == "_netdev")
    }

    /// `nconnect` is shared by all mounts of one server, so it changes only with a boot.
    pub fn options_of_mount(&self) -> impl Iterator<Item = &String> {
        self.options
            .iter()
            .filter(|option| !option.starts_with("nconnect="))
    }

    /// `/proc/self/mounts` has the same form.
    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split_whitespace().map(unescape);
        Some(Self {
            source: fields.next().filter(|source| !source.starts_with('#'))?,
            path: fields.next()?.trim_end_matches('/').to_owned(),
            kind: fields.next()?,
            options: (fields.next().unwrap_or_default().split(','))
                .map(str::to_owned)
                .collect(),
        })
    }

    /// Tagged, and such that a missing device does not stop a boot.
    pub fn owned_by(mut self, owner: &str) -> Self {
        self.options.extend(["nofail".to_owned(), tag(owner)]);
        self
    }

    pub fn is_musters(&self) -> bool {
        self.options.iter().any(|it| it.starts_with(&tag("")))
    }

    fn text(&self) -> String {
        let options = self.options.join(",");
        let fields = [&self.source, &self.path, &self.kind, &options].map(|field| escape(field));
        format!("{} 0 0\n", fields.join(" "))
    }
}

fn tag(owner: &str) -> String {
    format!("x-muster.{owner}")
}

const ESCAPES: [(&str, &str); 4] = [
    ("\\", "\\134"),
    (" ", "\\040"),
    ("\t", "\\011"),
    ("\n", "\\012"),
];

fn escape(field: &str) -> String {
    let escapes = ESCAPES.iter();
    escapes.fold(field.to_owned(), |text, (plain, coded)| {
        text.replace(plain, coded)
    })
}

pub fn unescape(field: &str) -> String {
    let escapes = ESCAPES.iter().rev();
    escapes.fold(field.to_owned(), |text, (plain, coded)| {
        text.replace(coded, plain)
    })
}

pub fn lines_of(text: &str, owner: &str) -> Vec<Line> {
    let lines = text.lines().filter_map(Line::parse);
    lines
        .filter(|line| line.options.contains(&tag(owner)))
        .collect()
}

/// Makes `wanted` the owner's lines. They keep their place, since `mount -a` goes in order.
/// Another tool's line is taken over only at the `mounted` paths, which have the wanted source already.
pub fn merge(text: &str, owner: &str, wanted: &[Line], mounted: &[String]) -> Result<String> {
    let mut ours = Some(wanted.iter().map(Line::text).collect::<String>());
    let mut merged = String::new();
    for row in text.lines() {
        match Line::parse(row) {
            Some(line) if line.options.contains(&tag(owner)) => merged.extend(ours.take()),
            Some(line) if mounted.contains(&line.path) && !line.is_musters() => {
                merged.extend(ours.take())
            }
            Some(line) if wanted.iter().any(|it| it.path == line.path) => bail!(
                "/etc/fstab already mounts {} at {}; remove that line, or choose another mount point",
                line.source,
                line.path
            ),
            _ => merged += &format!("{row}\n"),
        }
    }
    merged.extend(ours);
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(path: &str) -> Line {
        let line = Line::parse("/dev/vdb /x xfs noatime").unwrap();
        let path = path.to_owned();
        Line { path, ..line }.owned_by("volumes")
    }

    #[test]
    fn keeps_other_lines_and_its_own_place() {
        let ours = merge(
            "# root\nUUID=1 / ext4 rw 0 1",
            "volumes",
            &[line("/a")],
            &[],
        )
        .unwrap();
        let before = format!("{ours}/a /b none bind,x-muster.nfs 0 0\n");
        assert_eq!(
            merge(&before, "volumes", &[line("/a"), line("/my data")], &[]).unwrap(),
            "# root\nUUID=1 / ext4 rw 0 1\n\
             /dev/vdb /a xfs noatime,nofail,x-muster.volumes 0 0\n\
             /dev/vdb /my\\040data xfs noatime,nofail,x-muster.volumes 0 0\n\
             /a /b none bind,x-muster.nfs 0 0\n"
        );
    }

    #[test]
    fn reads_back_what_it_wrote() {
        let wanted = [line("/my data\\040\n")];
        let text = merge("", "volumes", &wanted, &[]).unwrap();
        assert_eq!(lines_of(&text, "volumes"), wanted);
        assert_eq!(lines_of(&text, "volume"), []);
    }

    #[test]
    fn takes_over_another_line_only_for_the_same_source() {
        let taken = merge(
            "LABEL=a /a ext4 defaults",
            "volumes",
            &[line("/a")],
            &["/a".into()],
        );
        assert_eq!(taken.unwrap(), line("/a").text());
        let error = merge("/dev/sdc /a/ ext4 defaults", "volumes", &[line("/a")], &[]).unwrap_err();
        assert!(error.to_string().contains("already mounts /dev/sdc at /a"));
    }
}
