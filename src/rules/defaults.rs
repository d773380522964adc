//! What holds where the user has no rule. The sandbox contains the rest, so the lists are short.

use super::command::{Command, after_options, from_subcommand, is_among, is_option, program};

const FORBIDDEN: [&str; 4] = ["sudo", "su", "doas", "git push"];

/// Programs, and their subcommands that download.
const FETCHING: &[(&str, &[&str])] = &[
    ("pip", &["install", "download", "wheel"]),
    ("pipx", &["install", "run", "upgrade", "inject"]),
    ("uv", &["add", "sync", "lock", "pip install", "pip sync", "pip compile", "tool install", "tool run"]),
    ("uv", &["python install"]),
    ("poetry pdm pipenv", &["install", "add", "update", "lock", "sync"]),
    ("conda mamba micromamba", &["install", "create", "update", "env create", "env update"]),
    ("npm", &["install", "i", "ci", "add", "update", "up", "upgrade", "create", "clean-install", "install-test"]),
    ("yarn pnpm bun", &["install", "i", "add", "update", "up", "upgrade", "create", "dlx", "fetch"]),
    ("playwright", &["install"]),
    ("cargo", &["add", "fetch", "update", "install", "vendor", "generate-lockfile"]),
    ("go", &["get", "mod download", "mod tidy", "mod vendor"]),
    ("gem", &["install", "update", "fetch"]),
    ("bundle bundler", &["install", "update", "add"]),
    ("composer", &["install", "update", "require"]),
    ("dotnet", &["restore", "add package"]),
];

const HARMLESS: &str = "cd pushd popd pwd source . echo printf mkdir touch ls cat head tail tee grep wc true false : \
    test [ set exit sleep which deactivate venv virtualenv";

pub fn forbidden(command: &Command) -> Option<&'static str> {
    FORBIDDEN.into_iter().find(|name| {
        let (wanted, subcommand) = name.split_once(' ').unwrap_or((name, ""));
        command.calls().any(|(path, rest)| program(path) == wanted && starts_with(path, rest, subcommand))
    })
}

pub fn fetches(command: &Command) -> bool {
    command.calls().any(|(path, arguments)| downloads(path, arguments) && !stays_offline(path, arguments))
}

pub fn is_harmless(command: &Command) -> bool {
    command.calls().next().is_some_and(|(path, arguments)| {
        // With a folder, the name could be that of any script.
        is_among(path.trim_start_matches("/usr").trim_start_matches("/bin/"), HARMLESS)
            || (path == "uv" && starts_with(path, arguments, "venv"))
    })
}

fn downloads(path: &str, arguments: &[String]) -> bool {
    let operands = from_subcommand(path, arguments);
    let has_version = |word: &String| word.rfind('@').is_some_and(|at| at > 0);
    match program(path) {
        "uvx" => true,
        "yarn" | "bundle" if operands.is_empty() => true,
        "npx" | "bunx" => {
            let mut options = arguments.iter().take_while(|word| is_option(word));
            options.any(|word| is_among(word, "-y --yes -p") || word.starts_with("--package"))
                || operands.first().is_some_and(has_version)
        }
        "go" if starts_with(path, arguments, "install") || starts_with(path, arguments, "run") => {
            after_options(operands.get(1..).unwrap_or_default(), "").first().is_some_and(has_version)
        }
        name => FETCHING.iter().any(|(programs, subcommands)| {
            is_among(name, programs) && subcommands.iter().any(|subcommand| starts_with(path, arguments, subcommand))
        }),
    }
}

fn stays_offline(path: &str, arguments: &[String]) -> bool {
    let own = match program(path) {
        "cargo" => "--frozen -V",
        "gem" | "bundle" | "bundler" => "--local",
        "yarn" => "-v",
        _ => "--no-index",
    };
    let is_only_version = matches!(arguments, [only] if only == "--version");
    is_only_version || arguments.iter().any(|word| is_among(word, "--offline --help -h") || is_among(word, own))
}

fn starts_with(path: &str, arguments: &[String], subcommand: &str) -> bool {
    let mut given = from_subcommand(path, arguments).iter().filter(|word| !is_option(word));
    subcommand.split_whitespace().all(|wanted| given.next().is_some_and(|word| word == wanted))
}
