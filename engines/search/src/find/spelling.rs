//! The words of a table that are spelt nearly as a given one.

use std::ops::Range;

use crisol_messages::Result;
use crisol_survey::{Sink, Table};
use crisol_text::folded::{Folded, is_word};
use crisol_text::words::run_end;
use fixedbitset::FixedBitSet;

use crate::index::{GAP, LineNeed};
use crate::passages::{Passages, Places, look_up};

/// In bytes. Nearly anything is one slip from a shorter word, and a longer one is no word.
const WORD_BYTES: Range<usize> = 4..40;
/// From this length, a word that was read anyway may be two slips away.
const TWO_SLIPS_BYTES_MIN: usize = 8;

pub(super) fn may_be_misspelt(word: &[u8]) -> bool {
    WORD_BYTES.contains(&word.len()) && word.is_ascii()
}

/// One slip changes at most two neighbouring letters, and leaves what stands before and after them.
/// A short word has no gram on either side of its middle, so a slip there is found only by luck.
fn need(word: &[u8]) -> LineNeed {
    let around = |slip: Range<usize>| {
        let sides = [[&[GAP], &word[..slip.start]], [&word[slip.end..], &[GAP]]];
        LineNeed::all(sides.map(|side| LineNeed::of_folded(&side.concat())).to_vec())
    };
    let last = word.len() - 1;
    let slips = (0..last).map(|first| first..first + 2).chain([0..1, last..last + 1]);
    LineNeed::one_of(slips.map(around).filter(|need| !need.is_nothing()).collect())
}

/// Visits each such word as it is written, with how many slips away it is, until about `bytes_max`
/// of text have been read.
pub(super) fn each_near(
    word: &[u8],
    (table, rows): (&Table, &FixedBitSet),
    uses_index: bool,
    mut bytes_max: usize,
    sink: &mut Sink,
    mut visit: impl FnMut(&mut Sink, &str, usize) -> Result<()>,
) -> Result<()> {
    let need = need(word);
    let (block_map, places) = look_up(table, uses_index, |it| Places::of(&need, rows, it))?;
    let mut passages = Passages::open(table, block_map.as_deref(), false)?;
    let mut folded = Folded::default();
    for row in places.rows.ones() {
        sink.stop.check()?;
        for passage in passages.of(row).filter(|passage| places.has(passage)) {
            let original = passages.read(row, passage.span)?;
            folded.set(original);
            let (text, mut end) = (folded.bytes(), 0);
            while end < text.len() {
                let start = run_end(text, end, |byte| !is_word(byte));
                end = run_end(text, start, is_word);
                if let Some(slips) = slips(word, &text[start..end]) {
                    let written = String::from_utf8_lossy(&original[folded.original(start..end)]);
                    visit(sink, &written, slips)?;
                }
            }
            let Some(left) = bytes_max.checked_sub(text.len()) else { return Ok(()) };
            bytes_max = left;
        }
    }
    Ok(())
}

fn slips(word: &[u8], other: &[u8]) -> Option<usize> {
    let slips_max = if word.len() >= TWO_SLIPS_BYTES_MIN { 2 } else { 1 };
    if word.len().abs_diff(other.len()) > slips_max {
        return None;
    }
    let same_start = word.iter().zip(other).take_while(|(a, b)| a == b).count();
    let same_end = word.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    // Working out the distance is slow, and nearly every word shares nothing with the other.
    if 2 * (same_start + same_end) < word.len() {
        return None;
    }
    let distance = strsim::osa_distance(str::from_utf8(word).ok()?, str::from_utf8(other).ok()?);
    (distance <= slips_max).then_some(distance)
}
