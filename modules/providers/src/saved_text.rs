//! Text files as editors and shells save them. PowerShell's `>` writes UTF-16.

use std::fs;
use std::io::{Error, ErrorKind, Result};
use std::path::Path;

/// A mark at the file's start tells UTF-16 from UTF-8, and is dropped.
pub fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path)?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged || text.contains('\0') {
        let problem = "it is not text in UTF-8; save it as that";
        return Err(Error::new(ErrorKind::InvalidData, problem));
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_back(bytes: impl IntoIterator<Item = u8>) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, Vec::from_iter(bytes))?;
        read(file.path())
    }

    #[test]
    fn reads_the_same_text_from_each_marked_encoding() {
        let units = || "\u{feff}Zoë\n".encode_utf16();
        for text in [
            read_back("Zoë\n".bytes()),
            read_back("\u{feff}Zoë\n".bytes()),
            read_back(units().flat_map(u16::to_le_bytes)),
            read_back(units().flat_map(u16::to_be_bytes)),
        ] {
            assert_eq!(text.unwrap(), "Zoë\n");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        let unmarked = "Zoe".encode_utf16().flat_map(u16::to_le_bytes);
        for text in [read_back(*b"Zo\xeb"), read_back(unmarked)] {
            assert!(text.unwrap_err().to_string().contains("save it as that"));
        }
    }
}
