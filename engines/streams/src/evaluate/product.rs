//! `*` and `/`. Oxigraph's fail where a decimal product has over 18 places, as `1.5 * (10 / 3)`
//! does, and on quotients such as `0 / 2.5`. A filter would then drop its solution in silence.

use oxrdf::Term;
use oxsdatatypes::{Decimal, Double, Float};
use spareval::ExpressionTerm::{self, DecimalLiteral, DoubleLiteral, FloatLiteral, IntegerLiteral};

/// In a decimal's units.
const ONE: i128 = 10_i128.pow(18);

/// Two numbers, in the wider of their types.
enum Operands {
    Integers(i64, i64),
    Decimals(i128, i128),
    Floats(Float, Float),
    Doubles(Double, Double),
}

pub(super) fn multiply(operands: &[Term]) -> Option<Term> {
    let product = match Operands::of(operands)? {
        Operands::Integers(a, b) => IntegerLiteral(a.checked_mul(b)?.into()),
        Operands::Decimals(a, b) => DecimalLiteral(scaled(a, b, ONE)?),
        Operands::Floats(a, b) => FloatLiteral(a * b),
        Operands::Doubles(a, b) => DoubleLiteral(a * b),
    };
    Some(product.into())
}

pub(super) fn divide(operands: &[Term]) -> Option<Term> {
    let quotient = match Operands::of(operands)? {
        Operands::Integers(a, b) => DecimalLiteral(scaled(a.into(), ONE, b.into())?),
        Operands::Decimals(a, b) => DecimalLiteral(scaled(a, ONE, b)?),
        Operands::Floats(a, b) => FloatLiteral(a / b),
        Operands::Doubles(a, b) => DoubleLiteral(a / b),
    };
    Some(quotient.into())
}

impl Operands {
    fn of(terms: &[Term]) -> Option<Self> {
        let [a, b] = terms else { return None };
        let [a, b] = [a, b].map(|term| ExpressionTerm::from(term.clone()));
        let decimal = |term: &ExpressionTerm| match term {
            IntegerLiteral(number) => Some(Decimal::from(*number)),
            DecimalLiteral(number) => Some(*number),
            _ => None,
        };
        let units = |term| decimal(term).map(|it| i128::from_be_bytes(it.to_be_bytes()));
        let float = |term: &ExpressionTerm| match term {
            FloatLiteral(number) => Some(*number),
            exact => decimal(exact).map(Float::from),
        };
        let double = |term: &ExpressionTerm| match term {
            DoubleLiteral(number) => Some(*number),
            FloatLiteral(number) => Some(Double::from(*number)),
            exact => decimal(exact).map(Double::from),
        };
        Some(match (&a, &b) {
            (IntegerLiteral(a), IntegerLiteral(b)) => Self::Integers((*a).into(), (*b).into()),
            (DoubleLiteral(_), _) | (_, DoubleLiteral(_)) => {
                Self::Doubles(double(&a)?, double(&b)?)
            }
            (FloatLiteral(_), _) | (_, FloatLiteral(_)) => Self::Floats(float(&a)?, float(&b)?),
            _ => Self::Decimals(units(&a)?, units(&b)?),
        })
    }
}

/// The decimal of `a × b / c` units, cut towards zero.
fn scaled(a: i128, b: i128, c: i128) -> Option<Decimal> {
    let sign = a.signum() * b.signum() * c.signum();
    let [a, b, c] = [a, b, c].map(i128::unsigned_abs);
    let (low, mut rest) = a.carrying_mul(b, 0);
    // A division by zero, or a quotient of over 128 bits.
    if rest >= c {
        return None;
    }
    let mut quotient = 0_u128;
    if rest == 0 {
        quotient = low / c;
    } else {
        for bit in (0..u128::BITS).rev() {
            rest = (rest << 1) | ((low >> bit) & 1);
            if rest >= c {
                (rest, quotient) = (rest - c, quotient | (1 << bit));
            }
        }
    }
    Some(Decimal::from_be_bytes((sign * i128::try_from(quotient).ok()?).to_be_bytes()))
}
