//! Which manager a manifest belongs to, and the commands that it is given.

use shell_words::{join, quote};

use super::Manager;
use super::requirements::is_requirements;
use crate::path::RelPath;

/// A file's text, by its path in the workspace.
type Read<'r> = &'r dyn Fn(&str) -> Option<String>;

const OTHER_NPM_LOCKS: [&str; 5] = ["yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "npm-shrinkwrap.json"];
/// Install scripts would run with the network, before the audit has spoken.
const NPM_INSTALL: &str = "npm install --ignore-scripts --no-audit --no-fund";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Project {
    pub manager: Manager,
    /// Empty, or ending in `/`.
    folder: String,
    /// The manifest's name.
    name: String,
}

impl Project {
    /// The project of a manifest or lock file. The error says why none of the four managers is in charge.
    pub fn of(path: &RelPath, read: Read) -> Result<Self, String> {
        let folder = folder_of(path.as_str());
        let holds = |name: &str, text| read(&format!("{folder}{name}")).is_some_and(|found| found.contains(text));
        let has_lock = |name: &str| nearest(folder, name, read).is_some();
        let (manager, name) = match path.name() {
            "Cargo.toml" | "Cargo.lock" => (Manager::Cargo, "Cargo.toml"),
            "package.json" | "package-lock.json" => {
                let names_other = holds("package.json", "\"packageManager\"") && !holds("package.json", "\"npm@");
                if !holds("package-lock.json", "") && (names_other || OTHER_NPM_LOCKS.into_iter().any(has_lock)) {
                    return Err("the project is not locked by npm's package-lock.json".to_owned());
                }
                (Manager::Npm, "package.json")
            }
            "pyproject.toml" | "uv.lock" if has_lock("uv.lock") || holds("pyproject.toml", "[tool.uv") => {
                (Manager::Uv, "pyproject.toml")
            }
            "pyproject.toml" => return Err("the project has no uv.lock".to_owned()),
            name if is_requirements(path) && !holds(&format!("{}.in", path.stem()), "") => (Manager::Pip, name),
            _ => return Err("another tool than uv, pip, cargo or npm locks it".to_owned()),
        };
        Ok(Self { manager, folder: folder.to_owned(), name: name.to_owned() })
    }

    /// The project that a task's file lies in. The file's language decides between several.
    pub fn around(file: Option<&RelPath>, dev: bool, read: Read) -> Result<Self, String> {
        let python = ["pyproject.toml", "requirements-dev.txt", "requirements.txt"];
        let python: Vec<&str> = python.into_iter().filter(|name| dev || !name.contains("dev")).collect();
        let families = match file.map_or(("", ""), |file| (file.name(), file.extension())) {
            (_, "py") | ("pyproject.toml" | "requirements.txt", _) => vec![python],
            (_, "rs") | ("Cargo.toml", _) => vec![vec!["Cargo.toml"]],
            (_, "js" | "mjs" | "cjs" | "jsx" | "ts" | "tsx") | ("package.json", _) => vec![vec!["package.json"]],
            _ => vec![python, vec!["Cargo.toml"], vec!["package.json"]],
        };
        for folder in upwards(file.map_or("", |file| folder_of(file.as_str()))) {
            let choose = |names: &Vec<&str>| {
                let paths = names.iter().filter_map(|name| RelPath::parse(&format!("{folder}{name}")).ok());
                let found = paths.filter(|path| read(path.as_str()).is_some()).map(|path| Self::of(&path, read));
                found.min_by_key(Result::is_err)
            };
            match &families.iter().filter_map(choose).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => {
                    return only.clone().map_err(|why| format!("{why}; use its own manager, or edit the manifest"));
                }
                _ => return Err("there are manifests of several languages; edit the one that you mean".to_owned()),
            }
        }
        Err("there is no manifest; first write requirements.txt, Cargo.toml or package.json".to_owned())
    }

    pub fn manifest(&self) -> String {
        format!("{}{}", self.folder, self.name)
    }

    /// The member of a workspace shares the lock file above it.
    pub fn lock_file(&self, read: Read) -> Option<String> {
        self.manager.lock_name().map_or_else(|| Some(self.manifest()), |name| nearest(&self.folder, name, read))
    }

    /// The files by which the audit can be sent elsewhere, or told to overlook something.
    pub fn configures_audit(&self, path: &RelPath) -> bool {
        match self.manager {
            Manager::Npm => path.name() == ".npmrc",
            Manager::Cargo => path.as_str().ends_with(".cargo/audit.toml"),
            Manager::Uv | Manager::Pip => false,
        }
    }

    /// `None` for pip, which does not write its manifest.
    pub fn add_script(&self, names: &[String], dev: bool) -> Option<String> {
        let (start, dev_option, end) = match self.manager {
            Manager::Uv => ("uv add", " --dev", ""),
            Manager::Cargo => ("cargo add", " --dev", " && cargo fetch"),
            Manager::Npm => (NPM_INSTALL, " --save-dev", ""),
            Manager::Pip => return None,
        };
        Some(within(&self.folder, &format!("{start}{} {}{end}", if dev { dev_option } else { "" }, join(names))))
    }

    /// Brings the lock file and what is installed into line with the manifest.
    pub fn lock_script(&self, offline: bool, read: Read) -> String {
        let (script, offline_option) = match self.manager {
            Manager::Uv => ("uv sync --inexact", "--offline"),
            Manager::Cargo => ("cargo fetch", "--offline"),
            Manager::Npm => (NPM_INSTALL, "--offline"),
            Manager::Pip => return self.pip_script(read),
        };
        within(&self.folder, &if offline { format!("{script} {offline_option}") } else { script.to_owned() })
    }

    /// Has pip say which versions meet `requirements` as things are installed. It changes nothing.
    pub fn installed_script(&self, requirements: &[String], read: Read) -> String {
        let python = self.venv_python(read).unwrap_or_else(|| "python3".to_owned());
        // With a report, pip also consents to look at a system's own Python.
        format!("{python} -I -m pip install --no-index --dry-run --report /dev/null {}", join(requirements))
    }

    /// `-I`, so that a `pip.py` in the workspace is not what gets the network.
    fn pip_script(&self, read: Read) -> String {
        let install = format!("-I -m pip install -r {}", quote(&self.manifest()));
        match self.venv_python(read) {
            Some(python) => format!("{python} {install}"),
            None => format!("python3 -I -m venv --system-site-packages .venv && .venv/bin/python {install}"),
        }
    }

    fn venv_python(&self, read: Read) -> Option<String> {
        let mut places =
            upwards(&self.folder).flat_map(|folder| [".venv", "venv"].map(|name| format!("{folder}{name}")));
        let venv = places.find(|venv| read(&format!("{venv}/pyvenv.cfg")).is_some())?;
        Some(quote(&format!("{venv}/bin/python")).into_owned())
    }
}

