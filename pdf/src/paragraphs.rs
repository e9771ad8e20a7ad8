//! Joins lines into paragraphs, across columns and pages. A phrase is found only within a paragraph,
//! so in doubt two lines are joined.

use std::mem::take;

use crisol_gazettes::pdf::Paragraph;

use crate::columns::{self, Line};
use crate::hyphens::{Vocabulary, before_hyphen};
use crate::margins::height_on;
use crate::sheet::Sheet;

/// A line so near a page's top or bottom may be a running head that no other page repeats.
const EDGE: f32 = 0.11;
/// A sentence can go on after so many footnotes and heads.
const ASIDES_MAX: usize = 40;
const HEADING_SIZE_MIN: f32 = 1.15;
const HEADING_BYTES_MAX: usize = 200;

struct Placed {
    line: Line,
    page: u32,
    is_near_edge: bool,
    /// It runs across the page's main text.
    is_turned: bool,
}

impl Placed {
    fn is_below(&self, above: &Self) -> bool {
        let (own, other) = (&self.line, &above.line);
        (self.page, self.is_turned) == (above.page, above.is_turned)
            && own.piece.baseline > other.piece.baseline
            && own.piece.left < other.right
            && other.left < own.piece.right
    }

    fn pitch_from(&self, above: &Self) -> f32 {
        (self.line.piece.baseline - above.line.piece.baseline) / self.line.piece.size
    }

    fn ends_sentence(&self) -> bool {
        let text = self.line.piece.text.trim_end_matches(['»', '”', '"', '’', ')', ' ']);
        text.ends_with(['.', ':', ';', '!', '?', '·'])
    }

    /// Whether the next line goes on with its paragraph. `pitch` is the usual one.
    fn goes_on_in(&self, next: &Self, pitch: f32) -> bool {
        let (Line { piece: own, .. }, Line { piece: other, .. }) = (&self.line, &next.line);
        let first_word = other.text.split(' ').next().unwrap_or_default();
        let is_marker = first_word.chars().count() <= 4 && first_word.ends_with([')', '.']);
        let is_lowercase = other.text.starts_with(char::is_lowercase) && !is_marker;
        let is_below = next.is_below(self);
        if !own.has_size_of(other) || self.is_turned != next.is_turned {
            return is_below
                && is_lowercase
                && !self.ends_sentence()
                && next.pitch_from(self) < 1.3 * pitch;
        }
        let lines_down = if self.page == next.page { next.pitch_from(self) / pitch } else { 0.0 };
        // Such as `de` or `the`.
        let ends_in_particle = own
            .text
            .rsplit_once(' ')
            .is_some_and(|(_, word)| word.len() <= 3 && word.chars().all(char::is_lowercase));
        if (is_lowercase && !self.ends_sentence())
            || (ends_in_particle && lines_down <= 1.3)
            || before_hyphen(&own.text).is_some()
        {
            return lines_down < 3.5;
        }
        if lines_down > 1.3 || (self.line.has_cells && next.line.has_cells) {
            return false;
        }
        let word_width =
            (other.right - other.left) * (first_word.len() + 1) as f32 / other.text.len() as f32;
        let has_room_before = |edge: f32| own.right + word_width + 1.5 * own.size < edge;

        let is_short =
            has_room_before(if self.ends_sentence() { self.line.right } else { self.line.wrap });
        if self.ends_sentence() {
            let indent = (other.left - next.line.left) - (own.left - self.line.left);
            return is_lowercase || !(is_short || is_marker || indent > 0.6 * own.size);
        }
        let is_centred = (own.left + own.right - other.left - other.right).abs() < 2.0 * own.size
            && (own.left - other.left).abs() > 0.5 * own.size;
        !is_short
            || (is_below && is_centred)
            || (is_below && own.right > other.right + 8.0 * own.size)
    }
}

fn placed_lines(sheets: Vec<Sheet>) -> Vec<Placed> {
    let mut placed = Vec::new();
    for mut sheet in sheets {
        let all = [take(&mut sheet.pieces)].into_iter().chain(take(&mut sheet.turned));
        for (direction, pieces) in all.enumerate() {
            placed.extend(columns::lines(pieces).into_iter().map(|line| Placed {
                is_near_edge: !(EDGE..1.0 - EDGE).contains(&height_on(&sheet, &line.piece)),
                is_turned: direction > 0,
                page: sheet.number,
                line,
            }));
        }
    }
    placed
}

