//! A sum that is exact until it is read, and so the same in any order.

use fsum::FSum;
use oxsdatatypes::{Decimal, Double, Integer};
use serde::{Deserialize, Serialize};
use spareval::ExpressionTerm;

const TERMS_MAX: usize = 64;

/// A sum has the widest type of its numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Width {
    #[default]
    Integer,
    Decimal,
    Float,
    Double,
    /// Something was no number.
    Failed,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    width: Width,
    count: u64,
    /// Of integers and decimals, in a decimal's units.
    exact: i128,
    /// How many times `exact` has wrapped around upwards, less those downwards.
    wraps: i64,
    /// Finite doubles that add up to those of the sum.
    terms: Vec<f64>,
    /// Of infinities and NaNs.
    special: f64,
}

impl Sum {
    pub(crate) fn add(&mut self, term: Option<ExpressionTerm>) {
        let mut exactly =
            |number: Decimal| self.add_exact(i128::from_be_bytes(number.to_be_bytes()));
        let (width, double) = match term {
            Some(ExpressionTerm::IntegerLiteral(number)) => {
                exactly(number.into());
                (Width::Integer, None)
            }
            Some(ExpressionTerm::DecimalLiteral(number)) => {
                exactly(number);
                (Width::Decimal, None)
            }
            Some(ExpressionTerm::FloatLiteral(number)) => {
                (Width::Float, Some(f32::from(number).into()))
            }
            Some(ExpressionTerm::DoubleLiteral(number)) => (Width::Double, Some(number.into())),
            _ => (Width::Failed, None),
        };
        double.into_iter().for_each(|double| self.add_double(double));
        (self.width, self.count) = (self.width.max(width), self.count + 1);
    }

    pub(crate) fn fuse(&mut self, other: Self) {
        (self.width, self.count) = (self.width.max(other.width), self.count + other.count);
        self.wraps += other.wraps;
        self.add_exact(other.exact);
        other.terms.into_iter().chain([other.special]).for_each(|double| self.add_double(double));
    }

    fn add_exact(&mut self, units: i128) {
        let (sum, has_wrapped) = self.exact.overflowing_add(units);
        self.exact = sum;
        self.wraps += i64::from(has_wrapped) * units.signum() as i64;
    }

    fn add_double(&mut self, double: f64) {
        if !double.is_finite() {
            self.special += double;
            return;
        }
        self.terms.push(double);
        if self.terms.len() > TERMS_MAX {
            // Each is what the ones before it left out by rounding.
            let mut rest = FSum::with_all(self.terms.drain(..));
            while let next = rest.value()
                && next != 0.0
            {
                self.terms.push(next);
                if !next.is_finite() {
                    break;
                }
                rest.add(-next);
            }
        }
    }

    pub(crate) fn total(&self) -> Option<ExpressionTerm> {
        let exact = (self.wraps == 0).then(|| Decimal::from_be_bytes(self.exact.to_be_bytes()))?;
        let double =
            || FSum::with_all(&self.terms).add(Double::from(exact).into()).value() + self.special;
        Some(match self.width {
            Width::Integer => ExpressionTerm::IntegerLiteral(Integer::try_from(exact).ok()?),
            Width::Decimal => ExpressionTerm::DecimalLiteral(exact),
            Width::Float => ExpressionTerm::FloatLiteral((double() as f32).into()),
            Width::Double => ExpressionTerm::DoubleLiteral(double().into()),
            Width::Failed => return None,
        })
    }

    pub(crate) fn mean(&self) -> Option<ExpressionTerm> {
        let divide =
            |sum: Decimal| sum.checked_div(self.count as i64).map(ExpressionTerm::DecimalLiteral);
        match self.total()? {
            zero if self.count == 0 => Some(zero),
            ExpressionTerm::IntegerLiteral(sum) => divide(sum.into()),
            ExpressionTerm::DecimalLiteral(sum) => divide(sum),
            ExpressionTerm::FloatLiteral(sum) => {
                Some(ExpressionTerm::FloatLiteral(sum / (self.count as f32).into()))
            }
            ExpressionTerm::DoubleLiteral(sum) => {
                Some(ExpressionTerm::DoubleLiteral(sum / (self.count as f64).into()))
            }
            _ => None,
        }
    }
}
