//! A ReLU network from a job's profile to the logarithm of its time.

use std::collections::BTreeMap;

use candle_core::{Device, Result, Tensor};
use candle_nn::Optimizer;
use crisol_core::learning::Layer;
use crisol_messages::schedule::{Profile, Record};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::dense::{Dense, adam, batch, untrained};

const WIDTHS: [usize; 3] = [32, 16, 1];
const SEED: u64 = 0;
const STEPS: usize = 800;
const BATCH_ROWS: usize = 64;
const FIRST_RATE: f64 = 0.01;
const WEIGHT_DECAY: f64 = 0.1;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    Mode(String),
    Size(&'static str),
    Measure(String),
}

#[derive(Clone)]
pub(super) struct Network {
    /// Each with its mean and its spread.
    inputs: BTreeMap<Input, [f32; 2]>,
    layers: Vec<Layer>,
    usual_log_ms: f32,
}

/// Times multiply, so every amount is a logarithm. Any other input is zero.
fn inputs(profile: &Profile) -> BTreeMap<Input, f32> {
    let Profile { bytes, rows, columns, free_bytes, cores, .. } = *profile;
    let sizes = [
        ("bytes", bytes),
        ("rows", rows),
        ("columns", columns),
        ("free", free_bytes),
        ("cores", cores),
    ];
    let sizes = sizes.into_iter().map(|(name, amount)| (Input::Size(name), amount));
    let measures =
        profile.complexity.iter().map(|(name, &amount)| (Input::Measure(name.clone()), amount));
    let amounts = sizes.chain(measures).map(|(input, amount)| (input, (amount as f32).ln_1p()));
    amounts.chain([(Input::Mode(profile.mode.clone()), 1.0)]).collect()
}

impl Network {
    pub(super) fn train(records: &[Record]) -> Result<Self> {
        let given = Vec::from_iter(records.iter().map(|record| inputs(&record.profile)));
        let mean =
            |values: &mut dyn Iterator<Item = f32>| values.sum::<f32>() / records.len() as f32;
        let mut scales = BTreeMap::new();
        for input in given.iter().flat_map(BTreeMap::keys) {
            scales.entry(input.clone()).or_insert_with(|| {
                let values = || given.iter().map(|of| of.get(input).copied().unwrap_or(0.0));
                let middle = mean(&mut values());
                // One that has hardly varied must not be magnified.
                [middle, mean(&mut values().map(|it| (it - middle).powi(2))).sqrt().max(1.0)]
            });
        }
        let log_ms = || records.iter().map(|record| record.run_ms.ln() as f32);
        let mut network =
            Self { inputs: scales, layers: Vec::new(), usual_log_ms: mean(&mut log_ms()) };

        let (width, mut random) = (network.inputs.len(), StdRng::seed_from_u64(SEED));
        let rows = Vec::from_iter(given.iter().flat_map(|given| network.scaled(given)));
        let rows = Tensor::from_vec(rows, (records.len(), width), &Device::Cpu)?;
        let wanted = Tensor::from_iter(log_ms().map(|it| it - network.usual_log_ms), &Device::Cpu)?;
        let widths = [width].into_iter().chain(WIDTHS).zip(WIDTHS);
        let layers =
            Dense::all(&Vec::from_iter(widths.map(|(from, to)| untrained(from, to, &mut random))))?;
        let mut adam = adam(layers.iter(), WEIGHT_DECAY)?;
        for step in 0..STEPS {
            let batch = batch(records.len(), BATCH_ROWS, &mut random)?;
            let mut signal = layers[0].forward(&rows.index_select(&batch, 0)?)?;
            for layer in &layers[1..] {
                signal = layer.forward(&signal.relu()?)?;
            }
            // The absolute error, so that a job that met a hiccup teaches little.
            let loss = (signal.squeeze(1)? - wanted.index_select(&batch, 0)?)?.abs()?.mean_all()?;
            adam.set_learning_rate(FIRST_RATE * (1.0 - step as f64 / STEPS as f64));
            adam.backward_step(&loss)?;
        }
        network.layers = layers.iter().map(Dense::layer).collect::<Result<_>>()?;
        Ok(network)
    }

    fn scaled(&self, given: &BTreeMap<Input, f32>) -> Vec<f32> {
        let scale = |(input, [mean, spread]): (&Input, &[f32; 2])| {
            (given.get(input).copied().unwrap_or(0.0) - mean) / spread
        };
        self.inputs.iter().map(scale).collect()
    }

    /// `None` for a mode that it was not trained on.
    pub(super) fn predict_ms(&self, profile: &Profile) -> Option<f64> {
        self.inputs.get(&Input::Mode(profile.mode.clone()))?;
        let (mut signal, mut next) = (self.scaled(&inputs(profile)), Vec::new());
        for (place, layer) in self.layers.iter().enumerate() {
            if place > 0 {
                signal.iter_mut().for_each(|value| *value = value.max(0.0));
            }
            layer.apply(&signal, &mut next);
            std::mem::swap(&mut signal, &mut next);
        }
        Some(f64::from(signal.first()? + self.usual_log_ms).exp())
    }
}
