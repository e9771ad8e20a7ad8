//! Puts a page's lines in the order of reading.
//!
//! Lines that were drawn one below another stay together, which keeps a table's cell whole. The page
//! is then cut at its gutters and its empty bands, so the order of drawing decides nothing else.

use crate::sheet::{Area, Piece, WORD_GAP_MIN, rows};
use crate::typography::{with_drop_capitals, with_justified_lines};

/// In sizes of the font.
const GUTTER_MIN: f32 = 0.6;
const COLUMN_WIDTH_MIN: f32 = 9.0;
const PITCH_MAX: f32 = 1.5;
/// A row with so much space after it is a head, and not the first line of the columns below.
const HEAD_GAP_MIN: f32 = 1.3;
const CUTS_DEPTH_MAX: usize = 12;

pub(crate) struct Line {
    pub(crate) piece: Piece,
    /// It has wide gaps, as a table's row has.
    pub(crate) has_cells: bool,
    /// The edges of its column or its cell.
    pub(crate) left: f32,
    pub(crate) right: f32,
    /// The furthest that the lines around it go, which may be a narrower block.
    pub(crate) wrap: f32,
}

struct Stack {
    pieces: Vec<Piece>,
    area: Area,
}

fn stacks(pieces: Vec<Piece>) -> Vec<Stack> {
    let mut stacks: Vec<Stack> = Vec::new();
    for piece in pieces {
        let is_above = |stack: &&mut Stack| {
            stack.pieces.last().is_some_and(|last| {
                let pitch = (piece.baseline - last.baseline) / piece.size;
                (0.5..PITCH_MAX).contains(&pitch)
                    && last.has_size_of(&piece)
                    && piece.left < last.right
                    && last.left < piece.right
            })
        };
        match stacks.last_mut().filter(is_above) {
            Some(stack) => {
                stack.area = stack.area.around(piece.area());
                stack.pieces.push(piece);
            }
            None => stacks.push(Stack { area: piece.area(), pieces: vec![piece] }),
        }
    }
    stacks
}

fn area_of(stacks: &[Stack]) -> Area {
    stacks.iter().map(|stack| stack.area).reduce(Area::around).unwrap_or_default()
}

/// The stretches of the page's width that some stacks cover, with a gutter between each two.
fn covered(mut spans: Vec<(f32, f32)>, stacks: &[Stack], em: f32) -> Vec<(f32, f32)> {
    spans.extend(stacks.iter().map(|stack| (stack.area.left, stack.area.right)));
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    spans.dedup_by(|next, span| {
        let touches = next.0 - span.1 < GUTTER_MIN * em;
        span.1 = if touches { span.1.max(next.1) } else { span.1 };
        touches
    });
    spans
}

/// The first gutter that has a column of prose on its left, and room for one on its right.
fn gutter(stacks: &[Stack], em: f32) -> Option<f32> {
    let spans = covered(Vec::new(), stacks, em);
    let right = spans.last()?.1;
    let is_gutter = |pair: &&[(f32, f32)]| {
        let (left, end) = pair[0];
        let within = stacks.iter().filter(|it| (left..end).contains(&it.area.left));
        let pieces = Vec::from_iter(within.flat_map(|it| &it.pieces).cloned());
        // A justified line can have gaps as wide as a gutter, so it is measured from end to end.
        let width_of = |row: Vec<usize>| pieces[row[row.len() - 1]].right - pieces[row[0]].left;
        let widths = Vec::from_iter(rows(&pieces).into_iter().map(width_of));
        let full = widths.iter().filter(|it| **it > 0.7 * (end - left));
        (end - left).min(right - pair[1].0) >= COLUMN_WIDTH_MIN * em
            && full.clone().count() > 1
            && full.sum::<f32>() > 0.55 * widths.iter().sum::<f32>()
    };
    spans.windows(2).find(is_gutter).map(|pair| pair[0].1.midpoint(pair[1].0))
}

/// From the top down. Within a band they keep the order of drawing.
fn bands(stacks: Vec<Stack>) -> Vec<Vec<Stack>> {
    let mut numbered = Vec::from_iter(stacks.into_iter().enumerate());
    numbered.sort_by(|(_, a), (_, b)| a.area.top.total_cmp(&b.area.top));
    let (mut bands, mut bottom): (Vec<Vec<_>>, _) = (Vec::new(), f32::MIN);
    for entry in numbered {
        let area = entry.1.area;
        match bands.last_mut().filter(|_| area.top < bottom) {
            Some(band) => band.push(entry),
            None => bands.push(vec![entry]),
        }
        bottom = bottom.max(area.bottom);
    }
    let in_drawing_order = |mut band: Vec<(usize, Stack)>| {
        band.sort_by_key(|(number, _)| *number);
        band.into_iter().map(|(_, stack)| stack).collect()
    };
    bands.into_iter().map(in_drawing_order).collect()
}

