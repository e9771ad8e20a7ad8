//! Rows of totals, which would double every sum. One is left out only if it has such a label, and
//! its figures are the sums of other rows.

use std::collections::{HashMap, VecDeque};

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray};
use crisol_messages::{Result, Warning};
use crisol_store::columns::distinct_names;

use super::Part;
use super::grid::Grid;
use super::labels::{LAST_ROWS, Label, is_statistic};
use crate::cells::{Figure, Spelling};

/// With more labelled rows that sum nothing, the label is a category.
const OTHERS_MAX: usize = 100;
/// For all the places where a sum can start.
const STARTS_CELLS_MAX: usize = 4 << 20;
/// Rounded figures may miss their total by this share of it.
const ROUNDING_MAX: f64 = 0.002;

/// A row's part, and its place there.
type Place = (usize, u32);

/// Of one column with one decimal mark, from the first row on.
#[derive(Clone, Copy, Default)]
struct Sum {
    value: f64,
    terms: u64,
}

/// By column, and then by decimal mark.
type Sums = Vec<[Sum; 2]>;
type Figures = Vec<(usize, [Option<Figure>; 2])>;

struct Labelled {
    place: Place,
    text: String,
    label: Label,
}

struct Total {
    row: Labelled,
    proof: Proof,
    /// Its rows start where the file does.
    is_grand: bool,
}

/// How well a row's figures match the sums of some rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    /// It repeats one row.
    Repeat,
    /// Chance could give it, as in 1 + 2 = 3.
    Small,
    Strong,
}

#[derive(Default)]
struct Adder {
    columns: HashMap<String, usize>,
    /// Of the rows that are no totals.
    sums: Sums,
    /// The sums at each row where those of a total can start.
    starts: Vec<Sums>,
    totals: Vec<Total>,
    /// The labelled rows that sum no rows above them.
    others: Vec<Labelled>,
    /// Of the first row, if it is labelled, since it may sum the rows below it.
    first: Option<Figures>,
    /// The last rows, each with its text if it is a note.
    last: VecDeque<(Place, Option<String>)>,
}

/// Reads the parts, and marks in each the rows to leave out.
pub(super) fn leave_out(
    parts: &mut [Part],
    read: impl Fn(&Part) -> Result<Grid>,
    spelling: &Spelling,
    source: &str,
) -> Result<Option<Warning>> {
    let mut adder = Adder { starts: vec![Sums::new()], ..Adder::default() };
    for (index, part) in parts.iter().enumerate() {
        if !adder.add(index, &read(part)?, spelling) {
            return Ok(None);
        }
    }
    let (places, message) = adder.finish();
    places.into_iter().for_each(|(part, row)| parts[part].left_out.push(row));
    Ok(message.map(|message| Warning::new("total_row", format!("{source}: {message}"))))
}

fn cells<'a>(columns: &[(usize, &'a StringArray)], row: usize) -> Vec<(usize, &'a str)> {
    let valid = columns.iter().filter(|(_, cells)| cells.is_valid(row));
    let cells = valid.map(|(column, cells)| (*column, cells.value(row).trim()));
    cells.filter(|(_, cell)| !cell.is_empty()).collect()
}

/// Whether the figures are the sums from `start` to `end`. Some may be means or rates instead.
fn proof(figures: &Figures, start: &[[Sum; 2]], end: &Sums) -> Option<Proof> {
    let (mut matches, mut misses, mut best) = (0, 0, None);
    for (column, by_mark) in figures {
        let of_mark = |mark: usize| {
            let Figure { value, step } = by_mark[mark]?;
            let before = start.get(*column).map_or(Sum::default(), |sums| sums[mark]);
            let after = end[*column][mark];
            let terms = after.terms - before.terms;
            let rounding = (step * (terms + 1) as f64 / 2.0).min(value.abs() * ROUNDING_MAX);
            let slack = rounding + after.value.abs() * 1e-12;
            ((after.value - before.value - value).abs() <= slack).then_some(match terms {
                _ if value == 0.0 => None,
                ..=1 => Some(Proof::Repeat),
                2 if value.abs() < step * 100.0 => Some(Proof::Small),
                _ => Some(Proof::Strong),
            })
        };
        match of_mark(0).max(of_mark(1)) {
            None => misses += 1,
            Some(None) => {}
            Some(proof) => (matches, best) = (matches + 1, best.max(proof)),
        }
    }
    best.filter(|best| matches > misses || *best == Proof::Strong)
}

impl Adder {
    /// False if the labels turn out to be a category.
    fn add(&mut self, part: usize, grid: &Grid, spelling: &Spelling) -> bool {
        let names = distinct_names(grid.columns.iter().map(|it| it.name.clone()).collect(), &[]);
        let mut columns = Vec::new();
        for (name, column) in names.into_iter().zip(&grid.columns) {
            let next = self.columns.len();
            columns.push((*self.columns.entry(name).or_insert(next), column.cells.as_string()));
        }
        self.sums.resize(self.columns.len(), Default::default());
        for row in 0..grid.rows {
            self.add_row((part, row as u32), &cells(&columns, row), spelling);
            if self.others.len() > OTHERS_MAX
                || self.starts.len() * self.sums.len() > STARTS_CELLS_MAX
            {
                return false;
            }
        }
        true
    }

