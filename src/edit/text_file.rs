//! A file as clean text, written back so that untouched lines keep their exact bytes.

use similar::{DiffOp, TextDiff};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Encoding {
    Utf8,
    Latin1,
    Utf16 { big_endian: bool },
}

#[derive(Debug, Clone)]
pub struct TextFile {
    /// With `\n` line ends and no byte-order mark.
    pub text: String,
    encoding: Encoding,
    has_utf8_mark: bool,
    /// The bytes after the mark; UTF-16 is held as UTF-8.
    body: Vec<u8>,
}

impl TextFile {
    /// `None` for binary content.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut encoding, body) = match bytes {
            [0xff, 0xfe, rest @ ..] => (Encoding::Utf16 { big_endian: false }, utf16(encoding_rs::UTF_16LE, rest)?),
            [0xfe, 0xff, rest @ ..] => (Encoding::Utf16 { big_endian: true }, utf16(encoding_rs::UTF_16BE, rest)?),
            _ => (Encoding::Utf8, bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes).to_vec()),
        };
        if body.contains(&0) {
            return None;
        }
        let mut text = String::with_capacity(body.len());
        for chunk in body.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
        }
        if !body.is_ascii() && body.utf8_chunks().all(|chunk| chunk.valid().is_ascii()) {
            encoding = Encoding::Latin1;
        }
        Some(Self { text: text.replace("\r\n", "\n"), encoding, has_utf8_mark: bytes.starts_with(UTF8_MARK), body })
    }

    /// The bytes of this file once its text is `edited`.
    pub fn encode(&self, edited: &str) -> Result<Vec<u8>, String> {
        let raw: Vec<&[u8]> = self.body.split_inclusive(|&byte| byte == b'\n').collect();
        let old: Vec<&str> = self.text.split_inclusive('\n').collect();
        let new: Vec<&str> = edited.split_inclusive('\n').collect();
        let with_crlf = raw.iter().filter(|line| line.ends_with(b"\r\n")).count();
        let line_end = if with_crlf * 2 > self.text.matches('\n').count() { "\r\n" } else { "\n" };

        let mut body = Vec::with_capacity(edited.len());
        for operation in TextDiff::configure().timeout(super::DIFF_TIME_LIMIT).diff_slices(&old, &new).ops() {
            if let DiffOp::Equal { .. } = operation {
                body.extend(raw[operation.old_range()].concat());
                continue;
            }
            let lines = new[operation.new_range()].concat().replace('\n', line_end);
            if self.encoding == Encoding::Latin1 {
                let unfit = |c| {
                    format!("the file is not UTF-8 and cannot hold {c:?}; use an escape sequence or another character")
                };
                body.extend(
                    lines.chars().map(|c| u8::try_from(c).map_err(|_| unfit(c))).collect::<Result<Vec<_>, _>>()?,
                );
            } else {
                body.extend(lines.bytes());
            }
        }
        Ok(match self.encoding {
            Encoding::Utf16 { big_endian } => {
                let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                format!("\u{feff}{}", String::from_utf8_lossy(&body)).encode_utf16().flat_map(order).collect()
            }
            _ if self.has_utf8_mark => [UTF8_MARK, &body].concat(),
            _ => body,
        })
    }
}

fn utf16(encoding: &'static encoding_rs::Encoding, bytes: &[u8]) -> Option<Vec<u8>> {
    Some(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned().into_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn a_new_first_line_leaves_every_other_byte_alone(
            bytes in proptest::collection::vec(proptest::sample::select(&b"ab \r\n\xe9\xc3\xa9"[..]), 0..60),
        ) {
            let file = TextFile::decode(&bytes).unwrap();
            prop_assert_eq!(&file.encode(&file.text).unwrap(), &bytes);
            let edited = file.encode(&format!("new\n{}", file.text)).unwrap();
            prop_assert!(edited.starts_with(b"new") && edited.ends_with(&bytes));
        }
    }
}
