//! SQL's types, and how a value of one becomes a value of another.

pub(super) mod calendar;
pub(super) mod casts;
pub(super) mod kinds;
pub(super) mod reading;
pub(super) mod writing;
