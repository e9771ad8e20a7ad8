//! What is drawn on a page. Lengths are in points, and `y` grows downwards.

/// In sizes of the font.
pub(crate) const WORD_GAP_MIN: f32 = 0.1;
/// A page with more text of its own is not a scan, whatever pictures it has.
const SCANNED_CHARS_MAX: usize = 400;
/// A scan that has been through OCR has at least so much text over its picture.
const RECOGNISED_CHARS_MIN: usize = 30;
const SCANNED_SHARE_MIN: f32 = 0.06;
const LARGE_PICTURE_SHARE_MIN: f32 = 0.03;
/// So many curves on a page with little text are letters that were drawn as shapes.
const DRAWN_TEXT_CURVES_MIN: usize = 5000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Area {
    pub(crate) left: f32,
    pub(crate) right: f32,
    pub(crate) top: f32,
    pub(crate) bottom: f32,
}

impl Area {
    pub(crate) fn width(self) -> f32 {
        self.right - self.left
    }

    pub(crate) fn around(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            right: self.right.max(other.right),
            top: self.top.min(other.top),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

/// Some words on one line, with no wide gap between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Piece {
    pub(crate) text: String,
    pub(crate) left: f32,
    pub(crate) right: f32,
    pub(crate) baseline: f32,
    /// Of its font.
    pub(crate) size: f32,
}

impl Piece {
    /// Without descenders, so that lines which are set close do not overlap.
    pub(crate) fn area(&self) -> Area {
        let Self { left, right, baseline, size, .. } = *self;
        Area { left, right, top: baseline - 0.7 * size, bottom: baseline }
    }

    pub(crate) fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < 0.5 * self.size.max(other.size)
    }

    pub(crate) fn has_size_of(&self, other: &Self) -> bool {
        (self.size - other.size).abs() < 0.12 * self.size.max(other.size)
    }
}

pub(crate) fn chars_in(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.text.chars().count()).sum()
}

/// It is turned so that most of its text reads from left to right.
#[derive(Default)]
pub(crate) struct Sheet {
    pub(crate) number: u32,
    pub(crate) area: Area,
    /// In the order in which they were drawn.
    pub(crate) pieces: Vec<Piece>,
    /// The text that runs in each other direction.
    pub(crate) turned: Vec<Vec<Piece>>,
    pub(crate) pictures: Vec<Area>,
    pub(crate) curves: usize,
    /// Glyphs whose font does not say which letters they are.
    pub(crate) unknown_glyphs: usize,
}

impl Sheet {
    fn share_of(&self, area: &Area) -> f32 {
        let size = |area: &Area| area.width() * (area.bottom - area.top);
        size(area) / size(&self.area)
    }

    pub(crate) fn large_pictures(&self) -> u64 {
        self.pictures.iter().filter(|it| self.share_of(it) >= LARGE_PICTURE_SHARE_MIN).count()
            as u64
    }

    /// Once its running heads are gone.
    pub(crate) fn is_scanned(&self) -> bool {
        let chars =
            chars_in(&self.pieces) + self.turned.iter().map(|it| chars_in(it)).sum::<usize>();
        if self.unknown_glyphs > RECOGNISED_CHARS_MIN.max(chars / 4) {
            return true;
        }
        let is_over_a_picture = |piece: &&Piece| {
            self.pictures.iter().any(|it| {
                (it.left..it.right).contains(&piece.left)
                    && (it.top..it.bottom).contains(&piece.baseline)
            })
        };
        let covered: f32 = self.pictures.iter().map(|it| self.share_of(it)).sum();
        let recognised = || self.pieces.iter().filter(is_over_a_picture).map(|it| it.text.len());
        chars <= SCANNED_CHARS_MAX
            && (self.curves >= DRAWN_TEXT_CURVES_MIN
                || (covered >= SCANNED_SHARE_MIN
                    && recognised().sum::<usize>() < RECOGNISED_CHARS_MIN))
    }
}

/// The pieces that stand level with each other, from the top down and from left to right.
pub(crate) fn rows(pieces: &[Piece]) -> Vec<Vec<usize>> {
    let mut order = Vec::from_iter(0..pieces.len());
    order.sort_by(|&a, &b| pieces[a].baseline.total_cmp(&pieces[b].baseline));
    let mut rows: Vec<Vec<usize>> = Vec::new();
    for place in order {
        match rows.last_mut().filter(|row| pieces[row[0]].is_level_with(&pieces[place])) {
            Some(row) => row.push(place),
            None => rows.push(vec![place]),
        }
    }
    rows.iter_mut().for_each(|row| row.sort_by(|&a, &b| pieces[a].left.total_cmp(&pieces[b].left)));
    rows
}
