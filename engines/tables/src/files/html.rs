//! A table in HTML, which many sites offer as a workbook by naming it `.xls`.

use calamine::{Cell, Data, Range};
use crisol_inputs::encoding_of;
use crisol_messages::{Error, Reading, Result};
use encoding_rs::{Encoding, UTF_8};
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::limits::{COLUMNS_MAX, too_many_columns, unreadable};
use super::lines::text;
use super::sheet_area;

/// What kind of file it is, and its encoding, are declared in this much.
const START_BYTES: usize = 4 << 10;
const DEPTH_MAX: usize = 64;

#[derive(Default)]
struct Table {
    cells: Vec<Cell<Data>>,
    /// Of the row and the cell that come next.
    row: u32,
    column: usize,
    /// For each column, the row below the cells that have been placed in it.
    free_rows: Vec<u32>,
    open_cell: Option<((u32, u32), String)>,
    /// Where the open `<sup>` starts in the open cell.
    raised_from: Option<usize>,
    /// It lays out the page, since it holds a table of several rows.
    is_layout: bool,
}

fn tokens(html: &[u8]) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

fn attribute<'a>(tag: &'a StartTag<()>, name: &str) -> Option<&'a str> {
    str::from_utf8(tag.attributes.get(name.as_bytes())?).ok()
}

fn start(file: &[u8]) -> &[u8] {
    &file[..file.len().min(START_BYTES)]
}

/// Fails for the other texts that pass for workbooks, to say what they are.
pub(super) fn is_html(file: &[u8]) -> Result<bool> {
    let start = UTF_8.decode(start(file)).0.trim_start().to_lowercase();
    let format = if start.starts_with("mime-version:") {
        "a web page in MHTML"
    } else if start.starts_with('<') && start.contains("<workbook") {
        "a spreadsheet in the XML of Excel 2003"
    } else {
        return Ok(start.starts_with('<'));
    };
    Err(Error::bad_input(format!("it is {format}, and no workbook"))
        .hint("open it in a spreadsheet, and save it as .xlsx or CSV"))
}

fn declared_encoding(html: &[u8]) -> Option<&'static Encoding> {
    tokens(start(html)).find_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let in_content = || Some(attribute(&tag, "content")?.split_once("charset=")?.1);
        let label =
            attribute(&tag, "charset").or_else(in_content).filter(|_| **tag.name == *b"meta");
        // A page that can be read this far is not in UTF-16, whatever it says.
        Some(Encoding::for_label(label?.as_bytes())?.output_encoding())
    })
}

/// The tables that have cells, in the page's order.
pub(super) fn tables(file: &[u8], reading: &Reading) -> Result<Vec<Range<Data>>> {
    let encoding = encoding_of(reading)?.or_else(|| declared_encoding(file)).unwrap_or(UTF_8);
    let (html, used, has_errors) = encoding.decode(file);
    if has_errors && used == UTF_8 {
        text(file, 1)?;
    }
    let (mut open, mut closed) = (Vec::<Table>::new(), Vec::new());
    let mut is_code = false;
    for token in tokens(html.as_bytes()) {
        if open.len() > DEPTH_MAX {
            return Err(unreadable(format_args!("it nests over {DEPTH_MAX} tables")));
        }
        match (token, open.last_mut()) {
            (Token::StartTag(tag), _) if **tag.name == *b"table" => open.push(Table::default()),
            (Token::EndTag(tag), _) if **tag.name == *b"table" => close(&mut open, &mut closed),
            (Token::StartTag(tag), Some(table)) => match &tag.name[..] {
                b"tr" => table.end_row(),
                b"td" | b"th" => table.start_cell(&tag)?,
                b"br" | b"p" | b"div" | b"li" => table.write(" "),
                b"sup" => table.start_raised(),
                name => is_code = matches!(name, b"script" | b"style"),
            },
            (Token::EndTag(tag), Some(table)) => match &tag.name[..] {
                b"tr" => table.end_row(),
                b"td" | b"th" => table.end_cell(),
                b"sup" => table.end_raised(),
                _ => is_code = false,
            },
            (Token::String(words), Some(table)) if !is_code => {
                table.write(&String::from_utf8_lossy(&words));
            }
            _ => {}
        }
    }
    while !open.is_empty() {
        close(&mut open, &mut closed);
    }
    let range = |table: Table| {
        let area = u64::from(table.row) * table.free_rows.len() as u64;
        sheet_area::check(area, table.cells.len() as u64)?;
        Range::from_sparse(table.cells).map_err(unreadable)
    };
    closed.into_iter().map(range).collect()
}

