//! Training a stacked sparse autoencoder: each layer on the codes of the one before, then the whole.

use std::ops::Range;

use candle_core::{Device, Tensor};
use candle_nn::Optimizer;
use candle_nn::ops::sigmoid;
use crisol_core::Stop;
use crisol_core::learning::{Autoencoder, CODE_WIDTH, Examples, Trainer};
use crisol_messages::{Error, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::dense::{Dense, adam, batch, untrained};

const WIDTHS: [usize; 3] = [32, 12, CODE_WIDTH];
/// ρ: the mean activation that each unit is drawn towards.
const SPARSITY: f64 = 0.05;
const SPARSITY_WEIGHT: f64 = 0.02;
const LAYER_ROUNDS: usize = 2;
/// The learning rate of each round of the whole.
const WHOLE_RATES: [f64; 4] = [0.02, 0.01, 0.005, 0.002];
const LAYER_RATE: f64 = 0.03;
const BATCH_ROWS: usize = 256;
const ROUND_STEPS_MIN: usize = 60;
const ROUND_EPOCHS: usize = 6;

pub struct SparseTrainer;

impl Trainer for SparseTrainer {
    fn lessons(&self) -> usize {
        WIDTHS.len() * LAYER_ROUNDS + WHOLE_RATES.len()
    }

    fn teach(
        &self,
        mut model: Autoencoder,
        examples: &Examples,
        stop: &Stop,
    ) -> Result<Autoencoder> {
        let number = model.losses.len();
        let mut random = StdRng::seed_from_u64(examples.seed ^ (number as u64) << 56);
        if number == 0 {
            for (wide, narrow) in [examples.width].into_iter().chain(WIDTHS).zip(WIDTHS) {
                model.encoder.push(untrained(wide, narrow, &mut random));
                model.decoder.push(untrained(narrow, wide, &mut random));
            }
        }
        let (name, layers, rate) = match number.checked_sub(WIDTHS.len() * LAYER_ROUNDS) {
            Some(whole) => ("all layers".to_owned(), 0..WIDTHS.len(), WHOLE_RATES[whole]),
            None => {
                let layer = number / LAYER_ROUNDS;
                (format!("layer {}", layer + 1), layer..layer + 1, LAYER_RATE)
            }
        };
        let round = TrainingRound::new(&model, layers, examples).map_err(Error::internal)?;
        let mut adam =
            adam(round.encoder.iter().chain(&round.decoder), 0.0).map_err(Error::internal)?;
        adam.set_learning_rate(rate);
        let rows = examples.values.len() / examples.width;
        for _ in 0..(ROUND_EPOCHS * rows / BATCH_ROWS).max(ROUND_STEPS_MIN) {
            stop.check()?;
            let mut step = || {
                let batch = round.inputs.index_select(&batch(rows, BATCH_ROWS, &mut random)?, 0)?;
                adam.backward_step(&round.loss(&batch)?)
            };
            step().map_err(Error::internal)?;
        }
        let loss = round.finish(&mut model).map_err(Error::internal)?;
        model.losses.push((name, loss));
        Ok(model)
    }
}

struct TrainingRound {
    layers: Range<usize>,
    encoder: Vec<Dense>,
    decoder: Vec<Dense>,
    /// The examples, as the layers below code them.
    inputs: Tensor,
}

impl TrainingRound {
    fn new(
        model: &Autoencoder,
        layers: Range<usize>,
        examples: &Examples,
    ) -> candle_core::Result<Self> {
        let Examples { values, width, .. } = examples;
        let mut inputs = Tensor::from_slice(values, (values.len() / width, *width), &Device::Cpu)?;
        for below in Dense::all(&model.encoder[..layers.start])? {
            inputs = sigmoid(&below.forward(&inputs)?)?.detach();
        }
        let (encoder, decoder) = (&model.encoder[layers.clone()], &model.decoder[layers.clone()]);
        Ok(Self { layers, encoder: Dense::all(encoder)?, decoder: Dense::all(decoder)?, inputs })
    }

    /// A row's squared error, and the penalty of every coding unit.
    fn loss(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        let (mut signal, mut activations) = (rows.clone(), Vec::new());
        for layer in &self.encoder {
            signal = sigmoid(&layer.forward(&signal)?)?;
            activations.push(signal.mean(0)?);
        }
        for layer in self.decoder.iter().rev() {
            signal = sigmoid(&layer.forward(&signal)?)?;
        }
        let error = ((signal - rows)?.sqr()?.sum_all()? / rows.dim(0)? as f64)?;
        error + (divergence(&Tensor::cat(&activations, 0)?)? * SPARSITY_WEIGHT)?
    }

    /// Hands the layers back, and gives their loss on all the examples.
    fn finish(self, model: &mut Autoencoder) -> candle_core::Result<f32> {
        for (own, place) in self.layers.clone().enumerate() {
            model.encoder[place] = self.encoder[own].layer()?;
            model.decoder[place] = self.decoder[own].layer()?;
        }
        self.loss(&self.inputs)?.to_scalar()
    }
}

/// Kullback and Leibler's, of each unit's mean activation from ρ, summed.
fn divergence(means: &Tensor) -> candle_core::Result<Tensor> {
    // A unit that is always off or always on must not make a logarithm infinite.
    const MARGIN: f64 = 1e-6;
    let on = means.affine(1.0 - 2.0 * MARGIN, MARGIN)?;
    let term = |share: Tensor, wanted: f64| share.log()?.affine(-wanted, wanted * wanted.ln());
    (term(on.affine(-1.0, 1.0)?, 1.0 - SPARSITY)? + term(on, SPARSITY)?)?.sum_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_penalty_is_the_divergence_from_rho() {
        let of = |means: &[f32]| {
            divergence(&Tensor::new(means, &Device::Cpu).unwrap())
                .unwrap()
                .to_scalar::<f32>()
                .unwrap()
        };
        assert!(of(&[0.05]).abs() < 1e-5);
        // 0.05 ln(0.05 / 0.5) + 0.95 ln(0.95 / 0.5), twice.
        assert!((of(&[0.5, 0.5]) - 0.989_264).abs() < 1e-4);
        assert!(of(&[0.0, 1.0]).is_finite());
    }

    #[test]
    fn training_is_seeded_and_beats_guessing_the_mean() {
        // Four kinds of row. Their mean has a squared error of 2.
        let row = |n: usize| (0..8).map(move |at| ((n % 4) >> (at / 4) & 1) as f32);
        let train = |seed| {
            let examples = Examples { values: (0..64).flat_map(row).collect(), width: 8, seed };
            let teach = |model, _| SparseTrainer.teach(model, &examples, &Stop::default()).unwrap();
            (0..SparseTrainer.lessons()).fold(Autoencoder::default(), teach)
        };
        let trained = train(1);
        assert!(trained.losses.last().unwrap().1 < 1.0, "{:?}", trained.losses);
        assert_eq!(trained.encoder.last().unwrap().biases.len(), CODE_WIDTH);
        assert!(trained == train(1) && trained != train(2));
    }
}
