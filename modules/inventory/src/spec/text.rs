//! Rules for the text that ends up in host names and config files.

pub fn is_label(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=63).contains(&text.len())
        && text.chars().all(allowed)
        && !text.starts_with('-')
        && !text.ends_with('-')
}

pub fn is_domain(text: &str) -> bool {
    text.split('.').all(is_label)
}

/// Not empty, and only letters, digits and the given punctuation.
pub fn is_word(text: &str, punctuation: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    !text.is_empty() && text.chars().all(allowed)
}

/// A name as typed or read from a file, without the white space around it.
pub(super) fn trimmed(text: &Option<String>) -> Option<String> {
    let text = text.as_deref()?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

/// The values that occur more than once.
pub(super) fn repeated<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    values
        .into_iter()
        .filter_map(|value| seen.replace(value))
        .collect()
}

/// The names whose condition holds.
pub(super) fn those_set<const N: usize>(
    variables: [(&'static str, bool); N],
) -> impl Iterator<Item = &'static str> {
    variables
        .into_iter()
        .filter_map(|(name, set)| set.then_some(name))
}
