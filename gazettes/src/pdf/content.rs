//! What was read from a PDF's pages. Its JSON is a stored format, so no PDF is read twice.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Content {
    /// From its metadata.
    pub title: String,
    pub pages: u32,
    /// In the order of reading.
    pub paragraphs: Vec<Paragraph>,
    /// Running heads, page numbers and printer's marks, each with its page.
    pub margins: Vec<(u32, String)>,
    /// The lines at the top of the first page.
    pub masthead: Vec<String>,
    /// The pages whose words are a picture, or are in a font that does not say which letters they are.
    pub scanned: Vec<u32>,
    /// Those that are large enough to hold a table.
    pub images: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Paragraph {
    /// The part of it that is on each page, with the space that goes before that part.
    pub parts: Vec<(u32, String)>,
    pub is_heading: bool,
}
