//! Runs a page's drawing commands, and joins its glyphs into pieces of lines.

use std::mem::take;

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, TransformExt, interpret_page,
};
use rustc_hash::FxHashSet;

use crate::sheet::{Area, Piece, Sheet, WORD_GAP_MIN, chars_in};

const UNITS_PER_EM: f64 = 1000.0;
/// Gaps, in sizes of the font.
const DRAWN_SPACE_MIN: f32 = 0.02;
const PIECE_GAP_MIN: f32 = 0.85;
const OVERLAP_MAX: f32 = 0.5;
/// Each accent that a font draws by itself, and the same for joining to a letter.
const ACCENTS: [(&str, char); 7] = [
    ("´", '\u{301}'),
    ("`", '\u{300}'),
    ("¨", '\u{308}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("ˇ", '\u{30c}'),
    ("¸", '\u{327}'),
];

/// The text that runs in one direction.
#[derive(Default)]
struct Pieces {
    done: Vec<Piece>,
    open: Piece,
    /// Of the last glyph.
    last_left: f32,
    /// Those of the open piece, whose text has no spaces yet.
    gaps: Vec<Gap>,
    owes_space: bool,
    accent: Option<char>,
}

impl Pieces {
    fn end_piece(&mut self) {
        let mut piece = take(&mut self.open);
        piece.text = with_spaces(&piece.text, &self.gaps);
        self.gaps.clear();
        // Some Greek fonts map their delta to the sign of an increment.
        if piece.text.contains('∆') && piece.text.contains(|c| ('Α'..='ω').contains(&c)) {
            piece.text = piece.text.replace('∆', "Δ");
        }
        self.done.extend((!piece.text.is_empty()).then_some(piece));
    }

    fn add(&mut self, text: &str, left: f32, right: f32, baseline: f32, size: f32) {
        if text.trim().is_empty() {
            self.owes_space = true;
            return;
        }
        let open = &mut self.open;
        let em = open.size.max(size);
        let gap = (left - open.right) / em;
        let is_level = !open.text.is_empty() && (baseline - open.baseline).abs() < 0.55 * em;
        let is_repeat = (left - self.last_left).abs() < 0.2 * (right - left);
        if is_level && is_repeat && open.text.ends_with(text) {
            return;
        }
        if let Some((_, accent)) = ACCENTS.into_iter().find(|(own, _)| *own == text) {
            if is_level && gap < -0.2 && gap > -1.0 {
                return open.text.push(accent);
            }
            self.accent = Some(accent);
        } else if let Some(accent) = self.accent.take().filter(|_| is_level && gap < -0.2) {
            open.text.pop();
            open.text.extend(text.replace('ı', "i").chars().chain([accent]));
            (open.right, self.last_left) = (right, left);
            return;
        }
        let has_space = take(&mut self.owes_space);
        if !is_level || !(-OVERLAP_MAX..PIECE_GAP_MIN).contains(&gap) {
            self.end_piece();
            self.open = Piece { text: String::new(), left, right, baseline, size };
        } else {
            let is_raised = size < 0.85 * open.size && open.baseline - baseline > 0.15 * open.size;
            let letters = |count| {
                open.text.chars().rev().take(count).filter(|c| c.is_alphabetic()).count() == count
            };
            // A footnote's number is no part of the word before it.
            let is_mark = is_raised && text.starts_with(|c: char| c.is_ascii_digit()) && letters(3);
            self.gaps.push(Gap {
                at: open.text.len(),
                width: if is_mark { f32::MAX } else { gap },
                is_between_letters: letters(1) && text.starts_with(char::is_alphabetic),
                has_space,
            });
            // Labels in small capitals, and bullets, do not have the size of their line.
            let is_word = |text: &str| text.contains(char::is_alphanumeric);
            if size != open.size && is_word(text) && (size > open.size || !is_word(&open.text)) {
                (open.size, open.baseline) = (size, baseline);
            }
        }
        self.open.text.push_str(text);
        (self.open.right, self.last_left) = (right.max(self.open.right), left);
    }

    /// Without the pieces that are drawn twice to look bold.
    fn finish(mut self) -> Vec<Piece> {
        self.end_piece();
        let mut seen = FxHashSet::default();
        let is_new = Vec::from_iter(self.done.iter().map(|piece| {
            let [x, y] = [piece.left, piece.baseline].map(|it| it.round() as i32);
            let mut near = (x - 1..=x + 1).flat_map(|x| (y - 1..=y + 1).map(move |y| (x, y)));
            !near.any(|place| seen.contains(&(place, piece.text.as_str())))
                && seen.insert(((x, y), piece.text.as_str()))
        }));
        self.done.into_iter().zip(is_new).filter_map(|(it, is_new)| is_new.then_some(it)).collect()
    }
}

/// Between two glyphs of a piece.
struct Gap {
    /// In its text.
    at: usize,
    width: f32,
    is_between_letters: bool,
    /// A space was drawn in it.
    has_space: bool,
}

/// Words are further apart than letters, which a heading such as `R E S U E L V O` spreads out.
fn with_spaces(text: &str, gaps: &[Gap]) -> String {
    const LETTER_GAPS_MIN: usize = 4;
    let mut widths =
        Vec::from_iter(gaps.iter().filter(|it| it.is_between_letters).map(|it| it.width));
    let usual = match widths.len() {
        ..LETTER_GAPS_MIN => 0.0,
        count => widths.select_nth_unstable_by(count / 3, f32::total_cmp).1.max(0.0),
    };
    let (mut spaced, mut done) = (String::with_capacity(text.len() * 5 / 4), 0);
    for gap in gaps {
        if gap.width > usual + if gap.has_space { DRAWN_SPACE_MIN } else { WORD_GAP_MIN } {
            spaced.extend([&text[done..gap.at], " "]);
            done = gap.at;
        }
    }
    spaced + &text[done..]
}

#[derive(Default)]
struct Collector {
    /// By quarter turns.
    directions: [Pieces; 4],
    pictures: Vec<Rect>,
    curves: usize,
    unknown_glyphs: usize,
}

/// Turns a point so that text in a direction reads from left to right.
fn turned(Point { x, y }: Point, direction: usize) -> (f32, f32) {
    let (x, y) = [(x, y), (y, -x), (-x, -y), (-y, x)][direction];
    (x as f32, y as f32)
}

fn area(rect: Rect, direction: usize) -> Area {
    let [(x0, y0), (x1, y1)] =
        [(rect.x0, rect.y0), (rect.x1, rect.y1)].map(|it| turned(it.into(), direction));
    Area { left: x0.min(x1), right: x0.max(x1), top: y0.min(y1), bottom: y0.max(y1) }
}

impl Collector {
    fn add(&mut self, glyph: &Glyph, transform: Affine) {
        let mut buffer = [0; 4];
        let unicode = glyph.as_unicode();
        let text = match &unicode {
            Some(BfString::Char(letter)) => &*letter.encode_utf8(&mut buffer),
            Some(BfString::String(letters)) => letters,
            None => "\0",
        };
        let is_unknown = |c: char| {
            matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fffd}')
                || (c.is_control() && !c.is_whitespace())
        };
        let is_unknown = text.contains(is_unknown);
        self.unknown_glyphs += usize::from(is_unknown);
        let advance = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        let [a, b, c, d, x, y] = transform.as_coeffs();
        let direction = match (a.abs() >= b.abs(), a >= 0.0, b >= 0.0) {
            (true, is_rightwards, _) => 2 * usize::from(!is_rightwards),
            (false, _, is_downwards) => 3 - 2 * usize::from(is_downwards),
        };
        let size = (if direction % 2 == 0 { d } else { c }.abs() * UNITS_PER_EM) as f32;
        let (left, baseline) = turned(Point::new(x, y), direction);
        let right = left + advance.unwrap_or(500.0) * a.abs().max(b.abs()) as f32;
        if (left + right + baseline + size).is_finite() && size > 0.0 {
            let text = if is_unknown { " " } else { text };
            self.directions[direction].add(text, left, right, baseline, size);
        }
    }
}

