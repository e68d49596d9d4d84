//! How a command is run as root on a machine that Muster did not make.

use std::path::PathBuf;

/// The line that follows the password. sudo may not read the password, which must never reach the command.
const END_OF_PASSWORD: &str = "muster-end-of-password";
/// Runs on the deploy host: the file `$0` goes before the standard input of ssh.
const SEND_PASSWORD: &str = r#"exec "$@" < <(exec cat -- "$0" - 2>/dev/null)"#;
/// The first copy of the password is tried alone, since sudo would take the next lines for further tries of a wrong one.
const TAKE_PASSWORD: &str = r#"IFS= read -r password; printf '%s\n' "$password" | sudo -S -p '' true || exit
exec sudo -S -p '' sh -c 'while IFS= read -r line && [ "$line" != "$0" ]; do :; done; exec "$@"' "$@""#;

#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    /// The program and its arguments, to which a shell command is added: ssh, or a shell for the deploy host itself.
    pub ssh: Vec<String>,
    pub privilege: Privilege,
    /// The `ansible_ssh_extra_args` with which a hook checks the host key as Muster does, unless ssh's own files do.
    pub extra_args: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Privilege {
    Root,
    Sudo,
    /// The file holds [`password_lines`].
    SudoWithPassword(PathBuf),
}

pub fn password_lines(password: &str) -> String {
    format!("{password}\n{password}\n{END_OF_PASSWORD}\n")
}

impl Login {
    /// The ssh that passes a connection on. The deploy host itself needs none.
    pub fn forwarding_to(&self, target: &str) -> Option<Vec<String>> {
        let (before, host) = self
            .ssh
            .split_at(self.ssh.iter().rposition(|it| it == "--")?);
        Some([before, &["-W".into(), target.into()], host].concat())
    }

    pub fn as_root(&self, words: &[&str]) -> Result<Vec<String>, shlex::QuoteError> {
        let (here, there): (Vec<String>, &[&str]) = match &self.privilege {
            Privilege::Root => (Vec::new(), &[]),
            Privilege::Sudo => (Vec::new(), &["sudo", "-n"]),
            Privilege::SudoWithPassword(file) => (
                vec![
                    "bash".into(),
                    "-c".into(),
                    SEND_PASSWORD.into(),
                    file.display().to_string(),
                ],
                &["/bin/sh", "-c", TAKE_PASSWORD, "sh", END_OF_PASSWORD],
            ),
        };
        let remote = format!(
            "exec {}",
            shlex::try_join(there.iter().chain(words).copied())?
        );
        Ok([here, self.ssh.clone(), vec![remote]].concat())
    }
}
