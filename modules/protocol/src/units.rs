//! Sizes and durations that are written with a unit, such as `8G` or `1h`.

/// What a bare number counts. A field names it with `#[schemars(extend("x-unit" = "MiB"))]`.
#[derive(Clone, Copy)]
pub(crate) struct Unit {
    name: &'static str,
    kind: Kind,
    /// In bytes or in seconds.
    size: u64,
}

#[derive(Clone, Copy)]
enum Kind {
    Size,
    Duration,
}

const UNITS: [(&str, Kind, u64); 5] = [
    ("MiB", Kind::Size, 1 << 20),
    ("GB", Kind::Size, 1 << 30),
    ("seconds", Kind::Duration, 1),
    ("hours", Kind::Duration, 3600),
    ("days", Kind::Duration, 86_400),
];

impl Unit {
    pub fn named(given: &str) -> Option<Self> {
        let (name, kind, size) = UNITS.into_iter().find(|(name, ..)| *name == given)?;
        Some(Self { name, kind, size })
    }

    pub fn wanted(self) -> String {
        let example = match self.kind {
            Kind::Size => "a size such as `8G`",
            Kind::Duration if self.size < 86_400 => "a time such as `2h`",
            Kind::Duration => "a time such as `4weeks`",
        };
        format!(
            "a whole number of {}, or {example} that comes to one",
            self.name
        )
    }

    /// Sizes count in 1024s however they are spelt, as Slurm's and the clouds' do.
    pub fn count(self, text: &str) -> Option<i64> {
        let amount = match self.kind {
            _ if !text.ends_with(char::is_alphabetic) => None,
            Kind::Size => parse_size::Config::new()
                .with_binary()
                .parse_size(text)
                .ok(),
            Kind::Duration => humantime::parse_duration(text).ok().map(|it| it.as_secs()),
        };
        let whole = amount.filter(|amount| amount % self.size == 0)?;
        (whole / self.size).try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::Unit;

    #[test]
    fn a_unit_is_converted_exactly_or_not_at_all() {
        let count = |unit, text| Unit::named(unit).unwrap().count(text);
        for spelling in ["8G", "8 GB", "8GiB", "8g", "8192M"] {
            assert_eq!(count("MiB", spelling), Some(8192), "{spelling}");
        }
        assert_eq!(count("GB", "1.5T"), Some(1536));
        assert_eq!(count("seconds", "1h 30m"), Some(5400));
        assert_eq!(count("days", "4weeks"), Some(28));
        for (unit, text) in [
            ("GB", "100M"),
            ("days", "36h"),
            ("days", "ninety"),
            ("MiB", "1h"),
            ("MiB", "1048576.5"),
        ] {
            assert_eq!(count(unit, text), None, "{text}");
        }
    }
}