    fn add_row(&mut self, place: Place, cells: &[(usize, &str)], spelling: &Spelling) {
        let figures = cells.iter().map(|&(column, cell)| (column, spelling.figures(cell)));
        let figures = Figures::from_iter(figures.filter(|(_, it)| it.iter().any(Option::is_some)));
        let is_first = self.last.is_empty();
        let is_note = figures.is_empty() && cells.len() <= 2
            || cells.first().is_some_and(|(_, cell)| is_statistic(cell));
        let note = cells.first().filter(|_| is_note).map(|(_, cell)| format!("{cell:.40}"));
        if self.last.len() == LAST_ROWS {
            self.last.pop_front();
        }
        self.last.push_back((place, note));

        let labelled = cells.iter().find_map(|(_, cell)| {
            Label::of(cell).map(|label| Labelled { place, text: (*cell).to_owned(), label })
        });
        let Some(row) = labelled else { return self.add_figures(&figures) };
        let mut starts = self.starts.iter().enumerate().rev();
        let found = starts.find_map(|(at, start)| Some((at, proof(&figures, start, &self.sums)?)));
        match found {
            Some((at, proof)) => {
                let is_grand = at <= usize::from(self.first.is_some());
                self.totals.push(Total { row, proof, is_grand });
                self.starts.truncate(at + 1);
                self.starts.push(self.sums.clone());
            }
            None => {
                self.others.push(row);
                self.add_figures(&figures);
                if is_first {
                    self.first = Some(figures);
                    self.starts.push(self.sums.clone());
                }
            }
        }
    }

    fn add_figures(&mut self, figures: &Figures) {
        for (column, by_mark) in figures {
            for (sum, figure) in self.sums[*column].iter_mut().zip(by_mark) {
                if let Some(figure) = figure {
                    *sum = Sum { value: sum.value + figure.value, terms: sum.terms + 1 };
                }
            }
        }
    }

    /// The first row, if it sums all the others.
    fn take_first(&mut self) -> Option<Labelled> {
        let mut own = vec![[Sum::default(); 2]; self.sums.len()];
        let figures = self.first.take()?;
        for (column, by_mark) in &figures {
            own[*column] = by_mark.map(|figure| {
                figure.map_or(Sum::default(), |figure| Sum { value: figure.value, terms: 1 })
            });
        }
        (proof(&figures, &own, &self.sums)? > Proof::Repeat).then(|| self.others.remove(0))
    }

    /// The rows below the last total if all of them are notes.
    fn notes(&self) -> Option<Vec<(Place, String)>> {
        let total = self.totals.last()?.row.place;
        let below = self.last.iter().position(|(place, _)| *place == total)? + 1;
        self.last.range(below..).map(|(place, note)| Some((*place, note.clone()?))).collect()
    }

    /// Whether the totals are a report's, and not rows that users ask for by their label, such as
    /// those of a column `sex` that has `Men`, `Women` and `Total`.
    fn are_totals_extra(&self) -> bool {
        let Some(last) = self.totals.last() else { return false };
        let is_at_end = self.last.iter().any(|(place, _)| *place == last.row.place);
        let is_sure = match (last.proof, self.notes().is_some()) {
            _ if self.totals.len() > 1 => true,
            (Proof::Strong, _) | (Proof::Small, true) => true,
            (Proof::Repeat, true) => last.row.label != Label::Phrase,
            _ => false,
        };
        let has_label = |text: &str| self.totals.iter().filter(|it| it.row.text == text).count();
        let is_repeated = last.row.label != Label::Subtotal && has_label(&last.row.text) > 1;
        let is_category = is_repeated && !last.is_grand
            || self.totals.len() > 1 && self.others.iter().any(|other| has_label(&other.text) > 0);
        is_at_end && is_sure && !is_category
    }

    /// The rows to leave out, and what to say.
    fn finish(mut self) -> (Vec<Place>, Option<String>) {
        let first = self.take_first();
        let are_extra = self.are_totals_extra();
        let totals = self.totals.iter().filter(|_| are_extra).map(|total| &total.row);
        let totals = Vec::from_iter(first.iter().chain(totals));
        let Some(last) = totals.last() else { return (Vec::new(), self.kept_message()) };
        let notes = self.notes().filter(|_| are_extra).unwrap_or_default();
        let mut message = match totals.len() {
            1 => format!("the row `{}` is left out, as it is the total of other rows", last.text),
            count => format!(
                "{count} rows, such as `{}`, are left out, as they are the totals of other rows",
                last.text
            ),
        };
        if !notes.is_empty() {
            let texts = Vec::from_iter(notes.iter().map(|(_, text)| format!("`{text}`")));
            message += &format!(", and so are the notes below ({})", texts.join(", "));
        }
        let places = totals.iter().map(|row| row.place).chain(notes.iter().map(|(at, _)| *at));
        (places.collect(), Some(message + "; --keep-totals stores every row"))
    }

    fn kept_message(&self) -> Option<String> {
        if let Some(total) = self.totals.iter().rfind(|total| total.proof > Proof::Repeat) {
            return Some(format!(
                "a row `{}` sums other rows, but it is stored, as that may be a category; leave \
                 such rows out of sums with WHERE",
                total.row.text
            ));
        }
        let mut bare = self.others.iter().filter(|row| row.label == Label::Bare);
        let row = bare.next().filter(|_| bare.next().is_none())?;
        self.last.iter().any(|(place, _)| *place == row.place).then(|| {
            format!(
                "the row `{}` is stored as any other, as its figures are not the sums of the rows \
                 above; if it is a total, leave it out of sums with WHERE",
                row.text
            )
        })
    }
}
