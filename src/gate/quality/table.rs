//! The usual tools, and the signs that a project uses them.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs;

use super::tsconfig::tsc_commands;
use super::{Layer, Tool};
use crate::path::RelPath;
use crate::text::pattern;
use crate::workspace::Workspace;
use Sign::{Dependency, File, Invoked, Key, Line};

enum Sign {
    /// One of these files at the top; `*` stands for any extension.
    File(&'static str),
    /// A dotted key in a TOML or JSON file.
    Key(&'static str, &'static str),
    Line(&'static str, &'static str),
    /// In package.json.
    Dependency(&'static str),
    /// Named by CI, a task runner or a commit hook, or by a script that one of them calls.
    Invoked(&'static str),
}

struct Usual {
    layer: Layer,
    /// A file without which the tool cannot run at the top.
    needs: Option<&'static str>,
    signs: &'static [Sign],
    extensions: &'static str,
    command: &'static str,
}

const TSC: &str = "tsc --noEmit --pretty false";
const PYTHON: &str = "py pyi";
const SCRIPTS: &str = "js mjs cjs jsx ts mts cts tsx vue";

const USUAL: &[Usual] = &[
    Usual {
        layer: Layer::Format,
        needs: None,
        // Many projects lint with ruff and format with something else, or not at all.
        signs: &[
            Key("pyproject.toml", "tool.ruff.format"),
            Key("ruff.toml", "format"),
            Key(".ruff.toml", "format"),
            Invoked("ruff format"),
            Invoked("ruff-format"),
        ],
        extensions: PYTHON,
        command: "ruff format --quiet --no-cache --force-exclude {files}",
    },
    Usual {
        layer: Layer::Format,
        needs: Some("Cargo.toml"),
        signs: &[File("rustfmt.toml .rustfmt.toml"), Invoked("cargo fmt"), Invoked("rustfmt")],
        extensions: "rs",
        // Given a path, rustfmt also rewrites the modules that the file declares.
        command: "for file in {files}; do \
            text=$( (cd \"${file%/*}\" && rustfmt --edition {edition}) < \"$file\") || exit; \
            printf '%s\\n' \"$text\" | cmp -s - \"$file\" || printf '%s\\n' \"$text\" > \"$file\"; done",
    },
    Usual {
        layer: Layer::Format,
        needs: None,
        signs: &[
            File(".prettierrc .prettierrc.* prettier.config.*"),
            Key("package.json", "prettier"),
            Dependency("prettier"),
        ],
        extensions: "js mjs cjs jsx ts mts cts tsx vue css scss less",
        command: "prettier --write {files}",
    },
    Usual {
        layer: Layer::Format,
        needs: Some("go.mod"),
        signs: &[Invoked("gofmt"), Invoked("go fmt"), File(".golangci.*")],
        extensions: "go",
        command: "gofmt -w {files}",
    },
    Usual {
        layer: Layer::Lint,
        needs: None,
        signs: &[File("ruff.toml .ruff.toml"), Key("pyproject.toml", "tool.ruff"), Invoked("ruff check")],
        extensions: PYTHON,
        command: "ruff check --quiet --no-cache --no-fix --force-exclude --output-format concise {files}",
    },
    Usual {
        layer: Layer::Lint,
        needs: Some("Cargo.toml"),
        signs: &[
            File("clippy.toml .clippy.toml"),
            Key("Cargo.toml", "lints.clippy"),
            Key("Cargo.toml", "workspace.lints.clippy"),
            Invoked("clippy"),
        ],
        extensions: "rs",
        command: "cargo clippy --quiet --workspace --all-targets --keep-going --message-format short -- -D warnings",
    },
    Usual {
        layer: Layer::Lint,
        needs: None,
        signs: &[File("eslint.config.* .eslintrc .eslintrc.*"), Key("package.json", "eslintConfig")],
        extensions: SCRIPTS,
        command: "eslint --no-error-on-unmatched-pattern {files}",
    },
    Usual {
        layer: Layer::Lint,
        needs: Some("go.mod"),
        signs: &[Invoked("go vet"), File(".golangci.*")],
        extensions: "go",
        command: "go vet ./...",
    },
    Usual {
        layer: Layer::Types,
        needs: None,
        signs: &[File("pyrightconfig.json"), Key("pyproject.toml", "tool.pyright")],
        extensions: PYTHON,
        command: "pyright",
    },
    Usual {
        layer: Layer::Types,
        needs: None,
        signs: &[File("mypy.ini .mypy.ini"), Key("pyproject.toml", "tool.mypy"), Line("setup.cfg", "[mypy]")],
        extensions: PYTHON,
        command: "mypy --no-error-summary --no-pretty {files}",
    },
    Usual {
        layer: Layer::Types,
        needs: Some("tsconfig.json"),
        signs: &[File("tsconfig.json")],
        extensions: "ts mts cts tsx",
        command: TSC,
    },
];

const AUTOMATION: &str = "Makefile GNUmakefile justfile Justfile Taskfile.yml tox.ini noxfile.py .gitlab-ci.yml \
    .pre-commit-config.yaml .travis.yml azure-pipelines.yml Jenkinsfile";
const AUTOMATION_FOLDERS: [&str; 3] = [".github/workflows", ".circleci", ".ci"];
const LOCAL_PROGRAMS: [&str; 3] = [".venv/bin", "venv/bin", "node_modules/.bin"];

pub struct Project<'w> {
    workspace: &'w Workspace,
    top: Vec<String>,
    automation: OnceCell<String>,
}

impl<'w> Project<'w> {
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, top: names_in(workspace, ""), automation: OnceCell::new() }
    }

