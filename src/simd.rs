//! The choice of instruction set, made at run time.

use std::sync::OnceLock;

use fearless_simd::Level;
#[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
use fearless_simd::Simd;

use crate::{Error, Result};

/// A vector instruction set that this CPU has. Results are the same on all of them.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    pub(crate) level: Level,
}

impl InstructionSet {
    /// Every set this CPU has, widest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("avx512", best.as_avx512().map(Simd::level)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(target_arch = "aarch64")]
        let levels = [("neon", Some(best.as_neon().map_or(best, Simd::level)))];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        let levels = [("baseline", Some(best))];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The set that the environment variable `BOOSTCASCADE_SIMD` names, or else the widest.
    /// The variable is read once.
    pub fn preferred() -> Result<Self> {
        static CHOICE: OnceLock<std::result::Result<InstructionSet, String>> = OnceLock::new();
        let choose = || {
            let sets = Self::available();
            let wanted = std::env::var("BOOSTCASCADE_SIMD").unwrap_or_default().to_lowercase();
            sets.iter().find(|set| wanted.is_empty() || set.name == wanted).copied().ok_or_else(|| {
                let names: Vec<_> = sets.iter().map(|set| set.name).collect();
                format!("BOOSTCASCADE_SIMD is {wanted:?}, but this CPU has {}", names.join(", "))
            })
        };
        CHOICE.get_or_init(choose).clone().map_err(Error::Input)
    }

    /// `avx512`, `avx2`, `sse4.2`, `neon` or `baseline`.
    pub fn name(self) -> &'static str {
        self.name
    }
}
