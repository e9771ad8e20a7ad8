//! What the actors and the engines need of the neural networks, without the library that trains them.

use crisol_messages::Result;
use crisol_messages::schedule::{Forecast, Profile, Record};
use serde::{Deserialize, Serialize};

use crate::Stop;

/// Predicts how long jobs take, from those that have ended. Both calls must be quick, and whatever
/// goes wrong in them fails no job.
pub trait Forecaster: Send + Sync {
    fn forecast(&self, profile: &Profile) -> Option<Forecast>;

    fn record(&self, record: Record);
}

/// A dense layer, without its activation. A table's stored layout holds some as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// For each input, its weight in each output.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Layer {
    /// One row at a time, so that a row's result never depends on those beside it.
    pub fn apply(&self, input: &[f32], output: &mut Vec<f32>) {
        output.clone_from(&self.biases);
        for (&value, weights) in input.iter().zip(self.weights.chunks_exact(self.biases.len())) {
            if value != 0.0 {
                output.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
            }
        }
    }
}

/// The axes of an autoencoder's code.
pub const CODE_WIDTH: usize = 3;

/// A stacked autoencoder of sigmoid units, at some point of its training.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Autoencoder {
    pub encoder: Vec<Layer>,
    /// Each undoes the encoder's layer at its place.
    pub decoder: Vec<Layer>,
    /// For each lesson so far, what it trained and the loss at its end.
    pub losses: Vec<(String, f32)>,
}

/// Rows of numbers from 0 to 1, one after another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Examples {
    pub values: Vec<f32>,
    pub width: usize,
    pub seed: u64,
}

/// Trains in lessons of about a second, so that each can be a task and its loss can be shown.
pub trait Trainer: Send + Sync {
    fn lessons(&self) -> usize;

    /// Gives the next lesson.
    fn teach(&self, pupil: Autoencoder, examples: &Examples, stop: &Stop) -> Result<Autoencoder>;
}
