//! Environment variables, with `.env` filling the gaps.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::providers::PROVIDERS;
use crate::error::Result;
use crate::text::{pattern, read_input};

/// The variable that names an endpoint, with those that belong to it.
pub(super) const LLM: [&str; 3] = ["LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL_ID"];

pub const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
pub const GITHUB_ENTERPRISE_TOKENS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
pub const GITEA_TOKENS: [&str; 2] = ["GITEA_TOKEN", "FORGEJO_TOKEN"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub dotenv: BTreeMap<String, String>,
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.dotenv.keys()).finish()
    }
}

impl Environment {
    pub(super) fn load(file: &Path) -> Result<Self> {
        // A folder named `.env` is a virtual environment.
        Ok(if file.is_file() { Self { dotenv: parse_dotenv(&read_input(file)?) } } else { Self::default() })
    }

    /// A project's `.env` over the user's. Where the project names another endpoint, the user's key stays behind.
    pub(super) fn over(&self, user: &Self, file_names_endpoint: bool) -> Self {
        let mut merged = self.clone();
        merged.dotenv.retain(|name, value| !value.trim().is_empty() || user.saved(name).is_none());
        let moves = |url: &str| merged.saved(url).is_some_and(|own| !own.is_empty() && user.saved(url) != Some(own));
        let llm = LLM.into_iter().filter(|_| file_names_endpoint || moves(LLM[0]));
        let moved = PROVIDERS.into_iter().filter(|provider| moves(provider.url_variable));
        let left_behind: Vec<_> = llm.chain(moved.flat_map(|it| [it.url_variable, it.key_variable])).collect();
        let is_hidden =
            |name: &str| merged.saved(name).is_some() || left_behind.iter().any(|left| left.eq_ignore_ascii_case(name));
        // Under such a name a value sets nothing, yet is kept secret.
        let renamed = |name: &String| if is_hidden(name) { format!("; user {name}") } else { name.clone() };
        let users: Vec<_> = user.dotenv.iter().map(|(name, value)| (renamed(name), value.clone())).collect();
        merged.dotenv.extend(users);
        merged
    }

    pub fn get(&self, name: &str) -> Option<String> {
        std::env::var(name).ok().or_else(|| self.saved(name).cloned())
    }

    /// The name as it is spelt, or else in any letter case.
    pub(super) fn saved(&self, name: &str) -> Option<&String> {
        let loosely = || self.dotenv.iter().find(|(saved, _)| saved.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        self.dotenv.get(name).or_else(loosely)
    }

    /// False where the key is from `.env`, and the process overrides the URL that stands beside it there.
    pub(super) fn goes_with(&self, key: &str, url: &str) -> bool {
        std::env::var_os(key).is_some() || self.saved(url).is_none_or(|saved| Some(saved) == self.get(url).as_ref())
    }

    pub fn non_empty(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}

/// The file usually belongs to the user's own program, so a line in another dialect is no error.
pub fn parse_dotenv(text: &str) -> BTreeMap<String, String> {
    // Any other word before a name stays part of it: `; NAME=value` sets nothing, yet its value is kept secret.
    let entry = pattern!(
        r#"(?mRx)
        ^ [\s\u{feff}]* (?i: (?:export|set|env|readonly|local|(?:declare|typeset)(?:\ -x)?|-) \s+ | \$env: )?
        ([^\#=\s] [^=\n]*?) (?: = | :[\ \t] )
        (?: [\s&&[^\n]]* ( "(?:\\[\s\S]|[^"\\])*" | '[^']*' | [“„‘].*?[”“’‘] ) ;? [\s&&[^\n]]* (?:\#.*)?
          | (.*?) (?: [\s&&[^\n]]+ \#.* )?
        ) $"#
    );
    let entries = entry.captures_iter(text).map(|found| found.extract().1);
    entries.map(|[name, value]| (name.trim().trim_matches('"').to_owned(), unquoted(value.trim()))).collect()
}

fn unquoted(value: &str) -> String {
    if let Some(found) = pattern!("^[“„‘](.*)[”“’‘]$").captures(value) {
        return found[1].to_owned();
    }
    // dotenvy would expand `$NAME` inside a password.
    let line = (!value.contains('$')).then(|| format!("NAME={value}"));
    let parsed = line.and_then(|line| dotenvy::from_read_iter(line.as_bytes()).next()?.ok());
    parsed.map_or_else(|| value.trim_matches(['"', '\'']).to_owned(), |(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_ends_where_its_writer_meant_it_to() {
        let cases = [
            ("pa$word # mine", "pa$word"),
            (r#""pa$word" # mine"#, "pa$word"),
            ("plain # costs $5", "plain"),
            ("two words # mine", "two words"),
            (r"C:\Users\me # mine", r"C:\Users\me"),
            (r#""a # b""#, "a # b"),
            ("a#b=c: d", "a#b=c: d"),
            (r#""say \"hi\"\n""#, "say \"hi\"\n"),
            ("\"one\nINNER=two\"", "one\nINNER=two"),
            ("\"unclosed", "unclosed"),
            ("it's", "it's"),
            (" # nothing", ""),
            ("", ""),
        ];
        for (written, meant) in cases {
            let read = parse_dotenv(&format!("# A=0\n\nA={written}\r\nB=\"next\"\r\n"));
            assert_eq!(read, [("A".into(), meant.into()), ("B".into(), "next".into())].into(), "{written}");
        }
    }

    #[test]
    fn no_line_hides_the_one_before_it() {
        let pieces = ["A", "=", ": ", "\"", "'", "“", "”", "#", "$", "\\", " ", "\n", "\r", "export ", "界"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let noise: String = (0..12).filter_map(|_| random.choice(pieces)).collect();
            assert_eq!(parse_dotenv(&format!("FIRST=1\n{noise}"))["FIRST"], "1", "{noise:?}");
        }
    }
}
