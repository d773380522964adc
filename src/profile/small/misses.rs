//! Signs that a small model's change misses its task, for when no check can tell.

use crate::checklist::WorkKind;
use crate::edit::{Definition, changed_unasked, definitions};
use crate::error::Result;
use crate::gate::TextChange;
use crate::path::RelPath;
use crate::profile::Miss;
use crate::prose;
use crate::run::Change;
use crate::syntax::{Item, ItemKind, Language};
use crate::text::mentions;
use crate::workspace::Workspace;

/// For a change to one file's code.
pub fn miss_in_code(
    workspace: &Workspace,
    words: &str,
    kind: Option<WorkKind>,
    changes: &[Change],
) -> Result<Option<Miss>> {
    let [change] = changes.iter().filter(|change| !change.is_folder()).collect::<Vec<_>>()[..] else { return Ok(None) };
    let file = TextChange::load(workspace, change)?;
    let ((before, after), path) = (file.sides(), &change.path);
    let Some(language) = Language::of(path) else {
        // What names its own file is a caption, or a program that would change it.
        let is_about_file = !before.is_empty() && mentions(after, path.name()) && !mentions(before, path.name());
        return Ok(is_about_file.then(|| Miss::Fault(format!("give only the new text of {path}"))));
    };
    let (old, new) = (definitions(language, before), definitions(language, after));
    let is_stray_test = |it: &Definition| {
        ["test_", "Test"].iter().any(|start| it.name.starts_with(start))
            && !mentions(before, &it.name)
            && !mentions(words, &it.name)
    };
    if language == Language::Python && !path.is_test() && new.iter().any(is_stray_test) {
        let only_tests = !old.is_empty() && new.iter().all(|it| is_stray_test(it) || old.contains(it));
        let beside = RelPath::parse(&path.as_str().replace(path.name(), &format!("test_{}", path.name())));
        let fault = Miss::Fault(format!("no test runner looks for tests in {path}"));
        return Ok(Some(beside.ok().filter(|_| only_tests).map_or(fault, Miss::BelongsIn)));
    }
    let (known, functions) = (language.undefined_names(before), prose::functions(words));
    let undefined = language.undefined_names(after).into_iter().find(|name| !known.contains(name));
    let lacking = functions.iter().find(|name| !mentions(after, name) && !mentions(before, name));
    let others = prose::files(words).into_iter().filter(|other| other != path);
    let elsewhere: Vec<Definition> =
        others.flat_map(|it| definitions(language, &workspace.text(&it).unwrap_or_default())).collect();
    let is_of_other_file = |it: &&Definition| {
        elsewhere.iter().any(|other| other.name == it.name) && !mentions(before, &it.name) && !mentions(words, &it.name)
    };
    let strayed = new.iter().find(is_of_other_file).filter(|it| it.name != "main");
    let is_program = kind == Some(WorkKind::Script)
        && language.arguments().is_some()
        && before.is_empty()
        && functions.is_empty()
        && !path.is_test()
        && !new.iter().any(|it| mentions(words, &it.name) && !mentions(path.name(), &it.name));
    let fault = (undefined.map(|name| format!("{name} is used but never defined or imported")))
        .or(lacking.map(|name| format!("the code must have {name}")))
        .or(strayed.map(|it| format!("{} belongs in another file; give only the code of {path}", it.name)))
        .or_else(|| changed_unasked(words, &old, &new).first().map(|it| format!("{} must stay as it is", it.name)))
        .or_else(|| is_program.then(|| fault_of_program(language, after)).flatten());
    Ok(fault.map(Miss::Fault))
}

fn fault_of_program(language: Language, code: &str) -> Option<String> {
    let items = language.items(code);
    let runs = items.iter().any(|item| item.kind == ItemKind::Statement || item.name == "__main__");
    match discarded_result(code, &items) {
        Some(function) => Some(format!("the program must use the result of {function}")),
        None => (!runs).then(|| "the program must do its work when it is run".to_owned()),
    }
}

/// A function that returns a value, but is called as a statement of its own.
fn discarded_result<'i>(code: &str, items: &'i [Item]) -> Option<&'i str> {
    let lines: Vec<&str> = code.lines().map(str::trim).collect();
    let returns = |item: &&Item| {
        lines
            .get(item.lines.clone())
            .unwrap_or_default()
            .iter()
            .any(|line| line.starts_with("return ") && *line != "return None")
    };
    let is_discarded = |item: &&Item| lines.iter().any(|line| line.starts_with(&format!("{}(", item.name)));
    items
        .iter()
        .filter(|item| item.kind == ItemKind::Function && item.name != "main")
        .filter(returns)
        .find(is_discarded)
        .map(|item| item.name.as_str())
}

/// For the effect of a command or of file operations.
pub fn miss_in_effect(
    workspace: &Workspace,
    words: &str,
    kind: Option<WorkKind>,
    changes: &[Change],
) -> Option<String> {
    let is_nowhere =
        |path: &_| !workspace.exists(path) && !changes.iter().any(|change| change.path.name() == path.name());
    if let Some(path) = prose::files(words).into_iter().find(is_nowhere) {
        return Some(format!("{path} does not exist afterwards"));
    }
    let (kinds, named, files) = (prose::extensions(words), prose::files(words), workspace.files());
    let is_unasked = |change: &&Change| {
        !change.is_folder()
            && !kinds.contains(&change.path.extension())
            && !named.contains(&change.path)
            && (change.before.is_some()
                || files.iter().any(|file| *file != change.path && file.name() == change.path.name()))
    };
    if let Some(change) = changes.iter().find(is_unasked).filter(|_| !kinds.is_empty()) {
        return Some(format!("{} is not a .{} file, and must stay as it is", change.path, kinds.join(" or .")));
    }
    let names_files = !kinds.is_empty() || !named.is_empty();
    (kind == Some(WorkKind::Files) && names_files && Change::files(changes).next().is_none())
        .then(|| "no file was moved, copied or deleted".to_owned())
}
