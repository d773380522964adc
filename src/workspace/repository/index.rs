//! Tells a change to what is staged from a refresh of the index's cached file times (gitformat-index(5)).

const SHA1_BYTES: usize = 20;
const SHA256_BYTES: usize = 32;
const EXTENDED_FLAG: u8 = 0x40;

pub fn stage_the_same(one: &[u8], other: &[u8]) -> bool {
    [SHA1_BYTES, SHA256_BYTES].into_iter().any(|hash_bytes| {
        let staged = entries(one, hash_bytes);
        staged.is_some() && staged == entries(other, hash_bytes)
    })
}

/// Each entry's mode, and its object, flags and name.
fn entries(index: &[u8], hash_bytes: usize) -> Option<Vec<(&[u8], &[u8])>> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let is_compressed = u32::from_be_bytes(*version) == 4;
    let mut entries = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = 40 + hash_bytes;
        let mut name = flags + if rest.get(flags)? & EXTENDED_FLAG == 0 { 2 } else { 4 };
        if is_compressed {
            name += rest.get(name..)?.iter().position(|byte| byte & 0x80 == 0)? + 1;
        }
        let end = name + rest.get(name..)?.iter().position(|&byte| byte == 0)? + 1;
        entries.push((rest.get(24..28)?, rest.get(40..end)?));
        rest = rest.get(if is_compressed { end } else { end.next_multiple_of(8) }..)?;
    }
    Some(entries)
}
