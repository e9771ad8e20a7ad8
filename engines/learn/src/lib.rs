//! The two neural networks: one predicts how long jobs take, and one codes a table's rows.
//!
//! This is the only crate that knows candle. Training is seeded, and gives plain layers.
//!
//! Internal to Crisol: it has no stable API.

mod autoencoder;
mod dense;
mod times;

pub use autoencoder::SparseTrainer;
pub use times::{HistoryWriter, Learner, TimeModel};