    pub fn tools(&self, layer: Layer) -> Vec<Tool> {
        let is_used = |usual: &&Usual| {
            usual.layer == layer
                && usual.needs.is_none_or(|name| self.shows(&File(name)))
                && usual.signs.iter().any(|sign| self.shows(sign))
        };
        let tools = |usual: &Usual| {
            let (command, mut tools) = (self.localised(usual.command), Vec::new());
            let commands = if usual.command == TSC { tsc_commands(self.workspace, &command) } else { vec![command] };
            for command in commands {
                tools.push(Tool {
                    layer,
                    command,
                    extensions: usual.extensions.split(' ').map(str::to_owned).collect(),
                });
            }
            tools
        };
        USUAL.iter().filter(is_used).flat_map(tools).collect()
    }

    fn shows(&self, sign: &Sign) -> bool {
        match *sign {
            File(names) => names.split(' ').any(|name| {
                let is_it =
                    |found: &String| name.strip_suffix('*').map_or(found == name, |stem| found.starts_with(stem));
                self.top.iter().any(is_it)
            }),
            Key(file, key) => self.value(file, key).is_some(),
            Line(file, wanted) => self.text(file).is_some_and(|text| text.lines().any(|line| line.trim() == wanted)),
            Dependency(name) => self.value("package.json", &format!("devDependencies.{name}")).is_some(),
            Invoked(words) => self.automation.get_or_init(|| self.read_automation()).contains(words),
        }
    }

    fn localised(&self, command: &str) -> String {
        if command.contains("{edition}") {
            return command.replace("{edition}", &self.rust_edition());
        }
        let program = command.split(' ').next().unwrap_or_default();
        let local = LOCAL_PROGRAMS.iter().find(|folder| self.workspace.root().join(folder).join(program).exists());
        local.map_or_else(|| command.to_owned(), |folder| format!("{folder}/{command}"))
    }

    fn rust_edition(&self) -> String {
        let sources = [
            ("rustfmt.toml", "edition"),
            (".rustfmt.toml", "edition"),
            ("Cargo.toml", "package.edition"),
            ("Cargo.toml", "workspace.package.edition"),
        ];
        let stated = |(file, key)| self.value(file, key)?.as_str()?.parse::<u16>().ok();
        sources.into_iter().find_map(stated).unwrap_or(2021).to_string()
    }

    fn read_automation(&self) -> String {
        let inside = |folder| names_in(self.workspace, folder).into_iter().map(move |name| format!("{folder}/{name}"));
        let files = AUTOMATION.split(' ').map(str::to_owned).chain(AUTOMATION_FOLDERS.into_iter().flat_map(inside));
        let direct = self.without_comments(files);
        // As in `run: scripts/check`.
        let paths: BTreeSet<&str> =
            pattern!(r"[\w.-]+(?:/[\w.-]+)+|[\w-]+\.sh").find_iter(&direct).map(|it| it.as_str()).collect();
        let is_script =
            |path: &&str| self.text(path).is_some_and(|text| text.starts_with("#!") || path.ends_with(".sh"));
        let called = self.without_comments(paths.into_iter().filter(is_script).map(str::to_owned));
        direct + "\n" + &called
    }

    fn without_comments(&self, files: impl Iterator<Item = String>) -> String {
        let text = files.filter_map(|file| self.text(&file)).collect::<Vec<_>>().join("\n");
        text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect()
    }

    fn text(&self, file: &str) -> Option<String> {
        self.workspace.text(&RelPath::parse(file).ok()?)
    }

    fn value(&self, file: &str, key: &str) -> Option<serde_json::Value> {
        let text = self.text(file)?;
        let whole: serde_json::Value =
            if file == "package.json" { serde_json::from_str(&text).ok()? } else { toml::from_str(&text).ok()? };
        key.split('.').try_fold(&whole, |value, part| value.get(part)).cloned()
    }
}

fn names_in(workspace: &Workspace, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(workspace.root().join(folder)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}
