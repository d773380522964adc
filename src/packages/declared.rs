//! The dependencies that a manifest or lock file lists.

use std::collections::BTreeSet;

use serde_json::Value;

use super::requirements::{self, is_requirements};
use crate::path::RelPath;

/// A package's name and exact version.
pub type Pin = (String, String);

/// The dependencies that are new, or whose version or source has changed.
pub fn added(path: &RelPath, before: &str, after: &str) -> Vec<String> {
    declared(path, after).difference(&declared(path, before)).cloned().collect()
}

/// The packages of a `uv.lock` or `Cargo.lock`, save the project's own.
pub fn pins(lock: &str) -> BTreeSet<Pin> {
    let lock: Value = toml::from_str(lock).unwrap_or_default();
    let is_foreign =
        |source: &Value| source.is_string() || ["registry", "git", "url"].iter().any(|kind| source.get(kind).is_some());
    let foreign = items(&lock["package"]).filter(|package| is_foreign(&package["source"]));
    foreign.map(|package| (plain(&package["name"]), plain(&package["version"]))).collect()
}

fn declared(path: &RelPath, text: &str) -> BTreeSet<String> {
    let toml = || toml::from_str::<Value>(text).unwrap_or_default();
    let json = || serde_json::from_str::<Value>(text).unwrap_or_default();
    match path.name() {
        "Cargo.toml" => of_cargo(&toml()),
        "pyproject.toml" => of_pyproject(&toml()),
        "package.json" => of_npm(&json()),
        "package-lock.json" => entries(&json()["packages"])
            .filter(|(_, package)| package["link"] != true)
            .filter_map(|(place, package)| Some(entry(place.rsplit_once("node_modules/")?.1, &package["version"])))
            .collect(),
        "Cargo.lock" | "uv.lock" => pins(text).into_iter().map(|(name, version)| format!("{name} {version}")).collect(),
        _ if is_requirements(path) => requirements::lines(text).map(str::to_owned).collect(),
        _ => BTreeSet::new(),
    }
}

fn of_cargo(manifest: &Value) -> BTreeSet<String> {
    let targets = entries(&manifest["target"]).map(|(_, target)| target);
    let tables = targets.chain([manifest, &manifest["workspace"]]).flat_map(entries);
    let lists = tables.filter(|(key, _)| key.ends_with("dependencies")).map(|(_, list)| list);
    let all = lists.chain(entries(&manifest["patch"]).map(|(_, list)| list)).flat_map(entries);
    let foreign = all.filter(|(_, source)| source.get("path").or(source.get("workspace")).is_none());
    foreign.map(|(name, source)| entry(name, source)).collect()
}

fn of_pyproject(manifest: &Value) -> BTreeSet<String> {
    let (project, uv, poetry) = (&manifest["project"], &manifest["tool"]["uv"], &manifest["tool"]["poetry"]);
    let groups = entries(&project["optional-dependencies"]).chain(entries(&manifest["dependency-groups"]));
    let lists = groups.map(|(_, list)| list).chain([&project["dependencies"], &uv["dev-dependencies"]]);
    let poetry = entries(&poetry["group"]).map(|(_, group)| group).chain([poetry]).map(|group| &group["dependencies"]);
    let tables = poetry.chain([&uv["sources"]]).flat_map(entries).map(|(name, source)| entry(name, source));
    lists.flat_map(items).filter_map(Value::as_str).map(str::to_owned).chain(tables).collect()
}

fn of_npm(manifest: &Value) -> BTreeSet<String> {
    let keys = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides"];
    keys.iter().flat_map(|key| entries(&manifest[key])).map(|(name, source)| entry(name, source)).collect()
}

fn entry(name: &str, source: &Value) -> String {
    format!("{name} {}", plain(source))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_or_changed_dependencies_count() {
        for (name, before, after, expected) in [
            ("Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = '2'\nb.path = 'b'", "a 2"),
            ("Cargo.toml", "", "[target.'cfg(unix)'.dev-dependencies]\na = '1'", "a 1"),
            ("Cargo.lock", "", "[[package]]\nname = 'own'\nversion = '1'", ""),
            ("uv.lock", "", "[[package]]\nname = 'a'\nversion = '1'\nsource.registry = 'r'", "a 1"),
            ("pyproject.toml", "", "project.version = '2'\ndependency-groups.dev = ['a>1']", "a>1"),
            ("package.json", r#"{"dependencies": {"a": "1"}}"#, r#"{"devDependencies": {"a": "1"}, "x": 1}"#, ""),
            ("package-lock.json", "", r#"{"packages": {"": {}, "node_modules/@a/b": {"version": "1"}}}"#, "@a/b 1"),
            ("requirements/dev.txt", "a\nb", "# why\nb  # kept\nc==1", "c==1"),
            ("docs/requirements/login.md", "", "users log in", ""),
            ("package.json", "", "[[[", ""),
        ] {
            assert_eq!(added(&RelPath::parse(name).unwrap(), before, after).join("|"), expected, "{after}");
        }
    }
}
