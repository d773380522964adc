//! Smoke tests: commands that show, where no check does, whether a file still loads, starts or passes.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::path::RelPath;

/// It exits 0 where it finds no fault, and 1 or 2 with the fault on its last line.
pub struct SmokeTest {
    pub command: String,
    /// What a failure shows, to follow the file's name.
    pub fault: &'static str,
    /// Otherwise a failure may only mean that the file is for a browser or a bundler, unless it passed before.
    pub judges_new_file: bool,
    /// Where it finds no fault, its last line holds [`Observations`].
    pub observes: bool,
}

/// What a file's functions, and the file as a script, gave for a few inputs.
#[derive(Default, Deserialize)]
pub struct Observations(BTreeMap<String, Observed>);

#[derive(Deserialize)]
struct Observed {
    required: usize,
    optional: usize,
    /// A digest for each input, unless it failed or gave nothing.
    results: Vec<Option<String>>,
}

impl Observations {
    pub fn read(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_default()
    }

    /// Which helper functions a new script has is up to its author, so there only its output counts.
    pub fn digest(&self, is_new: bool) -> String {
        let of = |observed: &Observed| observed.results.iter().flatten().map(String::as_str).collect::<String>();
        let as_script = self.0.get("").map(of).filter(|digest| is_new && !digest.is_empty());
        as_script.unwrap_or_else(|| self.0.values().map(of).collect())
    }

    pub fn has_options(&self) -> bool {
        self.0.values().any(|observed| observed.optional > 0)
    }

    /// A function that has only gained optional parameters, and yet answers the same calls differently.
    pub fn broken_by_option(&self, before: &Self) -> Option<&str> {
        let is_broken = |new: &Observed, old: &Observed| {
            let differs = |(new, old): (&Option<String>, &Option<String>)| new.is_some() && old.is_some() && new != old;
            new.required == old.required
                && new.optional > old.optional
                && new.results.iter().zip(&old.results).any(differs)
        };
        let broken = self.0.iter().find(|(name, new)| before.0.get(*name).is_some_and(|old| is_broken(new, old)));
        broken.map(|(name, _)| name.as_str())
    }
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
            // With the sandbox's empty folder for bytecode, it would first compile the standard library.
            (format!("PYTHONPYCACHEPREFIX= {python} -B -u -c {script} {quoted}"), "crashes", true)
        }
        ("js" | "mjs" | "cjs", false) => {
            (format!("FILE={quoted} node -e {}", shell_words::quote(LOAD_JAVASCRIPT)), "no longer loads", false)
        }
        _ if path.name() == "Makefile" => (format!("make -n -f {quoted}"), "no longer works", false),
        _ => return None,
    };
    Some(SmokeTest { command, fault, judges_new_file, observes: path.extension() == "py" && !path.is_test() })
}
