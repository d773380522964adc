//! pip's requirements files, and what pip prints.

use std::collections::BTreeMap;

use super::Manager;
use crate::path::RelPath;
use crate::text::pattern;

/// Versions by normalised name.
pub type Versions = BTreeMap<String, String>;

pub fn is_requirements(path: &RelPath) -> bool {
    pattern!(r"(?:^|/)(?:requirements/[^/]+|(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?)\.(?:txt|in)$")
        .is_match(path.as_str())
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(without_comment).filter(|line| !line.is_empty())
}

/// A registry's package, perhaps with a marker: not an option, a URL or a line with hashes.
pub fn is_plain(line: &str) -> bool {
    Manager::Pip.accepts(without_marker(line)) && !line.contains("--") && !line.ends_with('\\')
}

pub fn name(line: &str) -> String {
    let name = pattern!(r"^[\w.-]*").find(line).map_or("", |name| name.as_str());
    pattern!(r"[-_.]+").replace_all(name, "-").to_lowercase()
}

/// The versions that a file fixes.
pub fn pinned(text: &str) -> Versions {
    let version = |line| Some(pattern!(r"^[^=<>~!]+== *([\w.+!]+)$").captures(without_marker(line))?[1].to_owned());
    lines(text).filter_map(|line| Some((name(line), version(line)?))).collect()
}

/// The packages that pip found installed, with all that they need in turn.
pub fn installed(output: &str) -> Versions {
    let found = pattern!(r"(?m)^Requirement already satisfied: (\S+).* \(([\w.+!-]+)\)$").captures_iter(output);
    found.map(|found| (name(&found[1]), found[2].to_owned())).collect()
}

/// `text` with each of `wanted` in place of the line on that package, or at the end.
pub fn with(text: &str, wanted: &[String]) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    wanted.iter().fold(text.to_owned(), |text, wanted| {
        let is_same = |line: &str| is_plain(line) && name(line) == name(wanted);
        if lines(&text).any(is_same) {
            rewrite(&text, |line| is_same(line).then(|| wanted.clone()))
        } else {
            format!("{text}{}{wanted}{end}", if text.is_empty() || text.ends_with('\n') { "" } else { end })
        }
    })
}

/// `text` with those of the `added` lines pinned whose version is known.
pub fn pin(text: &str, added: &[String], versions: &Versions) -> String {
    rewrite(text, |line| {
        let version = versions.get(&name(line)).filter(|_| added.iter().any(|added| added == line))?;
        Some(format!("{}=={version}", line.split(['=', '<', '>', '~', '!', ';']).next()?.trim_end()))
    })
}

/// The packages that a script has pip install by name.
pub fn installed_by(script: &str) -> Vec<String> {
    let installs = pattern!(r#"\bpip[0-9.]*(?: +-\S+)* +install +((?:'[^']*'|"[^"]*"|[^;&|<>)\n])*)"#);
    let mut names = Vec::new();
    for install in installs.captures_iter(script) {
        let words = shell_words::split(&install[1]).unwrap_or_default();
        // Any other option may take the next word as its value.
        let is_switch = |word: &str| pattern!(r"^-[qvU]+$|^--(?:quiet|upgrade|user|pre|no-.*|.*=.*)$").is_match(word);
        let follows_option = |at: usize| at > 0 && words[at - 1].starts_with('-') && !is_switch(&words[at - 1]);
        let operands = words.iter().enumerate().filter(|(at, _)| !follows_option(*at)).map(|(_, word)| word);
        // A lone digit is the start of `2>&1`.
        let is_package = |word: &&String| !matches!(name(word).as_str(), "pip" | "setuptools" | "wheel" | "1" | "2");
        names.extend(operands.filter(|word| Manager::Pip.accepts(word)).filter(is_package).cloned());
    }
    names
}

/// Replaces requirements, and keeps their markers, comments and line ends.
fn rewrite(text: &str, new: impl Fn(&str) -> Option<String>) -> String {
    let rewritten = text.split_inclusive('\n').map(|whole| {
        let line = without_comment(whole);
        new(line).map_or_else(|| whole.to_owned(), |new| whole.replacen(without_marker(line), &new, 1))
    });
    rewritten.collect()
}

fn without_comment(line: &str) -> &str {
    pattern!(r"(?:^|\s)#").split(line).next().unwrap_or_default().trim_start_matches('\u{feff}').trim()
}

fn without_marker(line: &str) -> &str {
    line.split(';').next().unwrap_or_default().trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pinning_touches_nothing_else() {
        let versions = installed(
            "Requirement already satisfied: a_b[x]>=1 in /p (1.5)\nRequirement already satisfied: c in /p (from a) (2)",
        );
        let added = ["A.b[x] >=1 ; os_name=='posix'".to_owned()];
        let text = format!("c\r\n{}  # why\r\n", added[0]);
        assert_eq!(pin(&text, &added, &versions), "c\r\nA.b[x]==1.5 ; os_name=='posix'  # why\r\n");
        assert_eq!(with("a==1 # why\nab", &["A>2".into(), "c".into()]), "A>2 # why\nab\nc\n");
    }

    #[test]
    fn a_script_names_what_it_installs() {
        let script = "pip install -qU pip a 'b>=2' -r more.txt . 2>&1 | tail; uv pip install --target out c && echo d";
        assert_eq!(installed_by(script), ["a", "b>=2", "c"]);
    }

    #[test]
    fn a_wanted_line_is_always_there_afterwards() {
        let pieces = ["a", "b", "==1", ";", " ", "#", "\n", "\r\n", "[", "界", "-r", "\u{feff}"];
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(lines(&with(&text, &["a==7".into()])).any(|line| line.starts_with("a==7")), "{text:?}");
        }
    }
}
