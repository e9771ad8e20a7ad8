//! From cells of text to typed columns.
//!
//! All of a file's cells give [`Evidence`], which settles a [`Rule`] for each column. Only then is
//! a cell read for good, so no value is lost: one that does not fit goes to a column of stray cells.

mod amount;
mod build;
mod evidence;
mod finish;
mod moment;
mod number;
mod rules;
mod spelling;

pub(crate) use self::amount::PERCENT;
pub(crate) use self::evidence::Evidence;
pub(crate) use self::finish::{Finishing, finish};
pub(crate) use self::rules::{Case, Habits, Rule};
pub(crate) use self::spelling::{CellKind, Figure, Spelling, is_number_or_boolean};
