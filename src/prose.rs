//! Picks paths and identifiers out of an objective or a task, in any language. What it asks for is the model's to say.

use crate::path::RelPath;
use crate::text::pattern;

fn without_urls(words: &str) -> String {
    pattern!(r"https?://[^ \n]+").replace_all(words, "").into_owned()
}

/// The file names among the words, in order.
pub fn files(words: &str) -> Vec<RelPath> {
    let mut files = Vec::new();
    for found in pattern!(r"[A-Za-z0-9_./-]+").find_iter(&without_urls(words)) {
        let word = found.as_str().trim_end_matches('.');
        let is_product = pattern!(r"^(?:Node|Vue|Next|Nuxt|React|Express|Three|Chart|D3|node)\.js$").is_match(word);
        let file = RelPath::parse(word)
            .ok()
            .filter(|path| !path.stem().is_empty() && path.has_usual_extension() && !is_product);
        files.extend(file.filter(|path| !files.contains(path)));
    }
    files
}

/// The first line, from 0, that the words point at in a file, as in `a.py:12`.
pub fn line_in(words: &str, file: &RelPath) -> Option<usize> {
    let after = words.split_once(&format!("{file}:"))?.1;
    after.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
}

/// Extensions that stand alone, as in "every .tmp file".
pub fn extensions(words: &str) -> Vec<&str> {
    let alone = pattern!(r"(?:^|[ *])\.([a-z0-9]{1,5})(?-u:\b)");
    alone.captures_iter(words).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// The names that are spelled as in a call.
pub fn functions(words: &str) -> Vec<&str> {
    let call = pattern!(r"([A-Za-z_][A-Za-z0-9_]{2,})\([a-z)]");
    call.captures_iter(words).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Every word that could be an identifier, in order. File names and extensions are left out.
pub fn identifiers(words: &str) -> Vec<&str> {
    let all = pattern!(r"[A-Za-z0-9_$./-]+").find_iter(words).map(|word| word.as_str().trim_end_matches('.'));
    all.filter(|word| !word.contains(['.', '/'])).collect()
}

pub fn ends_in_question_mark(words: &str) -> bool {
    words.trim_end().ends_with(['?', '？', '؟', '՞', '፧', '\u{37e}'])
}

/// The sentences about one of several files. Each belongs to the first file that it names, or
/// else to the file before; those before any file belong to all. A file that is never named first gets those that name it.
pub fn about(words: &str, file: &RelPath, among: &[RelPath]) -> Option<String> {
    let (mut subject, mut own, mut has_own) = (None, String::new(), false);
    let sentences = || pattern!(r"(?s).+?(?:[.!?;]\s+|[。！？]|\n+|$)").find_iter(words).map(|found| found.as_str());
    for sentence in sentences() {
        subject = files(sentence).into_iter().find(|path| among.contains(path)).or(subject);
        has_own |= subject.as_ref() == Some(file);
        if subject.as_ref().is_none_or(|subject| subject == file) {
            own.push_str(sentence);
        }
    }
    let own = if has_own { own } else { sentences().filter(|sentence| files(sentence).contains(file)).collect() };
    Some(own.trim().to_owned()).filter(|own| !own.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_gets_its_own_sentences() {
        let words = "Use Node.js. In a.js put one(). Keep it short. Then src/b.js calls a.js, see https://a.test/c.js";
        let files = files(words);
        assert_eq!(files.iter().map(RelPath::as_str).collect::<Vec<_>>(), ["a.js", "src/b.js"]);
        assert_eq!(about(words, &files[0], &files).unwrap(), "Use Node.js. In a.js put one(). Keep it short.");
        assert_eq!(
            about(words, &files[1], &files).unwrap(),
            "Use Node.js. Then src/b.js calls a.js, see https://a.test/c.js"
        );
    }
}
