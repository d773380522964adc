//! Brings the steps inside a check's parentheses and `package.json` scripts to its top level, where each can have its turn.

use serde_json::Value;
use shell_words::quote;

use super::steps::{Steps, sets_shell};
use crate::text::pattern;

/// A script can call itself.
const MAX_DEPTH: usize = 6;

/// Gives the text of a file in the workspace.
type Read<'r> = &'r dyn Fn(&str) -> Option<String>;

/// The same check as one flat `a && b`. `None` if it hides no step.
pub fn flattened(check: &str, read: Read) -> Option<String> {
    let all = steps_of(check, ".", MAX_DEPTH, read);
    (all.len() > steps_of(check, ".", 0, read).len()).then(|| all.join(" && "))
}

/// Each is a subshell that repeats the steps it depends on, such as `cd`.
fn steps_of(script: &str, folder: &str, depth: usize, read: Read) -> Vec<String> {
    let Some(steps) = Steps::of(script) else { return vec![format!("sh -c {}", quote(script))] };
    let (mut folder, mut setting, mut found) = (folder.to_owned(), String::new(), Vec::new());
    for (at, step) in steps.list().iter().enumerate() {
        if sets_shell(step) && at + 1 < steps.list().len() {
            if let [cd, place] = &shell_words::split(step).unwrap_or_default()[..]
                && cd == "cd"
            {
                folder = format!("{folder}/{place}");
            }
            setting += &format!("{step} && ");
            continue;
        }
        let inner = depth.checked_sub(1).and_then(|depth| match step.strip_prefix('(') {
            Some(group) => {
                let group = group.strip_suffix(')').filter(|group| Steps::of(group).is_some())?;
                Some(steps_of(group, &folder, depth, read))
            }
            None => steps_of_package_script(step, &folder, depth, read),
        });
        found.extend(inner.unwrap_or(vec![(*step).to_owned()]).iter().map(|step| format!("( {setting}{step} )")));
    }
    found
}

fn steps_of_package_script(call: &str, folder: &str, depth: usize, read: Read) -> Option<Vec<String>> {
    let (call, arguments) = call.split_once(" -- ").unwrap_or((call, ""));
    let words: Vec<&str> = call.split_whitespace().filter(|word| !matches!(*word, "-s" | "--silent")).collect();
    let (manager, name) = match words[..] {
        _ if arguments.contains(['|', '>']) => return None,
        [manager @ ("npm" | "pnpm" | "yarn" | "bun"), "run" | "run-script", name] => (manager, name),
        ["npm", "test" | "t"] => ("npm", "test"),
        [manager @ ("pnpm" | "yarn"), name] if name != "install" => (manager, name),
        _ => return None,
    };
    let manifest: Value = serde_json::from_str(&read(&format!("{folder}/package.json"))?).ok()?;
    let script = |prefix: &str| manifest["scripts"][format!("{prefix}{name}")].as_str().map(str::to_owned);
    let is_berry =
        manager == "yarn" && pattern!(r"^yarn@[2-9]").is_match(manifest["packageManager"].as_str().unwrap_or(""));
    let hook = |prefix| script(prefix).filter(|hook| !is_berry && !hook.trim().is_empty());
    let scripts = [hook("pre"), Some(format!("{} {arguments}", script("")?)), hook("post")];
    let steps: Vec<String> =
        scripts.iter().flatten().flat_map(|script| steps_of(script, folder, depth, read)).collect();
    // Each runs with the package's programs on its search path.
    let in_package = |step: &String| match manager {
        _ if is_berry => format!("yarn exec {}", quote(step)),
        "bun" => format!(r#"PATH="$PWD/node_modules/.bin:$PATH" sh -c {}"#, quote(step)),
        // npm would pass `-c` on to any npx in the step.
        _ => format!("npm exec -c {}", quote(&format!("unset npm_config_call; {step}"))),
    };
    (steps.len() > 1).then(|| steps.iter().map(in_package).collect())
}
