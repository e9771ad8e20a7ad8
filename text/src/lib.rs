//! One spelling for letters that a reader takes for the same, in stored text and in patterns.

pub mod letters;
pub mod patterns;