impl<'a> Device<'a> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        run.glyphs().iter().for_each(|glyph| self.add(glyph, props.transform * glyph.transform()));
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        self.pictures.push(props.transform.transform_rect_bbox(pixels));
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        // The rules of a table have fewer parts than any letter.
        const RULE_PARTS_MAX: usize = 6;
        self.curves += Some(path.elements().len()).filter(|it| *it > RULE_PARTS_MAX).unwrap_or(0);
    }

    fn draw_rect(&mut self, _: &Rect, _: DrawProps<'a>, _: &DrawMode) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_clip_rect(&mut self, _: &Rect) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}

pub(crate) fn read<'a>(page: &Page<'a>, number: u32, cache: &InterpreterCache<'a>) -> Sheet {
    let (width, height) = page.render_dimensions();
    let whole = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(true).to_kurbo();
    let mut context =
        Context::new(transform, whole, cache, page.xref(), InterpreterSettings::default());
    let mut collector = Collector::default();
    interpret_page(page, &mut context, &mut collector);

    let Collector { directions, pictures, curves, unknown_glyphs } = collector;
    let mut directions = directions.map(Pieces::finish);
    let main = (0..4).rev().max_by_key(|&it| chars_in(&directions[it])).unwrap_or(0);
    Sheet {
        number,
        area: area(whole, main),
        pieces: take(&mut directions[main]),
        turned: directions.into_iter().filter(|pieces| !pieces.is_empty()).collect(),
        pictures: pictures.into_iter().map(|it| area(it.intersect(whole), main)).collect(),
        curves,
        unknown_glyphs,
    }
}
