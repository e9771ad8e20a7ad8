//! The words that label a row of totals, and whether a text has one where such a row would be.

/// Notes may follow the last total, which is among so many last rows.
pub(super) const LAST_ROWS: usize = 12;

const TOTALS: [&str; 17] = [
    "total",
    "totals",
    "totales",
    "totale",
    "totali",
    "totais",
    "totaal",
    "totaux",
    "sum",
    "suma",
    "sumas",
    "soma",
    "somme",
    "summe",
    "gesamt",
    "insgesamt",
    "guztira",
];
const SUBTOTALS: [&str; 4] = ["subtotal", "subtotals", "subtotales", "zwischensumme"];
/// These start the label of a total, and many a name too.
const WHOLES: [&str; 6] = ["all", "overall", "todos", "todas", "ensemble", "gesamtsumme"];
const STATISTICS: [&str; 6] = ["average", "avg", "mean", "median", "media", "promedio"];
const LABEL_BYTES_MAX: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    /// `Total`, or `Grand total`.
    Bare,
    Subtotal,
    /// `Total 2031`, and also `Total Recall`.
    Phrase,
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

pub(super) fn is_statistic(cell: &str) -> bool {
    is_among(cell.trim_end_matches([':', '.']), &STATISTICS)
}

impl Label {
    pub(super) fn of(cell: &str) -> Option<Self> {
        if cell.len() > LABEL_BYTES_MAX {
            return None;
        }
        let words = cell.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let has = |labels: &[&str]| words.clone().any(|word| is_among(word, labels));
        if has(&TOTALS) {
            Some(match words.clone().count() {
                _ if has(&["sub"]) => Self::Subtotal,
                1 => Self::Bare,
                2 if has(&["grand", "general"]) => Self::Bare,
                _ => Self::Phrase,
            })
        } else if has(&SUBTOTALS) {
            Some(Self::Subtotal)
        } else {
            is_among(words.clone().next()?, &WHOLES).then_some(Self::Phrase)
        }
    }
}

/// Looks at a text's first and last lines as it is cut, so that only a file that may have totals
/// is added up.
#[derive(Default)]
pub(super) struct Ends {
    has_lines: bool,
    is_first_labelled: bool,
    /// How many lines follow the last one with a label, if they are few.
    below_label: Option<usize>,
}

fn has_label(line: &[u8], delimiter: u8) -> bool {
    let mut cells = line.split(|&byte| byte == delimiter || byte == b'"').peekable();
    while let Some(cell) = cells.next() {
        let is_json_key = cells.peek().is_some_and(|next| next.starts_with(b":"));
        if !is_json_key && str::from_utf8(cell).is_ok_and(|it| Label::of(it.trim()).is_some()) {
            return true;
        }
    }
    false
}

impl Ends {
    /// With each stretch of whole rows in turn.
    pub(super) fn see(&mut self, rows: &[u8], delimiter: u8) {
        // A note can take several lines.
        const LINES_MAX: usize = 3 * LAST_ROWS;
        let lines = rows.split(|byte| matches!(byte, b'\n' | b'\r'));
        let lines = lines.filter(|line| line.iter().any(u8::is_ascii_alphanumeric));
        if !self.has_lines
            && let Some(first) = lines.clone().next()
        {
            self.has_lines = true;
            self.is_first_labelled = has_label(first, delimiter);
        }
        let last = Vec::from_iter(lines.rev().take(LINES_MAX));
        let earlier = self.below_label.map(|below| below + last.len());
        let below_label = last.iter().position(|line| has_label(line, delimiter)).or(earlier);
        self.below_label = below_label.filter(|below| *below < LINES_MAX);
    }

    pub(super) fn have_label(&self) -> bool {
        self.is_first_labelled || self.below_label.is_some()
    }
}
