//! A document's characters: much quicker to get than its `text`, and enough to rule a search out.
//!
//! Every run of letters and digits in the text is a run in the characters. Making the text only puts
//! spaces between letters, takes out what stands between spaces, and normalises. So where a source could
//! break that rule, or might be refused, or might have no text, it has no characters and is read whole.

use std::borrow::Cow;

use crisol_text::letters;

use crate::document::Format;
use crate::lines::leaves_text;
use crate::reading::recognising;

pub fn characters(format: Format, source: &str) -> Option<Cow<'_, str>> {
    let written: Cow<str> = match format {
        Format::Xml => recognising(format, source)?.characters(source)?.into(),
        Format::Text if memchr::memchr(0, source.as_bytes()).is_none() && leaves_text(source) => {
            source.into()
        }
        _ => return None,
    };
    match letters::normalize(&written) {
        Cow::Borrowed(_) => Some(written),
        // What a loose accent joins depends on the markup before it.
        Cow::Owned(normal) => (!has_loose_accent(&written)).then_some(normal.into()),
    }
}

/// Few stretches have a character from the combining accents on, and only those are decoded.
fn has_loose_accent(text: &str) -> bool {
    const STRETCH: usize = 64;
    let is_loose = |at: usize| text[at..].starts_with(|it| !letters::is_stable(it));
    (0..).step_by(STRETCH).zip(text.as_bytes().chunks(STRETCH)).any(|(start, bytes)| {
        bytes.iter().fold(false, |found, &byte| found | (byte >= 0xcc))
            && (start..).zip(bytes).any(|(at, &byte)| byte >= 0xcc && is_loose(at))
    })
}

#[cfg(test)]
mod tests {
    use crisol_messages::Value;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::document::{Document, Field};

    const PLAIN: &[&str] = &[
        "Gar", "cía", "m", "2", "3.", "a", "er", " ", "\n", "\r", "[firma]", "\u{ad}", "\u{301}",
        "ﬁ", "\u{a0}", "(1)", "#", "\0",
    ];
    const MARKED: &[&str] = &[
        "&#237;",
        "&#32;",
        "&amp;",
        "&nada;",
        "<i>z</i>",
        "<br/>",
        "<p>Uno</p>",
        "<sup>2</sup>",
        "<sup> 2</sup>",
        "<sup><b> </b>a</sup>",
        "<sup>(4)</sup>",
        "<![CDATA[d]]>",
        "<!-- no -->",
        "<table><tr><td>x</td><td>y</td></tr></table>",
        "<p class=firma_rey>R</p>",
        "</b>",
    ];

    fn check(extension: &str, source: &str) -> bool {
        let mut document = Document::default();
        document[Field::Format] = extension.into();
        let Some(characters) = characters(document.format(), source) else { return false };
        crate::derive(&mut document, source).unwrap();
        assert_eq!(document[Field::NoText], Value::Boolean(false), "{source:?}");
        let runs = document
            .text(Field::Text)
            .split(|it: char| !it.is_alphabetic() && !it.is_ascii_digit());
        runs.for_each(|run| assert!(characters.contains(run), "{run:?} in {source:?}"));
        true
    }

    fn notice(date: &str, body: &str) -> String {
        format!(
            "<documento><metadatos><identificador>BOE-B-2030-1</identificador><titulo>Fa<b>ro</b></titulo>\
             <fecha_publicacion>{date}</fecha_publicacion></metadatos><texto>{body}</texto></documento>"
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

        #[test]
        fn the_characters_have_every_run_of_the_text(
            plain in vec(select(PLAIN), 0..9),
            marked in vec(prop_oneof![select(PLAIN), select(MARKED)], 0..8),
        ) {
            check("txt", &plain.concat());
            check("xml", &notice("20300102", &marked.concat()));
        }
    }

    #[test]
    fn only_a_sound_document_with_a_text_has_them() {
        assert!(
            check("txt", "Uno\n") && check("xml", &notice("20300102", "<p>10 m<sup>2</sup></p>"))
        );
        assert!(!check("txt", " \n") && !check("xml", &notice("20300102", "<p>[firma]</p>")));
        assert!(!check("xml", &notice("ayer", "Uno")) && !check("md", "Uno"));
    }
}
