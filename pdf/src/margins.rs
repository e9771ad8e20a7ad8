//! Running heads, page numbers and printer's marks.

use rustc_hash::FxHashMap;

use crate::sheet::{Piece, Sheet, chars_in, rows};

/// How much of a page's height, at its top and at its bottom, they can be in.
const ZONE: f32 = 0.16;
const MASTHEAD_ZONE: f32 = 0.3;
/// A row of figures with more digits belongs to a table.
const PAGE_NUMBER_DIGITS_MAX: usize = 6;
/// More text that runs across the rest is a table or a figure.
const TURNED_CHARS_MAX: usize = 300;
/// Rows whose heights differ by less are at the same place.
const PLACE_POINTS: f32 = 3.0;

fn text_of(pieces: &[Piece], row: &[usize]) -> String {
    Vec::from_iter(row.iter().map(|&place| pieces[place].text.as_str())).join(" ")
}

/// From 0 at its top to 1.
pub(crate) fn height_on(sheet: &Sheet, piece: &Piece) -> f32 {
    (piece.baseline - sheet.area.top) / (sheet.area.bottom - sheet.area.top)
}

pub(crate) fn masthead(sheet: &Sheet) -> Vec<String> {
    let is_high = |row: &Vec<usize>| height_on(sheet, &sheet.pieces[row[0]]) < MASTHEAD_ZONE;
    let high = rows(&sheet.pieces).into_iter().take_while(is_high);
    // A row with a time of day says when the page was printed.
    let has_time = |row: &Vec<usize>| {
        text_of(&sheet.pieces, row)
            .as_bytes()
            .windows(4)
            .any(|it| matches!(it, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']))
    };
    high.filter(|row| !has_time(row))
        .flatten()
        .map(|place| sheet.pieces[place].text.clone())
        .collect()
}

struct Row {
    sheet: usize,
    pieces: Vec<usize>,
    /// Its distance from the top or, if negative, from the bottom.
    place: i32,
    /// Its letters, sorted, since facing pages mirror the order of a head's parts.
    letters: Option<Vec<char>>,
}

fn outer_rows(sheets: &[Sheet]) -> Vec<Row> {
    let mut found = Vec::new();
    for (number, sheet) in sheets.iter().enumerate() {
        for pieces in rows(&sheet.pieces) {
            let first = &sheet.pieces[pieces[0]];
            let edge = match height_on(sheet, first) {
                ..ZONE => sheet.area.top,
                height if height > 1.0 - ZONE => sheet.area.bottom,
                _ => continue,
            };
            let text = text_of(&sheet.pieces, &pieces);
            let mut letters = Vec::from_iter(text.chars().filter(|c| c.is_alphabetic()));
            letters.sort_unstable();
            let digits = text.chars().filter(char::is_ascii_digit).count();
            let is_figures = letters.is_empty() && digits > PAGE_NUMBER_DIGITS_MAX;
            let place = ((first.baseline - edge) / PLACE_POINTS).round() as i32;
            found.push(Row {
                sheet: number,
                pieces,
                place,
                letters: (!is_figures).then_some(letters),
            });
        }
    }
    found
}

/// Takes them off the pages. A row is one if other pages repeat it at that place, and most rows at
/// that place are repeats, which those of the text's first line are not.
pub(crate) fn take(sheets: &mut [Sheet]) -> Vec<(u32, String)> {
    let rows = outer_rows(sheets);
    let mut copies = FxHashMap::<_, usize>::default();
    rows.iter().for_each(|row| *copies.entry((row.place, &row.letters)).or_default() += 1);
    let near = |place: i32| place - 1..=place + 1;
    let is_repeat = |row: &Row| {
        let copies = near(row.place).filter_map(|place| copies.get(&(place, &row.letters)));
        row.letters.is_some() && copies.sum::<usize>() > 1
    };
    let mut balance = FxHashMap::<i32, i64>::default();
    for row in &rows {
        *balance.entry(row.place).or_default() += if is_repeat(row) { 1 } else { -1 };
    }
    let mut margins = Vec::new();
    for row in rows.iter().filter(|row| is_repeat(row)) {
        if near(row.place).filter_map(|place| balance.get(&place)).sum::<i64>() > 0 {
            let sheet = &mut sheets[row.sheet];
            margins.push((sheet.number, text_of(&sheet.pieces, &row.pieces)));
            row.pieces.iter().for_each(|&place| sheet.pieces[place].text.clear());
        }
    }
    for sheet in sheets {
        sheet.pieces.retain(|piece| !piece.text.is_empty());
        for pieces in sheet.turned.extract_if(.., |pieces| chars_in(pieces) <= TURNED_CHARS_MAX) {
            let lines = crate::sheet::rows(&pieces);
            margins.extend(lines.iter().map(|row| (sheet.number, text_of(&pieces, row))));
        }
    }
    margins.sort_by_key(|(page, _)| *page);
    margins
}
