//! A regex of our own, compiled on first use.

macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("the tests compile every built-in pattern")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;
