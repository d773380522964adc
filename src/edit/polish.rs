//! Mends slips in a small model's code that need no judgement, which saves a whole further try.

use crate::path::RelPath;
use crate::syntax::{ItemKind, Language};
use crate::text::mentions;

const MODULES: &str = "argparse bisect calendar cmath collections copy csv datetime decimal fractions functools glob hashlib heapq io \
    itertools json logging math operator os pathlib pytest random re shutil statistics string subprocess sys textwrap time typing unittest";

const MEMBERS: [(&str, &str); 7] = [
    ("collections", "Counter OrderedDict defaultdict deque namedtuple"),
    ("dataclasses", "dataclass"),
    ("functools", "lru_cache reduce"),
    ("itertools", "accumulate chain combinations groupby permutations"),
    ("math", "ceil floor gcd sqrt"),
    ("pathlib", "Path"),
    ("typing", "Any Callable Dict Iterable List Optional Set Tuple Union"),
];

/// A module beside the file.
#[derive(Debug, Clone)]
pub struct Neighbour {
    pub text: String,
    pub module: String,
}

/// Drops what was copied between code and its tests, and adds imports that were forgotten.
pub fn polish(path: &RelPath, before: &str, after: &str, neighbours: &[Neighbour]) -> String {
    let Some(python) = Language::of(path).filter(|language| *language == Language::Python) else {
        return after.to_owned();
    };
    let mut lines: Vec<String> = after.split_inclusive('\n').map(str::to_owned).collect();
    for item in python.items(after).iter().rev() {
        let code = lines.get(item.lines.clone()).unwrap_or_default().concat();
        let imports_itself = code.starts_with(&format!("from {} import ", path.stem()))
            && !MODULES.split(' ').any(|module| module == path.stem());
        let is_copied = match item.kind {
            ItemKind::Import | ItemKind::Statement => {
                !path.is_test() && (imports_itself || code.starts_with("assert "))
            }
            // A test of a copy would test nothing.
            _ => {
                path.is_test()
                    && item.is_definition()
                    && item.name != "main"
                    && home_of(&item.name, neighbours).is_some()
            }
        };
        if is_copied && !before.contains(code.trim()) {
            lines.drain(item.lines.clone());
        }
    }
    let (cleaned, known) = (lines.concat(), python.undefined_names(before));
    let imports = python
        .undefined_names(&cleaned)
        .into_iter()
        .filter(|name| !known.contains(name))
        .filter_map(|name| import_for(&name, neighbours));
    let at = super::splice::import_line(&cleaned.lines().collect::<Vec<_>>(), &python.items(&cleaned)).min(lines.len());
    lines.splice(at..at, imports);
    lines.concat()
}

fn import_for(name: &str, neighbours: &[Neighbour]) -> Option<String> {
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    if is_among(MODULES) || neighbours.iter().any(|neighbour| neighbour.module == name) {
        return Some(format!("import {name}\n"));
    }
    let module = home_of(name, neighbours).or_else(|| Some(MEMBERS.iter().find(|(_, names)| is_among(names))?.0))?;
    Some(format!("from {module} import {name}\n"))
}

fn home_of<'n>(name: &str, neighbours: &'n [Neighbour]) -> Option<&'n str> {
    let defines =
        |text: &str| Language::Python.items(text).iter().any(|item| item.is_definition() && item.name == name);
    neighbours.iter().find(|it| mentions(&it.text, name) && defines(&it.text)).map(|it| it.module.as_str())
}
