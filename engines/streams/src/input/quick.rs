//! N-Quads at speed. Checking every IRI is a third of the parser's time, and most IRIs are a short
//! name in one of a few namespaces. So the parser runs unchecked, and each namespace is checked once.

use oxrdf::vocab::rdf;
use oxrdf::{GraphName, Literal, NamedNodeRef, NamedOrBlankNode, Quad, Term};
use oxttl::NQuadsParser;

const NAMESPACES_MAX: usize = 16;

/// `None` stands for anything doubtful, and the text must then be read with every check.
pub(super) fn quads(text: &[u8]) -> impl Iterator<Item = Option<Quad>> {
    let mut namespaces = Namespaces::default();
    let quads = NQuadsParser::new().lenient().for_slice(text);
    quads.map(move |quad| quad.ok().filter(|quad| namespaces.vouch_for(quad)))
}

/// Valid IRIs that stay valid with a plain name after them.
#[derive(Default)]
struct Namespaces {
    known: Vec<String>,
    added: usize,
}

impl Namespaces {
    fn vouch_for(&mut self, quad: &Quad) -> bool {
        let is_object_sound = match &quad.object {
            Term::NamedNode(node) => self.is_iri(node.as_str()),
            Term::BlankNode(_) => true,
            Term::Literal(literal) => self.is_literal(literal),
        };
        is_object_sound
            && self.is_iri(quad.predicate.as_str())
            && !matches!(&quad.subject, NamedOrBlankNode::NamedNode(it) if !self.is_iri(it.as_str()))
            && !matches!(&quad.graph_name, GraphName::NamedNode(it) if !self.is_iri(it.as_str()))
    }

    fn is_literal(&mut self, literal: &Literal) -> bool {
        // Unchecked, a string whose quote is not closed runs on into the next line.
        !literal.value().bytes().any(|byte| byte == b'\n' || byte == b'\r')
            && match literal.language() {
                Some(language) => Literal::new_language_tagged_literal("", language).is_ok(),
                None => {
                    literal.datatype() != rdf::LANG_STRING
                        && self.is_iri(literal.datatype().as_str())
                }
            }
    }

    fn is_iri(&mut self, iri: &str) -> bool {
        let is_plain =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
        let name_bytes = iri.as_bytes().iter().rev().take_while(|byte| is_plain(byte)).count();
        let namespace = &iri[..iri.len() - name_bytes];
        if self.known.iter().any(|known| known == namespace) {
            return true;
        }
        let is_valid = NamedNodeRef::new(iri).is_ok();
        // After a host, a colon would start a port.
        let is_open = namespace.ends_with(['/', '#'])
            || (namespace.ends_with(':') && !namespace.contains('/'));
        if is_valid && is_open {
            self.known.resize(NAMESPACES_MAX.min(self.added + 1), String::new());
            namespace.clone_into(&mut self.known[self.added % NAMESPACES_MAX]);
            self.added += 1;
        }
        is_valid
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::config(2000))]

        #[test]
        fn what_it_vouches_for_is_what_the_checking_parser_gives(
            start in r"(a:|a://|a://h/|a://h:|a:/|urn:x:|a:b#|a:%|/|)",
            names in prop::collection::vec(r"[a1.%#/: \[é-]{0,3}", 1..4),
            object in r#"(<a:b>|"x"@en|"x"@a|"x\n"|"x\\n"|"x"\^\^<b>|_:b)"#,
        ) {
            let text: String = names.iter().map(|name| format!("<{start}{name}> <a:p> {object} .\n")).collect();
            let checked = NQuadsParser::new().for_slice(&text).collect::<Result<Vec<_>, _>>().ok();
            let quick = quads(text.as_bytes()).collect::<Option<Vec<_>>>();
            prop_assert!(quick == checked || (quick.is_none() && object.contains("\\n")));
        }
    }
}
