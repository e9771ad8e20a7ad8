//! Why a job pins a dataset, and how its write ends.

/// What a job means to do with a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// It must exist.
    Use,
    /// It must exist, and may be written to.
    Change,
    /// It is created if need be.
    Create,
    /// It must exist, but may be damaged.
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    Done,
    /// Another writer changed the dataset after it was pinned. Nothing was published.
    Conflict,
}
