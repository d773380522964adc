//! The token and the port, as the state folder keeps them.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{Error, IoContext, Result};

const TOKEN_FILE: &str = "web.token";
const PORT_FILE: &str = "web.port";
const TOKEN_BYTES: usize = 32;

#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// The one that is kept, or else a new one.
    pub(super) fn obtain(folder: &Path) -> Result<Self> {
        if let Some(kept) = Self::kept(folder) {
            return Ok(kept);
        }
        let mut random = [0; TOKEN_BYTES];
        getrandom::fill(&mut random).map_err(std::io::Error::other).cannot("draw a token")?;
        let token: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
        write_locked(folder, TOKEN_FILE, &token).map(|_| Self(token))
    }

    /// One that is damaged, or that others could read, does not count.
    fn kept(folder: &Path) -> Option<Self> {
        let path = folder.join(TOKEN_FILE);
        let is_private = path.metadata().ok()?.permissions().mode() & 0o077 == 0;
        let token = fs::read_to_string(path).ok()?.trim().to_owned();
        let is_whole = token.len() == 2 * TOKEN_BYTES && token.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_private && is_whole).then_some(Self(token))
    }

    /// BLAKE3's hashes compare in constant time.
    pub(super) fn matches(&self, given: &str) -> bool {
        blake3::hash(given.as_bytes()) == blake3::hash(self.0.as_bytes())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

pub struct Address {
    pub port: u16,
    pub token: Token,
}

impl Address {
    /// That of the daemon that serves this state folder.
    pub fn find(folder: &Path) -> Result<Self> {
        let served = File::open(folder.join(PORT_FILE)).ok().filter(|file| file.try_lock_shared().is_err());
        let port = served.and_then(|file| std::io::read_to_string(file).ok()?.trim().parse().ok());
        let port = port.ok_or_else(|| {
            Error::failed("no daemon serves the page")
                .hint("start `loopwright daemon`; if one is running, check [web] in agent.toml and its log")
        })?;
        let token = Token::kept(folder).ok_or_else(|| {
            Error::failed(format!("{} is gone, damaged or not private", folder.join(TOKEN_FILE).display()))
                .hint("start the daemon again, which draws a new token")
        })?;
        Ok(Self { port, token })
    }

    /// It can be found until the file is dropped, or the process dies.
    pub(super) fn publish(&self, folder: &Path) -> Result<File> {
        write_locked(folder, PORT_FILE, &self.port.to_string())
    }

    pub fn link(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token.0)
    }
}

/// The file appears whole, with mode 0600.
fn write_locked(folder: &Path, name: &str, line: &str) -> Result<File> {
    let path = folder.join(name);
    let written = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
        writeln!(file, "{line}")?;
        file.as_file().lock()?;
        Ok(file.persist(&path)?)
    });
    written.cannot(format_args!("write {}", path.display()))
}