/// By page, the distance between the lines of a paragraph, in sizes of the font.
fn usual_pitches(lines: &[Placed]) -> Vec<f32> {
    let mut by_page = vec![1.3; lines.last().map_or(0, |last| last.page as usize + 1)];
    for page in lines.chunk_by(|a, b| a.page == b.page) {
        let is_within = |pair: &&[Placed]| {
            pair[1].is_below(&pair[0]) && pair[1].line.piece.text.starts_with(char::is_lowercase)
        };
        let pairs = page.windows(2).filter(is_within);
        let mut pitches = Vec::from_iter(pairs.map(|pair| pair[1].pitch_from(&pair[0])));
        pitches.sort_by(f32::total_cmp);
        let usual = pitches.get(pitches.len().saturating_sub(1) / 2);
        by_page[page[0].page as usize] = usual.map_or(1.3, |pitch| pitch.clamp(1.1, 2.6));
    }
    by_page
}

/// The lines of each paragraph.
fn group(lines: &[Placed]) -> Vec<Vec<&Placed>> {
    let pitches = usual_pitches(lines);
    let goes_on = |a: &Placed, b: &Placed| a.goes_on_in(b, pitches[b.page as usize]);
    let is_in_run = |a: &Placed, b: &Placed| {
        let is_apart = b.pitch_from(a) > 1.3 * pitches[b.page as usize];
        b.is_below(a) && !(is_apart && (a.is_near_edge || b.is_near_edge)) && goes_on(a, b)
    };
    let mut runs = Vec::from_iter(lines.chunk_by(is_in_run).map(Vec::from_iter));
    let is_head = |run: &[&Placed]| run.len() <= 2 && run.iter().all(|line| line.is_near_edge);
    let mut paragraphs = Vec::new();
    for mut place in 0..runs.len() {
        let mut paragraph = take(&mut runs[place]);
        while let Some(&last) = paragraph.last() {
            // A run that an earlier paragraph took is empty.
            let starts_elsewhere =
                |run: &[&Placed]| !run[0].is_below(last) && goes_on(last, run[0]);
            let is_aside = |run: &[&Placed]| {
                let is_lowercase = run[0].line.piece.text.starts_with(char::is_lowercase);
                run[0].is_turned != last.is_turned
                    || run[0].line.piece.size < 0.92 * last.line.piece.size
                    || (is_head(run) && !(is_lowercase && starts_elsewhere(run)))
            };
            let later =
                || (place + 1..runs.len()).take(ASIDES_MAX).filter(|&it| !runs[it].is_empty());
            let past_asides = later().find(|&next| last.ends_sentence() || !is_aside(&runs[next]));
            let is_open =
                !is_head(&paragraph) || !last.ends_sentence() && later().next() == past_asides;
            let mut candidates = past_asides.into_iter().chain(later().next()).filter(|_| is_open);
            let Some(next) = candidates.find(|&next| starts_elsewhere(&runs[next])) else { break };
            paragraph.append(&mut runs[next]);
            place = next;
        }
        paragraphs.extend((!paragraph.is_empty()).then_some(paragraph));
    }
    paragraphs
}

pub(crate) fn of(sheets: Vec<Sheet>) -> Vec<Paragraph> {
    let lines = placed_lines(sheets);
    let vocabulary = Vocabulary::of(lines.iter().map(|it| it.line.piece.text.as_str()));
    let usual_size = columns::usual_size(lines.iter().map(|it| &it.line.piece));
    let paragraph = |lines: Vec<&Placed>| {
        let mut parts: Vec<(u32, String)> = Vec::new();
        for Placed { line, page, .. } in &lines {
            let Some((last_page, text)) = parts.last_mut() else {
                parts.push((*page, line.piece.text.clone()));
                continue;
            };
            let rest = vocabulary.join(text, &line.piece.text);
            if last_page == page { text.push_str(&rest) } else { parts.push((*page, rest)) }
        }
        let is_large = lines[0].line.piece.size > HEADING_SIZE_MIN * usual_size;
        Paragraph { is_heading: is_large && parts[0].1.len() <= HEADING_BYTES_MAX, parts }
    };
    group(&lines).into_iter().map(paragraph).collect()
}
