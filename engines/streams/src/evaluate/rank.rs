//! SPARQL's order of terms. Where the standard leaves two kinds unordered, this picks an order.

use crisol_messages::Float;
use oxrdf::Term;
use oxsdatatypes::{Decimal, Double, Duration};
use serde::{Deserialize, Serialize};
use spareval::ExpressionTerm;

use crate::term;

/// Terms of equal value, such as `1` and `1.0`, have equal ranks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Rank {
    Unbound,
    Blank(String),
    Iri(String),
    /// The nearest double, and how far above that an exact number is.
    Number(Float, i128),
    Boolean(bool),
    /// Of any type of date or time. One with no zone counts as UTC.
    Moment(i128),
    Duration(Float),
    Text(String),
}

fn units(number: Decimal) -> i128 {
    i128::from_be_bytes(number.to_be_bytes())
}

impl Rank {
    pub(crate) fn of(term: Option<&str>) -> Self {
        let Some(term) = term else { return Self::Unbound };
        // Adding zero makes -0 into 0.
        let double = |number: f64| Self::Number(Float::new(number + 0.0), 0);
        let exact = |number: Decimal| {
            let nearest = Double::from(number);
            let above =
                Decimal::try_from(nearest).map_or(0, |it| units(number).saturating_sub(units(it)));
            Self::Number(Float::new(nearest.into()), above)
        };
        // Their bytes start with the seconds on UTC's timeline.
        let moment = |bytes: [u8; 18]| {
            Self::Moment(bytes.first_chunk().map_or(0, |it| i128::from_be_bytes(*it)))
        };
        let duration = |length: Duration| {
            let days =
                (length.years() * 12 + length.months()) as f64 * 30.436_875 + length.days() as f64;
            let minutes = (days * 24.0 + length.hours() as f64) * 60.0 + length.minutes() as f64;
            Self::Duration(Float::new(minutes * 60.0 + f64::from(Double::from(length.seconds()))))
        };
        match term::decode(term) {
            ExpressionTerm::IntegerLiteral(number) => exact(number.into()),
            ExpressionTerm::DecimalLiteral(number) => exact(number),
            ExpressionTerm::FloatLiteral(number) => double(f32::from(number).into()),
            ExpressionTerm::DoubleLiteral(number) => double(number.into()),
            ExpressionTerm::BooleanLiteral(flag) => Self::Boolean(flag.into()),
            ExpressionTerm::DateTimeLiteral(it) => moment(it.to_be_bytes()),
            ExpressionTerm::DateLiteral(it) => moment(it.to_be_bytes()),
            ExpressionTerm::TimeLiteral(it) => moment(it.to_be_bytes()),
            ExpressionTerm::DurationLiteral(it) => duration(it),
            ExpressionTerm::DayTimeDurationLiteral(it) => duration(it.into()),
            ExpressionTerm::YearMonthDurationLiteral(it) => duration(it.into()),
            other => match Term::from(other) {
                Term::BlankNode(node) => Self::Blank(node.into_string()),
                Term::NamedNode(node) => Self::Iri(node.into_string()),
                Term::Literal(literal) => Self::Text(literal.destruct().0),
            },
        }
    }
}
