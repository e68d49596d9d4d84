//! What users' text may be, where it goes into a configuration file.

/// Letters, digits and the characters of `more`; it cannot be taken for an option.
pub fn is_plain(text: &str, more: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || more.contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(allowed)
}

pub fn is_one_line(text: &str) -> bool {
    !text.contains(char::is_control)
}

pub fn is_url(text: &str, schemes: &[&str]) -> bool {
    let parts = text.split_once("://");
    parts
        .is_some_and(|(scheme, rest)| schemes.contains(&scheme) && is_plain(rest, "-._~:/@%[]+=!*"))
}

/// As it would be had it been saved cleanly; `None` when it holds no block of that kind.
pub fn pem(text: &str, kind: &str) -> Option<String> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let text = String::from_iter(lines.map(|line| format!("{line}\n")));
    (text.contains("-----BEGIN ") && text.contains(&format!("{kind}-----"))).then_some(text)
}
