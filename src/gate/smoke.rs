//! Smoke tests: commands that show, where no check does, whether a file still loads, starts or passes.

use crate::path::RelPath;

/// It exits 0 where it finds no fault, and 1 or 2 with the fault on its last line.
pub struct SmokeTest {
    pub command: String,
    /// What a failure shows, to follow the file's name.
    pub fault: &'static str,
    /// Otherwise a failure may only mean that the file is for a browser or a bundler, unless it passed before.
    pub judges_new_file: bool,
    /// Where it finds no fault, its last line lists what the code gave for some inputs.
    pub observes: bool,
}

const LOAD_JAVASCRIPT: &str =
    "import(require('url').pathToFileURL(process.env.FILE)).then(() => process.exit(0), (error) => {
    console.log(`\\n${error}`);
    process.exit(/^(Syntax|Reference|Type)Error/.test(error) ? 1 : 0);
})";

/// `python` is the project's interpreter.
pub fn smoke_test_for(path: &RelPath, python: &str) -> Option<SmokeTest> {
    let file = format!("./{path}");
    let quoted = shell_words::quote(&file);
    let (command, fault, judges_new_file) = match (path.extension(), path.has_test_name()) {
        ("py", true) => {
            let pytest = format!("{python} -m pytest -q -x --tb=short -p no:cacheprovider {quoted}");
            (format!("{python} -c 'import pytest' || exit 127; {pytest} || exit 1"), "does not pass", true)
        }
        ("py", false) if !path.is_test() && path.name() != "__main__.py" => {
            let script = shell_words::quote(include_str!("python_smoke.py"));
            (format!("{python} -u -c {script} {quoted}"), "crashes", true)
        }
        ("js" | "mjs" | "cjs", false) => {
            (format!("FILE={quoted} node -e {}", shell_words::quote(LOAD_JAVASCRIPT)), "no longer loads", false)
        }
        _ if path.name() == "Makefile" => (format!("make -n -f {quoted}"), "no longer works", false),
        _ => return None,
    };
    Some(SmokeTest { command, fault, judges_new_file, observes: path.extension() == "py" && !path.is_test() })
}
