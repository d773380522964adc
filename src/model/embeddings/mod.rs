//! How near texts are in meaning. Each text is redacted, cut short and embedded once.

mod cache;

use std::path::Path;

use tokio_util::sync::CancellationToken;

use self::cache::Cache;
use super::{Listener, http};
use crate::config::{Settings, Source};
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::text::title;

/// About what the smallest models read of a text.
const MAX_CHARS: usize = 1000;
const BATCH: usize = 32;

pub(super) type Vector = Vec<f32>;

pub(super) trait Embedder {
    /// One vector for each text, in their order.
    fn embed(&mut self, texts: &[&str], listener: &mut dyn Listener) -> Result<Vec<Vector>>;
}

pub struct Embeddings<'s> {
    embedder: Box<dyn Embedder>,
    cache: Cache,
    secrets: &'s Secrets,
}

impl<'s> Embeddings<'s> {
    /// `None` where they are off. Nothing is fetched or loaded until a text is missing from the cache.
    pub fn open(
        settings: &Settings,
        cache_file: &Path,
        secrets: &'s Secrets,
        cancel: &CancellationToken,
    ) -> Result<Option<Self>> {
        let Some(source) = settings.embeddings_source()? else { return Ok(None) };
        let config = &settings.config.embeddings;
        let embedder: Box<dyn Embedder> = match &source {
            Source::Agent(_) => return Err(crate::error::Error::usage("an agent gives no embeddings")),
            Source::Endpoint { url, key } => Box::new(http::Vectors::new(config, url, key.as_ref(), cancel.clone())?),
            #[cfg(feature = "embedded")]
            Source::Embedded => Box::new(super::embedded::Encoder::new(config.model_name(), cancel.clone())),
            #[cfg(not(feature = "embedded"))]
            Source::Embedded => {
                return Err(Error::usage("this build has no embedded model")
                    .hint("take embeddings from an endpoint, or build with the default features"));
            }
        };
        let model = format!("{} {}", source.url().unwrap_or_default(), config.model_name());
        Ok(Some(Self { embedder, cache: Cache::open(cache_file, model, config.cache_mb)?, secrets }))
    }

    /// The cosine between the query and each text. None of them may be blank.
    pub fn similarities(&mut self, query: &str, texts: &[String], listener: &mut dyn Listener) -> Result<Vec<f32>> {
        let all = std::iter::once(query).chain(texts.iter().map(String::as_str));
        let all: Vec<String> = all.map(|text| title(&self.secrets.redact(text), MAX_CHARS)).collect();
        let vectors = self.vectors(&all, listener)?;
        let Some((query, others)) = vectors.split_first() else { return Ok(Vec::new()) };
        if others.iter().any(|vector| vector.len() != query.len()) {
            self.cache.clear()?;
            return Err(Error::failed("the model's vectors differ in length, so the saved ones were dropped"));
        }
        Ok(others.iter().map(|vector| dot(query, vector)).collect())
    }

    fn vectors(&mut self, texts: &[String], listener: &mut dyn Listener) -> Result<Vec<Vector>> {
        let mut vectors = texts.iter().map(|text| self.cache.get(text)).collect::<Result<Vec<_>>>()?;
        let mut missing: Vec<_> = texts.iter().zip(&mut vectors).filter(|(_, known)| known.is_none()).collect();
        for batch in missing.chunks_mut(BATCH) {
            let texts: Vec<&str> = batch.iter().map(|(text, _)| text.as_str()).collect();
            let made = self.embedder.embed(&texts, listener)?.into_iter().map(unit).collect::<Result<Vec<_>>>()?;
            self.cache.put(&texts, &made)?;
            batch.iter_mut().zip(made).for_each(|((_, slot), vector)| **slot = Some(vector));
        }
        Ok(vectors.into_iter().map(Option::unwrap_or_default).collect())
    }
}

fn dot(one: &[f32], other: &[f32]) -> f32 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

fn unit(vector: Vector) -> Result<Vector> {
    let length = dot(&vector, &vector).sqrt();
    if !length.is_normal() {
        return Err(Error::failed("the model gave a vector that is empty, zero or out of range"));
    }
    Ok(vector.into_iter().map(|value| value / length).collect())
}
