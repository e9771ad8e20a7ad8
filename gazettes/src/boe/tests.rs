//! What the tests of the reports share, and the tests of a body's structure.

use serde::de::DeserializeOwned;

use super::{Boe, Document, Gazette};
use crate::blocks::{Block, Cell};
use crate::document::Field;
use crate::document::Format;
use crate::origin::Origin;

fn source(id: &str, metadata: &str, body: &str) -> String {
    format!(
        "<documento><metadatos><identificador>{id}</identificador>{metadata}</metadatos><texto>{body}</texto></documento>"
    )
}

pub(super) fn rows<T: DeserializeOwned>(
    id: &str,
    metadata: &str,
    body: &str,
    field: Field,
) -> Vec<T> {
    let mut document = Document::default();
    Boe.read(&mut document, &source(id, metadata, body), &Origin::default()).unwrap();
    document[field].as_text().map_or(Vec::new(), |json| crate::reports::decode(json).unwrap())
}

#[test]
fn a_body_keeps_its_headings_entries_images_and_spans() {
    let body = r#"<p class="anexo_tit">Faros</p><blockquote><p>Cita <em>breve</em>.</p></blockquote>
        <dl><dt>1. Parte:</dt><dd><dl><dt>a) Dato:</dt><dd>Uno.</dd></dl></dd></dl><p><img src="/a.png"/></p>
        <table><caption>Luces</caption><tr><th rowspan="2">A</th><th colspan="2">B</th></tr><tr><td><p>c</p><p>d</p></td></tr></table>"#;
    let cell = |texts: &[&str], is_header| Cell::Own {
        paragraphs: texts.iter().map(|&it| it.into()).collect(),
        is_header,
    };
    let expected = [
        Block::Heading { level: 1, text: "Faros".into() },
        Block::Paragraph { indent: 1, text: "Cita breve.".into() },
        Block::Entry { indent: 0, label: "1. Parte:".into(), value: String::new() },
        Block::Entry { indent: 1, label: "a) Dato:".into(), value: "Uno.".into() },
        Block::Image("https://www.boe.es/a.png".into()),
        Block::Paragraph { indent: 0, text: "Luces".into() },
        Block::Table(vec![
            vec![cell(&["A"], true), cell(&["B"], true), Cell::Spanned(0, 1)],
            vec![Cell::Spanned(0, 0), cell(&["c", "d"], false)],
        ]),
    ];
    assert_eq!(
        Boe.blocks(Format::Xml, &source("A", "", body), &Origin::default()).unwrap(),
        expected
    );
}

#[test]
fn huge_spans_take_no_more_room_than_their_file() {
    let row = r#"<tr><td colspan="999999999" rowspan="999999999">a</td></tr>"#;
    let blocks = Boe
        .blocks(
            Format::Xml,
            &source("A", "", &format!("<table>{}</table>", row.repeat(1000))),
            &Origin::default(),
        )
        .unwrap();
    let [Block::Table(rows)] = &blocks[..] else { panic!("{blocks:?}") };
    assert_eq!(rows.iter().flatten().filter(|cell| cell.text() == "a").count(), 1000);
    assert!(rows.iter().map(Vec::len).sum::<usize>() < 12_000);
}