/// Joins the bands that share a gap in their width, as those of a stretch in columns do.
fn stretches(bands: Vec<Vec<Stack>>, em: f32) -> Vec<Vec<Stack>> {
    let (mut stretches, mut spans): (Vec<Vec<Stack>>, _) = (Vec::new(), Vec::new());
    let count = bands.len();
    let is_row = |stacks: &[Stack]| area_of(stacks).bottom - area_of(stacks).top < 1.5 * em;
    for (place, band) in bands.into_iter().enumerate() {
        let joined = covered(spans, &band, em);
        let (first, last) = (joined[0].0, joined[joined.len() - 1].1);
        let has_gutter = joined
            .windows(2)
            .any(|pair| (pair[0].1 - first).min(last - pair[1].0) >= COLUMN_WIDTH_MIN * em);
        let is_part = |stretch: &&mut Vec<Stack>| {
            let is_outer = (place == 1 && is_row(stretch)) || (place + 1 == count && is_row(&band));
            has_gutter
                && !(is_outer && area_of(&band).top - area_of(stretch).bottom > HEAD_GAP_MIN * em)
        };
        if let Some(stretch) = stretches.last_mut().filter(is_part) {
            spans = joined;
            stretch.extend(band);
        } else {
            spans = covered(Vec::new(), &band, em);
            stretches.push(band);
        }
    }
    stretches
}

fn add_column(stacks: Vec<Stack>, em: f32, depth: usize, lines: &mut Vec<Line>) {
    let column = area_of(&stacks);
    for stretch in stretches(bands(stacks), em) {
        if let Some(gutter) = gutter(&stretch, em).filter(|_| depth < CUTS_DEPTH_MAX) {
            let (left, right) = stretch.into_iter().partition(|stack| stack.area.left < gutter);
            add_column(left, em, depth + 1, lines);
            add_column(right, em, depth + 1, lines);
        } else {
            bands(stretch).into_iter().for_each(|band| add_band(band, column, lines));
        }
    }
}

/// Whether every word but the shortest has a capital.
fn is_name(text: &str) -> bool {
    text.split(' ').all(|word| word.len() <= 3 || !word.starts_with(char::is_lowercase))
}

fn add_band(mut band: Vec<Stack>, column: Area, lines: &mut Vec<Line>) {
    if band.iter().all(|it| it.pieces.len() == 1 && it.pieces[0].is_level_with(&band[0].pieces[0]))
    {
        band.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
    }
    let (is_alone, first) = (band.len() == 1, lines.len());
    for Stack { pieces, area } in band {
        let Area { left, right, .. } = if is_alone || pieces.len() == 1 { column } else { area };
        let is_list = pieces.len() <= 2 || pieces.iter().all(|piece| is_name(&piece.text));
        let wrap = if is_list { right } else { area.right };
        for piece in pieces {
            let is_before =
                |line: &&mut Line| line.piece.is_level_with(&piece) && line.piece.left < piece.left;
            if let Some(line) = lines[first..].last_mut().filter(is_before) {
                let gap = (piece.left - line.piece.right) / piece.size;
                line.has_cells |= gap > 2.5 && line.piece.text.chars().nth(6).is_some();
                line.piece
                    .text
                    .extend([if gap.abs() < WORD_GAP_MIN { "" } else { " " }, &piece.text]);
                if piece.right - piece.left > line.piece.right - line.piece.left {
                    (line.piece.size, line.piece.baseline) = (piece.size, piece.baseline);
                }
                (line.piece.right, line.right, line.wrap) =
                    (piece.right.max(line.piece.right), right, wrap);
            } else {
                lines.push(Line { piece, has_cells: false, left, right, wrap });
            }
        }
    }
}

/// The size that most of some text has.
pub(crate) fn usual_size<'a>(pieces: impl Iterator<Item = &'a Piece>) -> f32 {
    let mut sizes = Vec::from_iter(pieces.map(|piece| (piece.size, piece.text.len())));
    sizes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = sizes.iter().map(|(_, bytes)| bytes).sum::<usize>() / 2;
    let is_middle =
        |(_, bytes): &(f32, usize)| left.checked_sub(*bytes).map(|it| left = it).is_none();
    sizes.into_iter().find(is_middle).map_or(1.0, |(size, _)| size)
}

pub(crate) fn lines(pieces: Vec<Piece>) -> Vec<Line> {
    let (em, mut lines) = (usual_size(pieces.iter()), Vec::new());
    let pieces = with_justified_lines(with_drop_capitals(pieces, em));
    add_column(stacks(pieces), em, 0, &mut lines);
    lines
}
