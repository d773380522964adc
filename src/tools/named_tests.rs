//! Narrows the project's check to some tests.

use crate::text::{mentions, pattern};

/// The error is what the model is told.
pub fn with_named_tests(check: &str, tests: &[String]) -> Result<String, String> {
    if tests.is_empty() {
        return Ok(check.to_owned());
    }
    if tests.iter().any(|name| name.starts_with('-') || name.contains('\0')) {
        return Err("a test's name cannot begin with `-` or hold a NUL".to_owned());
    }
    let names = shell_words::join(tests);
    let runs = |programs: &[&str]| programs.iter().any(|program| mentions(check, program));
    let is_compound = check.contains(['|', ';', '&', '>', '\n']);
    match () {
        () if is_compound || !runs(&["pytest", "unittest", "jest", "vitest", "go", "cargo", "npm", "node"]) => {
            Err(format!("`{check}` cannot be narrowed to named tests; use `run`"))
        }
        () if runs(&["go"]) => Ok(format!("{check} -run {}", shell_words::quote(&tests.join("|")))),
        () if runs(&["cargo", "npm"]) && !check.contains(" -- ") => Ok(format!("{check} -- {names}")),
        () if runs(&["unittest"]) => Ok(format!("{} {names}", pattern!(" discover.*").replace(check, ""))),
        () => Ok(format!("{check} {names}")),
    }
}
