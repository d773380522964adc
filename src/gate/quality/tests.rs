use std::fs;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;
use crate::config::SnapshotConfig;

fn project(files: &[(&str, &str)]) -> (TempDir, Workspace) {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap().join("work");
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    let workspace = Workspace::open(&root, &root.with_file_name("state"), &SnapshotConfig::default()).unwrap();
    (folder, workspace)
}

#[track_caller]
fn detects(files: &[(&str, &str)], expected: &[&str]) {
    let tools = quality_tools(&project(files).1, None, None, None);
    let agree = tools.iter().zip(expected).all(|(tool, part)| tool.command.contains(part));
    assert!(agree && tools.len() == expected.len(), "{tools:#?}");
}

fn path(name: &str) -> RelPath {
    RelPath::below(Path::new("/"), &Path::new("/").join(name)).unwrap()
}

#[test]
fn only_tools_that_the_project_uses_are_found() {
    detects(&[("Cargo.toml", ""), ("go.mod", ""), ("pyproject.toml", "[["), ("Makefile", "# clippy")], &[]);
    detects(
        &[("pyproject.toml", "[tool.ruff.lint]\n[tool.mypy]"), (".venv/bin/mypy", "")],
        &["ruff check", ".venv/bin/mypy"],
    );
    detects(&[("ruff.toml", "[format]"), ("pyrightconfig.json", "")], &["ruff format", "ruff check", "pyright"]);
    let cargo = ("Cargo.toml", "[package]\nedition = '2024'\n[lints.clippy]");
    detects(&[cargo, (".github/workflows/ci.yml", "run: cargo fmt --check")], &["--edition 2024", "cargo clippy"]);
    let package = ("package.json", r#"{"devDependencies": {"prettier": "3"}}"#);
    let web = [package, ("eslint.config.mjs", ""), ("tsconfig.json", ""), ("node_modules/.bin/tsc", "")];
    detects(&web, &["prettier", "eslint", "node_modules/.bin/tsc"]);
    let references = r#"{"files": [], /* Vite */ "references": [{"path": "./tsconfig.app.json"}, {"path": "lib"},]}"#;
    let projects = [("tsconfig.json", references), ("tsconfig.app.json", "{}"), ("lib/tsconfig.json", "{}")];
    detects(&projects, &["-p ./lib/tsconfig.json", "-p ./tsconfig.app.json"]);
    let script = ("scripts/check", "#!/bin/sh\n${PREFIX}ruff format --diff");
    detects(&[script], &[]);
    detects(&[script, (".github/workflows/ci.yml", "run: './scripts/check'")], &["ruff format"]);
    detects(&[("go.mod", ""), ("Makefile", "lint:\n\tgo vet ./...")], &["go vet"]);
}

#[test]
fn a_configured_command_replaces_its_layer() {
    let (_folder, workspace) = project(&[("ruff.toml", "[format]")]);
    let tools = quality_tools(&workspace, Some(""), Some("make lint"), None);
    assert_eq!(tools, [Tool { layer: Layer::Lint, command: "make lint".into(), extensions: Vec::new() }]);
    assert_eq!((tools[0].script(&[path("a")]).as_deref(), tools[0].script(&[])), (Some("make lint"), None));
    assert!(!tools[0].takes_files());
}

#[test]
fn rustfmt_touches_only_the_changed_files() {
    let untidy = "fn  f( ){}\n";
    let files =
        [("Cargo.toml", ""), ("rustfmt.toml", ""), ("-a b.rs", "mod  c;\n"), ("c.rs", untidy), ("d.rs", "fn (")];
    let (_folder, workspace) = project(&files);
    let tool = &quality_tools(&workspace, None, None, None)[0];
    assert_eq!(tool.script(&[path("a.py")]), None);
    let script = tool.script(&[path("-a b.rs"), path("d.rs")]).unwrap();
    let output = Command::new("sh").args(["-c", &script]).current_dir(workspace.root()).output().unwrap();
    assert!(!output.status.success());
    assert_eq!(
        ["-a b.rs", "c.rs", "d.rs"].map(|name| workspace.text(&path(name)).unwrap()),
        ["mod c;\n", untidy, "fn ("]
    );
}

#[test]
fn only_what_is_new_is_a_finding() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("a.py:1:8: F401 `os` unused\nFound 1 error.\n", "All checks passed!\n", &[]),
        (
            "a.py:1:8: F401 `os` unused\nFound 1 error.\n",
            "a.py:3:8: F401 `os` unused\na2.py:3:8: F401 `os` unused\nFound 2 errors.\n[*] 2 fixable with `--fix`.",
            &["a2.py:3:8: F401 `os` unused"],
        ),
        ("a.py:9: error: bad\n", "a.py:2: error: bad\na.py:9: error: bad\n", &["a.py:2: error: bad"]),
        ("a.py:2: error: defined on line 1\n", "a.py:12: error: defined on line 11\n", &[]),
        (
            "    Checking x v0.1.0\nsrc/a.rs:1:4: warning: unused\n    Finished `dev` in 0.31s\n",
            "src/a.rs:7:4: warning: unused\nerror: could not compile `x` (lib) due to 2 previous errors\n",
            &[],
        ),
        ("a.ts(1,7): error TS2322: no\n", "a.ts(4,7): error TS2304: no\n", &["a.ts(4,7): error TS2304: no"]),
        (
            "/w/a.js\n  1:7  error  unused  rule\n\n✖ 1 problem (1 error, 0 warnings)\n",
            "/w/a.js\n  10:7  error  unused     rule\n\n/w/b.js\n  1:7  error  unused  rule\n\n✖ 2 problems\n",
            &["/w/b.js:1:7  error  unused  rule"],
        ),
        ("odd at 3\n 3 | x\ntook 1.5s\n", "\x1b[31modd at 4\x1b[0m\n 4 | y\n   | ^\nworse\ntook 20ms\n", &["worse"]),
    ];
    for (before, after, expected) in cases {
        assert_eq!(new_findings(before, after), *expected, "{after}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_name_stays_one_operand(name in "[-a '\"$`;*{}\\\\\n]{1,9}", quote in "['\"]?") {
        let tool = Tool { layer: Layer::Lint, command: format!("x {quote}{FILES}{quote}"), extensions: Vec::new() };
        let words = shell_words::split(&tool.script(&[path(&name)]).unwrap()).unwrap();
        prop_assert_eq!(words, ["x".to_owned(), format!("./{name}")]);
    }

    #[test]
    fn moved_findings_are_old(messages in prop::collection::vec("[a-c0-9 ]{0,6}", 0..9), shift in 0..999usize) {
        let output = |shift: usize| {
            let lines = messages.iter().enumerate().map(|(row, message)| format!("a.py:{}:1: {message}", row + shift));
            lines.collect::<Vec<_>>().join("\n")
        };
        let added = "a.py:1:1: added";
        prop_assert_eq!(new_findings(&output(1), &format!("{}\n{added}", output(shift))), [added]);
    }
}
