//! The packages in a workspace's environments. Snapshots leave those folders out, so a rollback asks the package manager instead.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shell_words::{join, quote};

use crate::text::pattern;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Package {
    Python { venv: String, name: String },
    Node(String),
}

impl Package {
    pub fn name(&self) -> &str {
        let (Self::Python { name, .. } | Self::Node(name)) = self;
        name
    }

    fn venv(&self) -> Option<&str> {
        if let Self::Python { venv, .. } = self { Some(venv) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    number: String,
    /// Otherwise its name may be a stranger's there, and it cannot be fetched by that.
    is_from_registry: bool,
}

/// A package that a command has added, or whose version it has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub package: Package,
    replaced: Option<Version>,
}

pub struct Inventory(BTreeMap<Package, Version>);

impl Inventory {
    pub fn of(root: &Path) -> Self {
        Self(python_packages(root).into_iter().chain(node_packages(root)).collect())
    }

    pub fn since(self, earlier: &Self) -> impl Iterator<Item = Installed> {
        self.0.into_iter().filter_map(|(package, now)| {
            let replaced = earlier.0.get(&package).cloned();
            replaced.as_ref().is_none_or(|old| old.number != now.number).then_some(Installed { package, replaced })
        })
    }

    /// False once it has been rolled back.
    pub fn holds(&self, Installed { package, replaced }: &Installed) -> bool {
        self.0.get(package).is_some_and(|now| Some(now) != replaced.as_ref())
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| !name.starts_with('.')).collect()
}

fn python_packages(root: &Path) -> Vec<(Package, Version)> {
    let mut found = Vec::new();
    for venv in [".venv", "venv"] {
        let lib = root.join(venv).join("lib");
        for site in names_in(&lib).iter().map(|python| lib.join(python).join("site-packages")) {
            found.extend(names_in(&site).iter().filter_map(|entry| {
                let (name, number) = entry.strip_suffix(".dist-info")?.split_once('-').filter(|it| it.0 != "pip")?;
                // One version of a package may be `Flask` and the next `flask`.
                let package = Package::Python { venv: venv.to_owned(), name: name.to_lowercase().replace('.', "_") };
                let is_from_registry = !site.join(entry).join("direct_url.json").exists();
                Some((package, Version { number: number.to_owned(), is_from_registry }))
            }));
        }
    }
    found
}

fn node_packages(root: &Path) -> Vec<(Package, Version)> {
    let modules = root.join("node_modules");
    let document = |path: &str| -> Value {
        // A pipe would never end.
        let bytes = Some(modules.join(path)).filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
        bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    };
    let by_npm = document(".package-lock.json");
    let names = names_in(&modules).into_iter().flat_map(|name| match name.starts_with('@') {
        true => names_in(&modules.join(&name)).iter().map(|inner| format!("{name}/{inner}")).collect(),
        false => vec![name],
    });
    let with_version = |name: String| {
        let manifest = document(&format!("{name}/package.json"));
        let record = &by_npm["packages"][format!("node_modules/{name}")];
        let is_from_registry = record.is_object()
            && manifest["name"] == name
            && record["resolved"].as_str().is_none_or(|url| pattern!(r"^https?://.+/-/").is_match(url));
        let number = manifest["version"].as_str().unwrap_or_default().to_owned();
        (Package::Node(name), Version { number, is_from_registry })
    };
    names.map(with_version).collect()
}

/// It runs in the sandbox, since a package's list of its files is the package's own word.
pub struct Rollback {
    pub script: String,
    pub needs_network: bool,
    /// Those that stay at another version.
    pub beyond_reach: Vec<String>,
}

impl Rollback {
    /// `changes` are in the order in which they were made.
    pub fn of(changes: &[Installed]) -> Self {
        let earliest: BTreeMap<_, _> = changes.iter().rev().map(|it| (&it.package, &it.replaced)).collect();
        let (mut added, mut replaced, mut beyond_reach) = (Vec::new(), Vec::new(), Vec::new());
        for (package, version) in earliest {
            let name = package.name();
            match (version, package.venv()) {
                (None, Some(venv)) => added.push((Some(venv), name.to_owned())),
                (None, None) => added.push((None, format!("node_modules/{name}"))),
                (Some(Version { number, is_from_registry: true }), venv) if is_plain(number) => {
                    replaced.push((venv, format!("{name}{}{number}", if venv.is_some() { "==" } else { "@" })));
                }
                (Some(Version { number, .. }), _) => beyond_reach.push(format!("{name} {number}")),
            }
        }
        // In this order, since npm also installs whatever the rejected manifest lists.
        let commands = [
            commands(&replaced, "install -q --no-deps", "npm install --no-save --no-audit --no-fund"),
            commands(&added, "uninstall -q", "rm -rf"),
        ];
        let script = format!("status=0\n{}exit $status", commands.concat());
        Self { script, needs_network: !replaced.is_empty(), beyond_reach }
    }
}

/// Anything else could be read as a URL or a path.
fn is_plain(version: &str) -> bool {
    pattern!(r"^\d[\w.+!-]*$").is_match(version)
}

/// One line for each environment.
fn commands(packages: &[(Option<&str>, String)], of_pip: &str, of_node: &str) -> String {
    let line = |same: &[(Option<&str>, String)]| {
        let names = join(same.iter().map(|(_, name)| name));
        match same.first().and_then(|(venv, _)| venv.map(quote)) {
            Some(venv) => format!(
                "PIP_YES=1 {venv}/bin/python -I -m pip {of_pip} -- {names} || uv pip {of_pip} -p {venv} -- {names} || status=1\n"
            ),
            None => format!("{of_node} -- {names} || status=1\n"),
        }
    };
    packages.chunk_by(|one, other| one.0 == other.0).map(line).collect()
}
