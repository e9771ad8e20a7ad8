//! Places in a list or a text. They count from 1, or from the end if they are negative.

use std::ops::Range;

/// From 0, if there is such an item.
pub(super) fn index(place: i64, count: usize) -> Option<usize> {
    let index = if place < 0 { place.saturating_add(count as i64) } else { place - 1 };
    usize::try_from(index).ok().filter(|&index| index < count)
}

/// From the first place to the last, with both.
pub(super) fn span(first: i64, last: i64, count: usize) -> Range<usize> {
    let count = count as i64;
    let from_start = |place: i64| if place < 0 { place.saturating_add(count + 1) } else { place };
    let start = from_start(first).saturating_sub(1).clamp(0, count);
    start as usize..from_start(last).clamp(start, count) as usize
}

pub(super) fn characters(text: &str, places: Range<usize>) -> &str {
    let offset = |text: &str, place| text.char_indices().nth(place).map_or(text.len(), |it| it.0);
    let rest = &text[offset(text, places.start)..];
    if places.len() >= rest.len() { rest } else { &rest[..offset(rest, places.len())] }
}
