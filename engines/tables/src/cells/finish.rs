//! The last word on a file's rules, once the table's types are known, and what to say of them.

use crisol_messages::{ColumnType, Warning};

use super::spelling::{Markers, Spelling};
use super::{Evidence, Rule};

/// A column of two capitals that has one of these in its name holds codes, and `NA` is one.
const PLACE_WORDS: [&str; 6] = ["countr", "iso", "pais", "país", "nation", "continent"];

pub(crate) struct Finishing<'a> {
    pub(crate) name: &'a str,
    pub(crate) cells: &'a Evidence,
    pub(crate) rule: &'a mut Rule,
    pub(crate) is_stored_as_text: bool,
    /// The column that takes its stray cells.
    pub(crate) strays_column: Option<&'a str>,
}

/// Makes text of the columns that are stored as text. In those, `NA` is a null only if the file also
/// uses it where it can be nothing else.
pub(crate) fn finish(columns: Vec<Finishing>, spelling: &Spelling) -> Vec<Warning> {
    let is_sure = |column: &&Finishing| {
        !column.is_stored_as_text || column.rule.kind.is_some_and(|kind| kind != ColumnType::Text)
    };
    let sure_nulls = columns.iter().filter(is_sure).fold(0, |nulls, it| nulls | it.cells.markers);
    let mut warnings = Vec::new();
    for column in columns {
        if !column.is_stored_as_text {
            warnings.extend(column.stray_warning());
            continue;
        }
        let nulls = match spelling.are_markers_sure {
            true => Markers::MAX,
            false if column.rule.is_given => 0,
            false if column.has_codes_of_places() => sure_nulls & !spelling.marker("NA"),
            false => sure_nulls,
        };
        if column.rule.kind == Some(ColumnType::Text) && !column.rule.is_given {
            warnings.extend(column.null_warning(nulls, spelling));
            warnings.extend(column.text_warning());
        }
        *column.rule = Rule { nulls, ..Rule::given(ColumnType::Text) };
    }
    warnings
}

impl Finishing<'_> {
    fn has_codes_of_places(&self) -> bool {
        let name = self.name.to_lowercase();
        self.cells.values > 0
            && !self.cells.not_two_capitals
            && PLACE_WORDS.iter().any(|word| name.contains(word))
    }

    fn null_warning(&self, nulls: Markers, spelling: &Spelling) -> Option<Warning> {
        let used = Some(self.cells.markers & nulls).filter(|_| !spelling.are_markers_sure)?;
        let marker = spelling.markers.get(used.trailing_zeros() as usize)?;
        let message = format!(
            "`{marker}` is a null in the text column `{0}`, as it is in the file's other columns; \
             --replace --text '{0}' keeps it",
            self.name
        );
        Some(Warning::new("null_in_text", message))
    }

    fn stray_warning(&self) -> Option<Warning> {
        let texts = self.strays_column.filter(|_| self.rule.strays > 0)?;
        let example = self.cells.first_word.as_ref().map(|word| format!(", such as `{word}`"));
        let message = format!(
            "{} of the {} values of `{name}` are not numbers or dates like the others{}; they are \
             null there, and `{texts}` has them as written. --replace --text '{name}' keeps the column as text",
            self.rule.strays,
            self.cells.values,
            example.unwrap_or_default(),
            name = self.name,
        );
        Some(Warning::new("stray_cells", message))
    }

    /// For a column that is mostly numbers or dates.
    fn text_warning(&self) -> Option<Warning> {
        let Self { name, cells, .. } = self;
        if cells.words * 2 > cells.values {
            return None;
        }
        let message = match (&Vec::from_iter(cells.units())[..], &cells.first_word) {
            (_, Some(word)) => format!(
                "`{name}` is text, as {} of its {} values are not numbers or dates, such as \
                 `{word}`; if that means no value, ingest with --replace --null '{word}'",
                cells.words, cells.values
            ),
            ([one, other, ..], None) => format!(
                "`{name}` is text, as it mixes the units `{one}` and `{other}`; give it one unit"
            ),
            ([unit], None) if cells.has_plain_numbers() => format!(
                "`{name}` is text, as only some of its numbers have the unit `{unit}`; give it to \
                 all or to none"
            ),
            _ => return None,
        };
        Some(Warning::new("column_is_text", message))
    }
}
