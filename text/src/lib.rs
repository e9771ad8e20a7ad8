//! One spelling for letters and words that a reader takes for the same, in stored text and in questions.

pub mod folded;
pub mod letters;
pub mod patterns;
pub mod words;
