//! How often one client may do something.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crisol_messages::{Error, ErrorCode, Result};
use quick_cache::sync::Cache;

use crate::lock::lock;

const KEYS_MAX: usize = 100_000;

/// Allows a burst of so many, and then as many again in each period.
pub(crate) struct Limiter {
    period: Duration,
    cost: Duration,
    /// By key, when its whole allowance will be back.
    rested_at: Cache<String, Arc<Mutex<Instant>>>,
}

impl Limiter {
    pub(crate) fn new((count, period): (u32, Duration)) -> Self {
        Self { period, cost: period / count, rested_at: Cache::new(KEYS_MAX) }
    }

    /// One IPv6 client has a whole /64.
    pub(crate) fn key_of(address: IpAddr) -> String {
        match address.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
        }
    }

    pub(crate) fn take(&self, key: &str) -> Result<()> {
        self.take_at(key, Instant::now())
    }

    fn take_at(&self, key: &str, now: Instant) -> Result<()> {
        let entry =
            self.rested_at.get_or_insert_with(key, || Ok::<_, Error>(Arc::new(Mutex::new(now))))?;
        let mut rested_at = lock(&entry);
        let next = now.max(*rested_at) + self.cost;
        if let Some(wait) = (next - now).checked_sub(self.period).filter(|wait| !wait.is_zero()) {
            return Err(Error::new(
                ErrorCode::Busy,
                "there have been too many requests or wrong guesses",
            )
            .hint(format!("try again in {} s", wait.as_secs() + 1)));
        }
        *rested_at = next;
        Ok(())
    }

    /// For a guess that was right. Taking first keeps guesses that come at once within the limit.
    pub(crate) fn give_back(&self, key: &str) {
        if let Some(entry) = self.rested_at.get(key) {
            let mut rested_at = lock(&entry);
            *rested_at = rested_at.checked_sub(self.cost).unwrap_or(*rested_at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_one_at_a_time_for_each_client() {
        let (limiter, start) = (Limiter::new((3, Duration::from_secs(30))), Instant::now());
        let allowed =
            |key, seconds| limiter.take_at(key, start + Duration::from_secs(seconds)).is_ok();
        assert_eq!(
            [0, 0, 0, 0, 9, 10, 10].map(|at| allowed("a", at)),
            [true, true, true, false, false, true, false]
        );
        assert!(allowed("b", 10));
        limiter.give_back("a");
        assert!(allowed("a", 10));
    }
}
