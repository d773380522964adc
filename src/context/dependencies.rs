//! Finds the definitions that a piece of code uses.

use std::collections::BTreeSet;

use super::Hit;
use super::bag::Term;
use super::index::Index;
use super::record::bare_name;
use super::terms::name_term;
use crate::error::Result;
use crate::path::RelPath;
use crate::text::pattern;
use crate::workspace::Workspace;

const MAX_NAMES: usize = 2000;
const MAX_FILES: usize = 40;
/// A name that more files define tells nothing, unless an import decides among them.
const MAX_NAMESAKES: f32 = 2.0;

impl Index {
    /// The chunks that define what `code`, a part of the file `from`, uses. Those in imported files come first.
    pub fn dependencies(
        &self,
        workspace: &Workspace,
        files: &[RelPath],
        from: &RelPath,
        code: &str,
    ) -> Result<Vec<Hit>> {
        let used: BTreeSet<&str> =
            pattern!(r"[A-Za-z_][A-Za-z0-9_]+").find_iter(code).map(|word| word.as_str()).collect();
        let names: Vec<Term> = used.iter().take(MAX_NAMES).map(|name| name_term(name)).collect();
        self.with(workspace, files, |index| {
            let (mut homes, mut namesakes, mut imports) = (Vec::new(), vec![0.0_f32; names.len()], Vec::new());
            index.each(files, |path, summary| {
                imports.extend(summary.imports.terms().take_while(|_| path == from));
                let defined = summary.defines.matches(&names);
                if !defined.is_empty() && (path == from || !path.is_test()) {
                    defined.iter().for_each(|&(name, _)| namesakes[name] += 1.0);
                    homes.push(path);
                }
            })?;
            let is_near = |path: &RelPath| path == from || imports.contains(&name_term(path.stem()));
            homes.sort_by_key(|path| (!is_near(path), path.parent() != from.parent()));
            let mut hits = Vec::new();
            for path in homes.into_iter().take(MAX_FILES) {
                for head in index.chunks(path)?.heads.into_iter().filter(|head| used.contains(bare_name(&head.name))) {
                    let term = name_term(bare_name(&head.name));
                    let rivals = names.iter().position(|&name| name == term).map_or(1.0, |at| namesakes[at]).max(1.0);
                    let score = 1.0 / rivals + f32::from(is_near(path)) + f32::from(imports.contains(&term));
                    if is_near(path) || rivals <= MAX_NAMESAKES {
                        hits.push(Hit { path: path.clone(), lines: head.lines, name: head.name, score });
                    }
                }
            }
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            Ok(hits)
        })
    }
}
