//! Names, rules or areas that were pasted or uploaded. A list of them is too long for an address, which
//! has its secret instead.

use std::sync::Arc;

use crisol_messages::{Error, ErrorCode, Result, Warning};
use quick_cache::Weighter;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder};

use crate::login::new_secret;

/// Past this, those that were used least are forgotten.
const BYTES_MAX: u64 = 256 << 20;
const LISTS_USUAL: usize = 1000;
const OVERHEAD_BYTES: usize = 512;

pub(crate) struct List {
    pub(crate) texts: Vec<String>,
    /// What reading its file had to say.
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Arc<List>> for ByBytes {
    fn weight(&self, _: &String, list: &Arc<List>) -> u64 {
        (OVERHEAD_BYTES
            + size_of_val(&list.texts[..])
            + list.texts.iter().map(String::len).sum::<usize>()) as u64
    }
}

pub(crate) struct Lists(Cache<String, Arc<List>, ByBytes>);

impl Lists {
    pub(crate) fn new() -> Self {
        // A list must fit in its shard.
        let options = OptionsBuilder::new()
            .shards(1)
            .weight_capacity(BYTES_MAX)
            .estimated_items_capacity(LISTS_USUAL)
            .build();
        let options = options.expect("both capacities are set");
        Self(Cache::with_options(
            options,
            ByBytes,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        ))
    }

    pub(crate) fn add(&self, list: List) -> String {
        let secret = new_secret();
        self.0.insert(secret.clone(), Arc::new(list));
        secret
    }

    pub(crate) fn get(&self, secret: &str) -> Result<Arc<List>> {
        let expired = || {
            Error::new(ErrorCode::Expired, "the console no longer has that list")
                .hint("paste or upload it again")
        };
        self.0.get(secret).ok_or_else(expired)
    }
}
