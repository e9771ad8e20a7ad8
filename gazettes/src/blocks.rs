//! A document's body as a reader sees it.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    /// Level 1 is the highest.
    Heading {
        level: u8,
        text: String,
    },
    Paragraph {
        indent: u8,
        text: String,
    },
    /// An entry of a form. Its value is empty if the entries below it are its content.
    Entry {
        indent: u8,
        label: String,
        value: String,
    },
    /// A cell's place in its row is its column.
    Table(Vec<Vec<Cell>>),
    /// Its address.
    Image(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Own {
        paragraphs: Vec<String>,
        is_header: bool,
    },
    /// Covered by the cell at this row and column.
    Spanned(usize, usize),
}

impl Cell {
    /// Empty for a cell that another covers.
    pub fn paragraphs(&self) -> &[String] {
        match self {
            Self::Own { paragraphs, .. } => paragraphs,
            Self::Spanned(..) => &[],
        }
    }

    pub fn text(&self) -> String {
        self.paragraphs().join(" ")
    }

    /// Itself, or the cell of its table that covers it.
    pub fn origin<'a>(&'a self, table: &'a [Vec<Self>]) -> &'a Self {
        match *self {
            Self::Own { .. } => self,
            Self::Spanned(row, column) => &table[row][column],
        }
    }
}

/// Whether a row of a table names its columns.
pub fn is_header(row: &[Cell]) -> bool {
    row.iter().any(|cell| matches!(cell, Cell::Own { is_header: true, .. }))
        && row.iter().all(|cell| !matches!(cell, Cell::Own { is_header: false, paragraphs } if !paragraphs.is_empty()))
}

impl Block {
    /// On one line. A table has a line for each row.
    pub fn lines(&self) -> Vec<String> {
        let row_text = |row: &Vec<Cell>| {
            let cells = row.iter().map(Cell::text).filter(|text| !text.is_empty());
            Vec::from_iter(cells).join(" ")
        };
        match self {
            Self::Heading { text, .. } | Self::Paragraph { text, .. } => vec![text.clone()],
            Self::Entry { label, value, .. } => vec![format!("{label} {value}").trim().to_owned()],
            Self::Table(rows) => rows.iter().map(row_text).collect(),
            Self::Image(_) => Vec::new(),
        }
    }
}