/// The manifest to start with, where the project has none for the language of the task's file, or else of its `sources`.
pub fn first_manifest(file: Option<&RelPath>, sources: &[RelPath]) -> Option<(RelPath, &'static str)> {
    let starter = |file: &RelPath| match (file.name(), file.extension()) {
        ("requirements.txt", _) | (_, "py") => Some((&["requirements.txt", "pyproject.toml", "setup.py"][..], "")),
        ("package.json", _) | (_, "js" | "mjs" | "cjs" | "jsx" | "ts" | "tsx") => {
            Some((&["package.json"][..], "{\n  \"private\": true\n}\n"))
        }
        ("Cargo.toml", _) | (_, "rs") => {
            Some((&["Cargo.toml"][..], "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"))
        }
        _ => None,
    };
    let (names, text) = file.into_iter().chain(sources).find_map(starter)?;
    let is_lacking =
        sources.iter().all(|source| !names.contains(&source.name()) && (file.is_some() || !source.is_manifest()));
    Some((RelPath::parse(names[0]).ok()?, text)).filter(|_| is_lacking)
}

pub(super) fn within(folder: &str, script: &str) -> String {
    if folder.is_empty() { script.to_owned() } else { format!("cd {} && {script}", quote(&format!("./{folder}"))) }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..=slash])
}

fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| folder.strip_suffix('/').map(folder_of))
}

fn nearest(folder: &str, name: &str, read: Read) -> Option<String> {
    upwards(folder).map(|folder| format!("{folder}{name}")).find(|path| read(path).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_manifest_of_the_files_language_decides() {
        for (files, file, expected) in [
            ("pyproject.toml uv.lock requirements.txt", "a.md", Some((Manager::Uv, "pyproject.toml"))),
            ("pyproject.toml requirements.txt package.json", "x/a.py", Some((Manager::Pip, "requirements.txt"))),
            ("Cargo.toml x/Cargo.toml x/package.json", "x/src/a.rs", Some((Manager::Cargo, "x/Cargo.toml"))),
            ("Cargo.toml package.json", "a.md", None),
            ("x/package.json yarn.lock", "x/a.ts", None),
            ("requirements.txt requirements.in", "a.py", None),
            ("Cargo.toml", "a.py", None),
        ] {
            let read = |path: &str| files.split(' ').any(|file| file == path).then(String::new);
            let found = Project::around(RelPath::parse(file).ok().as_ref(), false, &read).ok();
            let expected = expected.map(|(manager, manifest)| (manager, manifest.to_owned()));
            assert_eq!(found.map(|project| (project.manager, project.manifest())), expected, "{files}");
        }
    }
}
