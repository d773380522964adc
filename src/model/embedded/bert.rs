//! The forward pass of a BERT encoder, for one text at a time, so that nothing is padded or masked.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

/// The part of `config.json` that matters.
#[derive(Deserialize)]
pub struct Shape {
    model_type: String,
    hidden_act: String,
    hidden_size: usize,
    intermediate_size: usize,
    layer_norm_eps: f64,
    pub max_position_embeddings: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    type_vocab_size: usize,
    vocab_size: usize,
}

pub struct Bert {
    words: Embedding,
    /// With the first token type added, the only one that a single text has.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Residual,
    widen: Linear,
    narrow: Residual,
}

struct Residual {
    dense: Linear,
    norm: LayerNorm,
}

impl Bert {
    pub fn load(shape: &Shape, weights: VarBuilder) -> Result<Self> {
        if shape.model_type != "bert" || shape.hidden_act != "gelu" || shape.num_attention_heads == 0 {
            candle_core::bail!("it is not a plain BERT model");
        }
        let has_prefix = weights.contains_tensor("bert.embeddings.word_embeddings.weight");
        let weights = if has_prefix { weights.pp("bert") } else { weights };
        let (width, input) = (shape.hidden_size, weights.pp("embeddings"));
        let first_type = input.get((shape.type_vocab_size, width), "token_type_embeddings.weight")?.get(0)?;
        let positions = input.get((shape.max_position_embeddings, width), "position_embeddings.weight")?;
        let layer = |number| Layer::load(shape, &weights.pp("encoder.layer").pp(number));
        Ok(Self {
            words: embedding(shape.vocab_size, width, input.pp("word_embeddings"))?,
            positions: positions.broadcast_add(&first_type)?,
            norm: layer_norm(width, shape.layer_norm_eps, input.pp("LayerNorm"))?,
            layers: (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// The mean of the tokens' last states.
    pub fn embed(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let words = self.words.forward(&Tensor::new(tokens, self.positions.device())?)?;
        let states = self.norm.forward(&(words + self.positions.narrow(0, 0, tokens.len())?)?)?;
        self.layers.iter().try_fold(states, |states, layer| layer.forward(&states))?.mean(0)?.to_vec1()
    }
}

impl Layer {
    fn load(shape: &Shape, weights: &VarBuilder) -> Result<Self> {
        let width = shape.hidden_size;
        let projection = |name| linear(width, width, weights.pp("attention.self").pp(name));
        let residual = |from, name| -> Result<Residual> {
            Ok(Residual {
                dense: linear(from, width, weights.pp(name).pp("dense"))?,
                norm: layer_norm(width, shape.layer_norm_eps, weights.pp(name).pp("LayerNorm"))?,
            })
        };
        Ok(Self {
            heads: shape.num_attention_heads,
            query: projection("query")?,
            key: projection("key")?,
            value: projection("value")?,
            attended: residual(width, "attention.output")?,
            widen: linear(width, shape.intermediate_size, weights.pp("intermediate.dense"))?,
            narrow: residual(shape.intermediate_size, "output")?,
        })
    }

    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        let (length, width) = states.dims2()?;
        let head_width = width / self.heads;
        let by_head = |projection: &Linear| {
            projection.forward(states)?.reshape((length, self.heads, head_width))?.transpose(0, 1)?.contiguous()
        };
        let scores = (by_head(&self.query)? / (head_width as f64).sqrt())?.matmul(&by_head(&self.key)?.t()?)?;
        let mixed = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&by_head(&self.value)?)?;
        let states = self.attended.forward(&mixed.transpose(0, 1)?.reshape((length, width))?, states)?;
        self.narrow.forward(&self.widen.forward(&states)?.gelu_erf()?, &states)
    }
}

impl Residual {
    fn forward(&self, change: &Tensor, states: &Tensor) -> Result<Tensor> {
        self.norm.forward(&(self.dense.forward(change)? + states)?)
    }
}
