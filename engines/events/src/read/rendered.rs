//! The XML that the `evtx` crate renders, read without the checks that a file's needs.
//!
//! It is always well formed, with its attributes in double quotes and every `<`, `>` and `"` of a
//! value escaped. A general parser took half of the time of checking a log.

use std::borrow::Cow;

use memchr::memchr;
use quick_xml::escape::unescape;

use super::section::Section;
use crate::event::Draft;

/// `None` if it meets anything unusual, such as CDATA, which is left to [`super::xml::Walker`].
pub(super) fn fill(xml: &str, draft: &mut Draft) -> Option<()> {
    draft.clear();
    let mut rest = match xml.strip_prefix("<?xml") {
        Some(declaration) => split(declaration, b'>')?.1,
        None => xml,
    };
    let has_entities = memchr(b'&', rest.as_bytes()).is_some();
    let plain = |text| if has_entities { unescape(text).ok() } else { Some(Cow::Borrowed(text)) };
    let (mut depth, mut section, mut leaf) = (0, Section::Other, None::<Cow<str>>);
    loop {
        let (text, from_tag) = split(rest, b'<')?;
        let (tag, after) = split(from_tag, b'>')?;
        rest = after;
        let value = match tag.as_bytes().first()? {
            b'!' | b'?' => return None,
            b'/' => text,
            _ => {
                let open = tag.strip_suffix('/').unwrap_or(tag);
                let (name, mut attributes) = split(open, b' ').unwrap_or((open, ""));
                let name = split(name, b':').map_or(name, |(_, local)| local);
                depth += 1;
                if depth == 2 {
                    section = Section::named(name);
                }
                leaf = (depth > 2).then_some(name.into());
                while depth > 2 && !attributes.is_empty() {
                    let (key, quoted) = split(attributes, b'=')?;
                    let (value, others) = split(quoted.strip_prefix('"')?, b'"')?;
                    let value = plain(value)?;
                    if section.take_attribute(name, key, &value, draft) {
                        leaf = Some(value);
                    }
                    attributes = others.trim_ascii_start();
                }
                if open.len() == tag.len() {
                    continue;
                }
                ""
            }
        };
        if let Some(name) = leaf.take() {
            section.take_leaf(&name, &plain(value)?, draft);
        }
        depth -= 1;
        if depth <= 0 {
            return Some(());
        }
    }
}

/// Around the first of an ASCII byte. Most pieces are too short for `memchr` to pay, so it looks at
/// eight bytes at a time: the lowest byte of a word that is zero borrows from its own top bit.
#[inline(always)]
fn split(text: &str, byte: u8) -> Option<(&str, &str)> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = text.as_bytes().as_chunks::<8>();
    let in_words = words.iter().enumerate().find_map(|(place, word)| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        (zeros != 0).then(|| 8 * place + zeros.trailing_zeros() as usize / 8)
    });
    let at =
        in_words.or_else(|| Some(8 * words.len() + tail.iter().position(|&it| it == byte)?))?;
    Some((&text[..at], &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use quick_xml::escape::escape;

    use super::super::xml::Walker;
    use super::*;

    fn element() -> impl Strategy<Value = String> {
        let text = || "[a<>&\"'=/ ñ\n]{0,12}".prop_map(|text| escape(text).into_owned());
        let name = || prop::sample::select(vec!["Data", "Channel", "Provider", "x:Leaf"]);
        let attribute = (prop::sample::select(vec!["Name", "xmlns:x", "Other"]), text());
        let attributes =
            vec(attribute.prop_map(|(key, value)| format!(" {key}=\"{value}\"")), 0..3);
        let leaf =
            (name(), attributes, proptest::option::of(text())).prop_map(|(name, keys, text)| {
                match text {
                    Some(text) => format!("<{name}{}>{text}</{name}>", keys.concat()),
                    None => format!("<{name}{}/>", keys.concat()),
                }
            });
        leaf.prop_recursive(2, 8, 3, move |inner| {
            (name(), vec(inner, 1..3))
                .prop_map(|(name, parts)| format!("<{name}>{}</{name}>", parts.concat()))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_general_parser(parts in vec(vec(element(), 0..4), 4)) {
            let section = |(name, parts): (&str, Vec<String>)| format!("<{name}>{}</{name}>", parts.concat());
            let sections = ["System", "EventData", "UserData", "Other"].into_iter().zip(parts).map(section);
            let xml = format!("<?xml version=\"1.0\"?>\n<Event xmlns=\"a\">{}</Event>", String::from_iter(sections));
            let (mut quick, mut general) = (Draft::default(), Draft::default());
            Walker::default().fill(&xml, &mut general).unwrap();
            prop_assert_eq!(fill(&xml, &mut quick), Some(()));
            prop_assert_eq!(quick, general);
        }
    }
}
