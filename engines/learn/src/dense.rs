//! Layers while they are trained.

use candle_core::{Device, Result, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use crisol_core::learning::Layer;
use rand::RngExt;
use rand::rngs::StdRng;

/// Glorot's weights. candle's own generator takes no seed on the CPU.
pub(crate) fn untrained(inputs: usize, outputs: usize, random: &mut StdRng) -> Layer {
    let bound = (6.0 / (inputs + outputs) as f32).sqrt();
    let weights = (0..inputs * outputs).map(|_| random.random_range(-bound..bound)).collect();
    Layer { weights, biases: vec![0.0; outputs] }
}

pub(crate) struct Dense {
    weights: Var,
    biases: Var,
}

impl Dense {
    pub(crate) fn all(layers: &[Layer]) -> Result<Vec<Self>> {
        let dense = |Layer { weights, biases }: &Layer| {
            let shape = (weights.len() / biases.len(), biases.len());
            Ok(Self {
                weights: Var::from_slice(weights, shape, &Device::Cpu)?,
                biases: Var::from_slice(biases, biases.len(), &Device::Cpu)?,
            })
        };
        layers.iter().map(dense).collect()
    }

    pub(crate) fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        rows.matmul(&self.weights)?.broadcast_add(&self.biases)
    }

    pub(crate) fn layer(&self) -> Result<Layer> {
        Ok(Layer {
            weights: self.weights.flatten_all()?.to_vec1()?,
            biases: self.biases.to_vec1()?,
        })
    }
}

pub(crate) fn adam<'a>(
    layers: impl Iterator<Item = &'a Dense>,
    weight_decay: f64,
) -> Result<AdamW> {
    let variables = layers.flat_map(|dense| [dense.weights.clone(), dense.biases.clone()]);
    AdamW::new(variables.collect(), ParamsAdamW { weight_decay, ..ParamsAdamW::default() })
}

/// The places of so many random rows, or of all if there are no more.
pub(crate) fn batch(rows: usize, size: usize, random: &mut StdRng) -> Result<Tensor> {
    if rows <= size {
        return Tensor::arange(0, rows as u32, &Device::Cpu);
    }
    Tensor::from_iter((0..size).map(|_| random.random_range(0..rows as u32)), &Device::Cpu)
}
