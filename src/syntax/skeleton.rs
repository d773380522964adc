//! Python with the bodies of its functions emptied. It has the same items on the same lines, and parses several times faster.

use crate::text::indentation;

/// `None` where strings or brackets do not close.
pub fn without_bodies(text: &str) -> Option<String> {
    let mut skeleton = String::new();
    // The indentation of the function that is being emptied, and the line breaks owed for its body so far.
    let mut function: Option<usize> = None;
    let (mut body_rows, mut blank_rows, mut margin) = (0, String::new(), "");
    let mut rest = text;
    loop {
        let (line, after) = rest.split_at(logical_line_length(rest.as_bytes())?);
        let (indent, code) = (indentation(line), line.trim_start());
        rest = after;
        let is_inside = function.is_some_and(|outer| indent.len() > outer) && !code.is_empty();
        if !line.is_empty() && (code.is_empty() || code.starts_with('#')) && !(is_inside && body_rows > 0) {
            blank_rows.push_str(line);
        } else if is_inside {
            margin = if body_rows == 0 { indent } else { margin };
            body_rows += std::mem::take(&mut blank_rows).lines().count() + line.lines().count();
        } else {
            if body_rows > 0 {
                skeleton.extend([&"\n".repeat(std::mem::take(&mut body_rows) - 1), margin, "pass\n"]);
            }
            skeleton.extend([&std::mem::take(&mut blank_rows), line]);
            function = (code.starts_with("def ") || code.starts_with("async def ")).then_some(indent.len());
        }
        if line.is_empty() {
            return Some(skeleton);
        }
    }
}

/// Up to and with the first line break outside strings and brackets.
fn logical_line_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        at += match byte {
            b'\n' if depth == 0 => return Some(at + 1),
            b'#' => bytes[at..].iter().take_while(|&&byte| byte != b'\n').count(),
            b'"' | b'\'' => string_length(&bytes[at..])?,
            b'\\' => 2,
            _ => 1,
        };
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    (depth == 0).then_some(bytes.len())
}

fn string_length(bytes: &[u8]) -> Option<usize> {
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    loop {
        at += match *bytes.get(at)? {
            b'\n' if quote.len() == 1 => return None,
            b'\\' => 2,
            byte if byte == quote[0] && bytes[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::syntax::Language;

    const PIECES: [&str; 7] = [
        "def a(x,\n      y):\n    \"\"\"Doc\n\ndef not_one():\n\"\"\"\n    return (x +\n      y)\n\n",
        "class B:\n    k = 1\n\n    @property\n    async def c(self):\n        if self:  # it's (\n            return '#'\n\n    def d(self): pass\n",
        "# about e\ndef e():\n    def inner():\n        return \"\\\"\"\n    return 1 + \\\n2\n",
        "import os\n",
        "LIMIT = {\n 1: '界',\n}\n",
        "\n",
        "def f():\n\n\treturn 1\n",
    ];

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn the_items_stay_the_same(order in prop::collection::vec(0..PIECES.len(), 0..8)) {
            let text: String = order.iter().map(|&piece| PIECES[piece]).collect();
            prop_assert_eq!(Language::Python.items(&without_bodies(&text).unwrap()), Language::Python.items(&text));
        }

        #[test]
        fn any_text_keeps_its_lines(text in "(def |[ \n\n\\\\'\"#()界a:]){0,40}") {
            prop_assert!(without_bodies(&text).is_none_or(|skeleton| skeleton.lines().count() == text.lines().count()));
        }
    }
}