fn close(open: &mut Vec<Table>, closed: &mut Vec<Table>) {
    let Some(mut table) = open.pop() else { return };
    table.end_row();
    match open.last_mut() {
        Some(outer) if table.row <= 1 && !table.is_layout => {
            table.cells.iter().for_each(|cell| outer.write(&format!(" {} ", cell.get_value())));
            return;
        }
        Some(outer) => outer.is_layout = true,
        None => {}
    }
    // A table with rows of its own beside the inner one is offered too, so that none is lost.
    let only_lays_out = table.is_layout && table.cells.len() <= table.row as usize;
    if !table.cells.is_empty() && !only_lays_out {
        closed.push(table);
    }
}

impl Table {
    /// As in a workbook, a merged cell has its value in its first row and column.
    fn start_cell(&mut self, tag: &StartTag<()>) -> Result<()> {
        self.end_cell();
        let span = |name| attribute(tag, name).and_then(|it| it.trim().parse::<u16>().ok());
        let [columns, rows] = ["colspan", "rowspan"].map(|name| span(name).unwrap_or(1).max(1));
        while self.free_rows.get(self.column).is_some_and(|free| *free > self.row) {
            self.column += 1;
        }
        let end = self.column + usize::from(columns);
        if end > COLUMNS_MAX {
            return Err(too_many_columns());
        }
        self.free_rows.resize(self.free_rows.len().max(end), 0);
        self.free_rows[self.column..end].fill(self.row + u32::from(rows));
        self.open_cell = Some(((self.row, self.column as u32), String::new()));
        self.column = end;
        Ok(())
    }

    fn write(&mut self, words: &str) {
        if let Some((_, text)) = &mut self.open_cell {
            text.push_str(words);
        }
    }

    fn start_raised(&mut self) {
        self.raised_from = self.raised_from.or(self.open_cell.as_ref().map(|(_, text)| text.len()));
    }

    /// A footnote's mark is no part of the word or number before it.
    fn end_raised(&mut self) {
        let Some((from, (_, text))) = self.raised_from.take().zip(self.open_cell.as_mut()) else {
            return;
        };
        let raised = text.split_off(from);
        let base = text.rsplit([' ', '×', 'x', '·', '(', '/']).next().unwrap_or_default();
        let unit = base.trim_start_matches(|it: char| !it.is_alphabetic());
        let is_power_of_unit =
            unit.len() <= 3 && unit.ends_with('m') && ["2", "3"].contains(&raised.trim());
        let is_ending = ["º", "ª", "st", "nd", "rd", "th", "er"].contains(&raised.trim())
            || base.ends_with('.') && ["a", "o"].contains(&raised.trim());
        if base == "10" && raised.trim().parse::<i8>().is_ok() {
            // It may be an exponent, so it must not pass for either number.
            text.extend(["^", &raised]);
        } else if is_power_of_unit || is_ending {
            text.push_str(&raised);
        }
    }

    fn end_cell(&mut self) {
        self.end_raised();
        if let Some((place, text)) = self.open_cell.take().filter(|(_, it)| !it.trim().is_empty()) {
            let shown = Vec::from_iter(text.trim().split_ascii_whitespace()).join(" ");
            self.cells.push(Cell::new(place, Data::String(shown)));
        }
    }

    fn end_row(&mut self) {
        self.end_cell();
        self.row += u32::from(std::mem::take(&mut self.column) > 0);
    }
}
