//! An RDF term as one string: a tag, and then its text.
//!
//! A literal of a known type is spelt canonically, as in Oxigraph's store, so `01` and `1` are one
//! term, and go to the same engine.

use std::fmt::Write;

use crisol_messages::Value;
use indexmap::IndexSet;
use oxrdf::{BlankNode, Literal, NamedNode, Term};
use rustc_hash::FxBuildHasher;
use spareval::ExpressionTerm;
use twox_hash::XxHash3_64;

pub(crate) type Dictionary<T> = IndexSet<T, FxBuildHasher>;
/// The terms of a solution. An unbound variable has none.
pub(crate) type Terms = Vec<Option<String>>;

pub(crate) fn intern(dictionary: &mut Dictionary<Box<str>>, term: &str) -> u32 {
    let known = dictionary.get_index_of(term);
    known.unwrap_or_else(|| dictionary.insert_full(term.into()).0) as u32
}

pub(crate) fn encode(term: impl Into<Term>) -> String {
    let mut text = String::new();
    encode_into(term.into().into(), &mut text);
    text
}

pub(crate) fn encode_into(term: ExpressionTerm, text: &mut String) {
    text.clear();
    let mut tagged = |tag: char, rest: &str| {
        text.push(tag);
        text.push_str(rest);
        Ok(())
    };
    let _ = match term {
        ExpressionTerm::NamedNode(node) => tagged('<', node.as_str()),
        ExpressionTerm::BlankNode(node) => tagged('_', node.as_str()),
        ExpressionTerm::StringLiteral(value) => tagged('"', &value),
        ExpressionTerm::LangStringLiteral { value, language } => {
            write!(text, "@{language} {value}")
        }
        ExpressionTerm::IntegerLiteral(number) => write!(text, "i{number}"),
        ExpressionTerm::DecimalLiteral(number) => write!(text, "d{number}"),
        ExpressionTerm::DoubleLiteral(number) => write!(text, "e{number}"),
        other => match Term::from(other) {
            // The length, since `STRDT` takes any text for a type.
            Term::Literal(literal) => {
                let kind = literal.datatype().as_str();
                write!(text, "^{} {kind}{}", kind.len(), literal.value())
            }
            _ => Ok(()),
        },
    };
}

pub(crate) fn decode(text: &str) -> ExpressionTerm {
    let known = |(tag, rest): (&str, &str)| {
        Some(match tag {
            "<" => ExpressionTerm::NamedNode(NamedNode::new_unchecked(rest)),
            "_" => ExpressionTerm::BlankNode(BlankNode::new_unchecked(rest)),
            "\"" => ExpressionTerm::StringLiteral(rest.to_owned()),
            "i" => ExpressionTerm::IntegerLiteral(rest.parse().ok()?),
            "d" => ExpressionTerm::DecimalLiteral(rest.parse().ok()?),
            "e" => ExpressionTerm::DoubleLiteral(rest.parse().ok()?),
            "@" => {
                let (language, value) = rest.split_once(' ')?;
                let (language, value) = (language.to_owned(), value.to_owned());
                ExpressionTerm::LangStringLiteral { value, language }
            }
            _ => {
                let (length, rest) = rest.split_once(' ')?;
                let (kind, value) = rest.split_at_checked(length.parse().ok()?)?;
                Term::from(Literal::new_typed_literal(value, NamedNode::new_unchecked(kind))).into()
            }
        })
    };
    let term = text.split_at_checked(1).and_then(known);
    term.unwrap_or_else(|| ExpressionTerm::StringLiteral(text.to_owned()))
}

/// Which of so many engines the solutions with this key belong to.
pub(crate) fn owner(key: &str, engines: u32) -> u32 {
    (XxHash3_64::oneshot(key.as_bytes()) % u64::from(engines)) as u32
}

/// As an answer shows it: an IRI is its plain text, and a literal its value.
pub(crate) fn value(text: &str) -> Value {
    match decode(text) {
        ExpressionTerm::IntegerLiteral(number) => Value::Integer(number.into()),
        ExpressionTerm::DecimalLiteral(number) => Value::Decimal(number.to_string()),
        ExpressionTerm::DoubleLiteral(number) => f64::from(number).into(),
        // By its digits, or 0.1 would show as 0.10000000149.
        ExpressionTerm::FloatLiteral(number) => number.to_string().parse::<f64>().ok().into(),
        ExpressionTerm::BooleanLiteral(flag) => Value::Boolean(flag.into()),
        ExpressionTerm::DateTimeLiteral(time) => {
            let text = time.to_string();
            text.parse().map_or(Value::Text(text), Value::Instant)
        }
        ExpressionTerm::DateLiteral(date) => {
            let text = date.to_string();
            text.parse().map_or(Value::Text(text), Value::Date)
        }
        other => Value::Text(match Term::from(other) {
            Term::NamedNode(node) => node.into_string(),
            Term::BlankNode(node) => node.to_string(),
            Term::Literal(literal) => literal.destruct().0,
        }),
    }
}
