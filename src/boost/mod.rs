//! The steps of training. A loop outside decides what to feed them and when:
//!
//! 1. [`Objects`] draws jittered positives, and [`mine`] finds negatives with the model so far.
//! 2. A [`Trainer`] holds them, adds a weak classifier each round and sets its rejection threshold.

mod depth;
mod learner;
mod mining;
mod objects;
mod operators;
mod samples;
mod search;
mod sheet;
mod trainer;
mod wear;
mod working_set;

use rand::SeedableRng;

pub use depth::{DepthTrainer, HEAD_NEIGHBOURS, Heads, mine_depth};
pub use learner::Learner;
pub use mining::{Mined, MiningJob, mine};
pub use objects::{Jitter, NEIGHBOURS, Objects, Poses};
pub use samples::{Class, Weighting};
pub use search::Effort;
pub use trainer::{Settings, Trainer};
pub use working_set::{Ranked, WorkingSet};

pub(crate) type Random = rand_pcg::Pcg64Mcg;

/// One of a seed's independent streams.
pub(crate) fn stream(seed: u64, index: u64) -> Random {
    Random::seed_from_u64(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ index)
}
