//! Cuts text into the terms that ranking compares.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::bag::Term;

/// Calls `found` with each lower-case word, with the parts of each identifier, and with each pair of
/// characters in scripts that write no spaces.
pub fn for_each_term(text: &str, mut found: impl FnMut(&str)) {
    let mut buffer = String::new();
    let mut emit = |term: &str| {
        fold_into(&mut buffer, term);
        if buffer.len() > 1 {
            found(stem(&buffer));
        }
    };
    for word in text.split(|c: char| !is_in_word(c)).filter(|word| !word.is_empty()) {
        let mut parts = 0;
        for part in word.split('_').flat_map(camel_parts) {
            parts += 1;
            emit(part);
        }
        if parts > 1 {
            emit(word.trim_matches('_'));
        }
    }
    if !text.is_ascii() {
        for run in text.split(|c| !is_unspaced(c)) {
            let starts: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
            starts
                .windows(2)
                .chain(starts.windows(3))
                .for_each(|window| emit(&run[window[0]..window[window.len() - 1]]));
        }
    }
}

/// The term that stands for an identifier as a whole.
pub fn name_term(name: &str) -> Term {
    let mut folded = String::new();
    fold_into(&mut folded, name.trim_matches('_'));
    Term::of(stem(&folded))
}

/// Lower case and without accents, however they were encoded.
fn fold_into(buffer: &mut String, word: &str) {
    buffer.clear();
    if word.is_ascii() {
        buffer.push_str(word);
        buffer.make_ascii_lowercase();
    } else {
        let is_accent = |character: &char| ('\u{300}'..='\u{36f}').contains(character);
        buffer.extend(word.nfkd().filter(|character| !is_accent(character)).flat_map(char::to_lowercase));
    }
}

fn is_in_word(character: char) -> bool {
    match character {
        '\0'..='\x7f' => character.is_ascii_alphanumeric() || character == '_',
        _ => (character.is_alphanumeric() || is_combining_mark(character)) && !is_unspaced(character),
    }
}

fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// `parseHTTPHeader2` gives `parse`, `HTTP`, `Header` and `2`.
fn camel_parts(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let starts_part = |&at: &usize| {
            let (before, here) = (bytes[at - 1], bytes[at]);
            let word_follows = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            (here.is_ascii_uppercase() && (before.is_ascii_lowercase() || word_follows))
                || before.is_ascii_digit() != here.is_ascii_digit()
        };
        let (part, after) = rest.split_at((1..bytes.len()).find(starts_part).unwrap_or(bytes.len()));
        rest = after;
        (!part.is_empty()).then_some(part)
    })
}

/// Makes `parse`, `parses`, `parsed` and `parsing` one term.
fn stem(word: &str) -> &str {
    let bare = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|bare| bare.len() >= 3));
    bare.filter(|_| !word.ends_with("ss")).unwrap_or(word)
}
