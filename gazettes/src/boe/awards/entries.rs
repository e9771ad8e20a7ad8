//! A notice's labelled values, from its lists or, in older notices, from its paragraphs.

use crisol_text::letters;

use crate::blocks::{Block, Cell};
use crate::pattern::pattern;

pub(super) struct Entry {
    /// The label of the numbered part that it is in. Labels are folded, and have no numbering.
    pub(super) part: String,
    pub(super) label: String,
    pub(super) value: String,
    /// Such as `lote 2`, if it is about one lot or one contract.
    pub(super) group: Option<String>,
    pub(super) lot: Option<String>,
}

#[derive(Default)]
struct Outline {
    entries: Vec<Entry>,
    part: String,
    group: Option<String>,
    lot: Option<String>,
    /// A label with no value, as `Contratista:` is when its lots follow.
    open_label: Option<String>,
}

pub(super) fn entries(blocks: &[Block]) -> Vec<Entry> {
    let mut outline = Outline::default();
    for block in blocks {
        match block {
            Block::Entry { indent, label, value } => outline.add(*indent == 0, label, value),
            Block::Heading { text, .. } | Block::Paragraph { text, .. } => outline.add_prose(text),
            Block::Table(rows) => outline.add_table(rows),
            Block::Image(_) => {}
        }
    }
    outline.entries
}

/// The lot that a label names, as it is written.
fn lot_in(label: &str) -> Option<String> {
    let lot = pattern!(
        r"(?:^|[ (])(?i:lote) (?:(?i:n\.?[º°]|n[úu]m(?:ero|\.)) ?)?([0-9][0-9A-Za-z-]*(?:\.[0-9]+)*|[IVX]+|[A-Z])(?:[ .:),]|$)"
    );
    Some(lot.captures(label)?[1].to_owned())
}

impl Outline {
    fn add(&mut self, is_part: bool, written: &str, value: &str) {
        let numbering = pattern!(r"^(?:[0-9]+(?:\.[0-9]+)*[.)]+|[a-zA-Z]\)) ?");
        let written = numbering.replace(written, "");
        let written = written.trim_end_matches([':', '.', ' ']);
        let label = letters::fold(written);
        let is_group =
            ["lote ", "contrato ", "adjudicatario "].iter().any(|it| label.starts_with(it))
                && (label.contains(|c: char| c.is_ascii_digit()) || lot_in(written).is_some());
        let lot = label.contains("lote ").then(|| lot_in(written)).flatten();
        if is_group {
            // A winner that is numbered within a lot is still in that lot.
            self.lot =
                lot.clone().or(self.lot.take().filter(|_| label.starts_with("adjudicatario")));
            self.group = Some(self.lot.as_ref().map_or(label.clone(), |lot| format!("lote {lot}")));
        } else if is_part {
            *self = Self { entries: std::mem::take(&mut self.entries), ..Self::default() };
            self.part.clone_from(&label);
        }
        if !is_group {
            self.open_label = value.is_empty().then(|| label.clone());
        }
        let label = self.open_label.clone().filter(|_| is_group).unwrap_or(label);
        let group = lot.as_ref().map(|lot| format!("lote {lot}")).or(self.group.clone());
        let lot = lot.or(self.lot.clone());
        self.entries.push(Entry {
            part: self.part.clone(),
            label,
            value: value.to_owned(),
            group,
            lot,
        });
    }

    /// A table with a row for each lot, whose header has the labels.
    fn add_table(&mut self, rows: &[Vec<Cell>]) {
        let Some((header, rows)) = rows.split_first() else { return };
        let labels = Vec::from_iter(header.iter().map(|cell| letters::fold(&cell.text())));
        let Some(lot_column) = labels.iter().position(|label| label.contains("lote")) else {
            return;
        };
        for row in rows {
            let lot = row.get(lot_column).and_then(|cell| {
                lot_in(&format!("lote {}", cell.text().trim_start_matches("Lote ")))
            });
            let Some(lot) = lot else { continue };
            self.entries.extend(labels.iter().zip(row).map(|(label, cell)| Entry {
                part: "adjudicacion".to_owned(),
                label: label.clone(),
                value: cell.text(),
                group: Some(format!("lote {lot}")),
                lot: Some(lot.clone()),
            }));
        }
    }

    /// `5. Adjudicación: a) Fecha: 3 de mayo de 2001. b) Contratista: Faros, S.A.`
    fn add_prose(&mut self, text: &str) {
        let starts = pattern!(r"(?:^|[.:;] )((?:[0-9]{1,2}\.|[a-z]\)) \p{Lu})").captures_iter(text);
        let starts = starts.filter_map(|found| Some(found.get(1)?.start())).filter(|&at| at > 0);
        let cuts = Vec::from_iter([0].into_iter().chain(starts).chain([text.len()]));
        for piece in cuts.array_windows().map(|&[start, end]| text[start..end].trim()) {
            let (label, value) = piece.split_once(':').unwrap_or((piece, ""));
            self.add(pattern!(r"^[0-9]{1,2}\. ").is_match(label), label, value.trim());
        }
    }
}

/// The parts of a value such as `Lote 1: Faros, S.A.; lote 2: Boyas, S.L.`, each with its lot.
pub(super) fn by_lot(value: &str) -> Vec<(String, &str)> {
    if !value.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("lote")) {
        return Vec::new();
    }
    let marks = pattern!(
        r"(?:^|[.;,]? (?:y )?)(?i:lote) (?:(?i:n\.?[º°]|n[úu]m(?:ero|\.)) ?)?([0-9]+|[IVX]+|[A-Z])(?:[:,]|\.-?| -) "
    );
    let marks =
        Vec::from_iter(marks.captures_iter(value).filter_map(|it| it.get(0).zip(it.get(1))));
    // The stop before the next mark may be that of `S.A.`
    let ends = marks
        .iter()
        .skip(1)
        .map(|(mark, _)| mark.start() + usize::from(mark.as_str().starts_with('.')));
    let parts = marks.iter().zip(ends.chain([value.len()]));
    parts.map(|((mark, lot), end)| (lot.as_str().to_owned(), &value[mark.end()..end])).collect()
}
