//! The user's proxy and package-index settings, for a command that has the network. Credentials stay behind.

use std::collections::BTreeMap;

use crate::text::pattern;

/// Each is also read in lower case.
const VARIABLES: [&str; 21] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_TRUSTED_HOST",
    "PIP_PROXY",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "NPM_CONFIG_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "COREPACK_NPM_REGISTRY",
    "CARGO_HTTP_PROXY",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
    "GOPROXY",
    "GOPRIVATE",
    "GOSUMDB",
];

/// Below the home folder: the file, the prefix of the variables that stand for its keys, and the keys to take.
const FILES: [(&str, &str, &[&str]); 3] = [
    (".pip/pip.conf", "PIP_", PIP_KEYS),
    (".config/pip/pip.conf", "PIP_", PIP_KEYS),
    (".npmrc", "NPM_CONFIG_", &["registry", "proxy", "https-proxy", "noproxy", "cafile"]),
];
const PIP_KEYS: &[&str] = &["index-url", "extra-index-url", "trusted-host", "proxy"];

pub fn variables() -> Vec<(String, String)> {
    let mut found = BTreeMap::new();
    for (file, prefix, keys) in FILES {
        let text = dirs::home_dir().and_then(|home| crate::text::read_input(&home.join(file)).ok()).unwrap_or_default();
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let (key, value) = (key.trim().replace('_', "-"), value.trim().trim_matches('"'));
            if keys.contains(&key.as_str()) && !value.is_empty() {
                found.insert(format!("{prefix}{}", key.to_uppercase().replace('-', "_")), value.to_owned());
            }
        }
    }
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
            && (VARIABLES.contains(&name.to_uppercase().as_str())
                || pattern!("^CARGO_REGISTRIES_.*_INDEX$").is_match(&name))
        {
            // npm reads either case, and the variable must win over the file.
            found.insert(if name.starts_with("npm_") { name.to_uppercase() } else { name }, value);
        }
    }
    found.into_iter().map(|(name, value)| (name, without_credentials(&value))).collect()
}

/// Drops the user, password and query of each address in a list.
fn without_credentials(addresses: &str) -> String {
    let public = pattern!(r"(^|\s)([a-z0-9+]+://)?\S*@").replace_all(addresses, "$1$2");
    pattern!(r"\?\S*").replace_all(&public, "").into_owned()
}
