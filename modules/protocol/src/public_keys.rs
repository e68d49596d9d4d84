//! Text that holds ssh public keys, as people save and paste them.

/// More pieces than the longest key has at 20 characters a line.
const MOST_PIECES: usize = 200;
const TYPE_PREFIXES: [&str; 3] = ["ssh-", "ecdsa-", "sk-"];

/// One line for each key. A key that was folded over lines is joined again, which is safe because
/// a key states its own length. `is_key` says whether one line is a key.
///
/// The error never quotes the text, which may be a private key.
pub fn lines(text: &str, is_key: impl Fn(&str) -> bool) -> Result<Vec<String>, String> {
    let numbered = (1..).zip(
        text.lines()
            .map(|line| line.trim_start_matches('\u{feff}').trim()),
    );
    let numbered = numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let (numbers, lines): (Vec<usize>, Vec<&str>) = numbered.unzip();
    let (mut keys, mut next) = (Vec::new(), 0);
    while next < lines.len() {
        let (mut key, taken) = match is_key(lines[next]) {
            true => (lines[next].to_owned(), 1),
            false => {
                unfolded(&lines[next..], &is_key).ok_or_else(|| problem(text, numbers[next]))?
            }
        };
        next += taken;
        // The fold may come before the comment.
        let is_comment = |line: &&&str| {
            line.contains('@') && !line.contains(char::is_whitespace) && !is_type(line)
        };
        if let Some(comment) = lines.get(next).filter(is_comment) {
            key = format!("{key} {comment}");
            next += 1;
        }
        keys.push(key);
    }
    Ok(keys)
}

fn is_type(word: &str) -> bool {
    TYPE_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// The key that begins on the first line, and how many lines it takes.
fn unfolded(lines: &[&str], is_key: impl Fn(&str) -> bool) -> Option<(String, usize)> {
    let kind = lines[0].split_whitespace().find(|word| is_type(word))?;
    let (options, after_type) = lines[0].split_once(kind)?;
    let mut key = format!("{options}{kind} ");
    let mut pieces = 0;
    for (index, line) in [after_type].iter().chain(&lines[1..]).enumerate() {
        let mut rest = line.trim_start();
        while !rest.is_empty() {
            let (piece, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            (rest, pieces) = (after.trim_start(), pieces + 1);
            key += piece;
            if is_key(&key) {
                let key = format!("{key} {rest}").trim_end().to_owned();
                return is_key(&key).then_some((key, index + 1));
            }
            if pieces == MOST_PIECES {
                return None;
            }
        }
    }
    None
}

fn problem(text: &str, line: usize) -> String {
    let way_out = if text.contains('\0') {
        "it was saved as UTF-16, so save it again as UTF-8"
    } else if text.contains("PRIVATE KEY") || text.contains("PuTTY-User-Key-File") {
        "it is a private key, which must stay with its owner; give the text of its `.pub` file"
    } else if text.contains("BEGIN SSH2 PUBLIC KEY") || text.contains("BEGIN PUBLIC KEY") {
        "it is in another format, as PuTTY saves one; give what `ssh-keygen -i -f FILE` prints (add `-m PKCS8` for PEM)"
    } else if text.split_whitespace().any(is_type) {
        "part of it is missing or changed; copy the whole text of the `.pub` file again"
    } else {
        "give the text of a `.pub` file, which begins with the key's type, and not the file's name"
    };
    format!("is not an OpenSSH public key (line {line}); {way_out}")
}
