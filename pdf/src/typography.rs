//! Joins the pieces that only a typesetter's habits have parted.

use crate::sheet::{Piece, WORD_GAP_MIN};

/// In sizes of the font.
const JUSTIFIED_GAP_MAX: f32 = 6.0;
const DROP_CAPITAL_SIZE_MIN: f32 = 1.8;

/// Joins the words of a justified line, which are far apart, and all equally so.
pub(crate) fn with_justified_lines(pieces: Vec<Piece>) -> Vec<Piece> {
    let is_next = |a: &Piece, b: &Piece| {
        a.is_level_with(b) && (0.0..JUSTIFIED_GAP_MAX * b.size).contains(&(b.left - a.right))
    };
    let mut joined = Vec::with_capacity(pieces.len());
    for run in pieces.chunk_by(is_next) {
        let gap = |pair: &[Piece]| pair[1].left - pair[0].right;
        let is_justified = run.len() > 2
            && run.iter().all(|piece| !piece.text.contains(' '))
            && run.windows(2).all(|pair| (gap(pair) - gap(run)).abs() < WORD_GAP_MIN * run[0].size);
        if is_justified {
            let text = Vec::from_iter(run.iter().map(|piece| piece.text.as_str())).join(" ");
            joined.push(Piece { text, right: run[run.len() - 1].right, ..run[0] });
        } else {
            joined.extend_from_slice(run);
        }
    }
    joined
}

/// Gives a large first letter to the highest of the lines beside it. `em` is the text's usual size.
pub(crate) fn with_drop_capitals(mut pieces: Vec<Piece>, em: f32) -> Vec<Piece> {
    for place in 0..pieces.len() {
        let Piece { ref text, right, baseline, size, .. } = pieces[place];
        if size < DROP_CAPITAL_SIZE_MIN * em || !text.chars().map(char::is_uppercase).eq([true]) {
            continue;
        }
        let capital = text.clone();
        let beside = pieces.iter_mut().filter(|it| {
            it.size < size / DROP_CAPITAL_SIZE_MIN
                && (it.left - right).abs() < em
                && (baseline - size..baseline).contains(&it.baseline)
        });
        let first = beside.min_by(|a, b| a.baseline.total_cmp(&b.baseline));
        if let Some(first) = first.filter(|it| it.text.starts_with(char::is_alphabetic)) {
            first.text.insert_str(0, &capital);
            pieces[place].text.clear();
        }
    }
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}
