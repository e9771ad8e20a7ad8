//! How wide a table some lines of JSON make, without parsing them.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use crisol_messages::Result;
use twox_hash::XxHash3_64;

use super::limits::{COLUMNS_MAX, ROW_BYTES_MAX, unreadable};

/// A GeoJSON feature's properties are columns too.
const DEPTH_MAX: usize = 2;

/// At least as many as the table has columns, up to the limit of those.
pub(super) fn count(text: impl Read) -> Result<usize> {
    let mut text = BufReader::with_capacity(128 << 10, text);
    let mut keys = HashSet::new();
    let mut line = Vec::new();
    let mut recent = Vec::new();
    while keys.len() < COLUMNS_MAX {
        line.clear();
        let read = text.by_ref().take(ROW_BYTES_MAX as u64).read_until(b'\n', &mut line);
        if read.map_err(unreadable)? == 0 {
            break;
        }
        // Most lines have the keys of the line before, in the same order.
        let mut place = 0;
        each_key(&line, |key| {
            let hash = XxHash3_64::oneshot(key);
            if recent.get(place) != Some(&hash) {
                keys.insert(hash);
                recent.resize(recent.len().max(place + 1), 0);
                recent[place] = hash;
            }
            place += 1;
        });
    }
    Ok(keys.len().min(COLUMNS_MAX))
}

fn each_key(line: &[u8], mut visit: impl FnMut(&[u8])) {
    let mut depth = 0_usize;
    let mut at = 0;
    let mut string = 0..0;
    while let Some(&byte) = line.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b':' if depth <= DEPTH_MAX => visit(&line[string.clone()]),
            b'"' => {
                let start = at;
                loop {
                    let rest = line.get(at..).unwrap_or_default();
                    let Some(length) = memchr::memchr2(b'"', b'\\', rest) else { return };
                    at += length + 1;
                    if rest[length] == b'"' {
                        break;
                    }
                    at += 1;
                }
                string = start..at - 1;
            }
            _ => {}
        }
    }
}
