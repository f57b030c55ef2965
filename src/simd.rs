//! The choice of instruction set, made at run time, and what vector kernels share.

use std::sync::OnceLock;

use fearless_simd::{Level, Simd, SimdBase};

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

    /// The bytes in one of its vectors.
    pub(crate) fn lanes(self) -> usize {
        fn lanes<S: Simd>(_: S) -> usize {
            S::u8s::LEN
        }
        fearless_simd::dispatch!(self.level, simd => lanes(simd))
    }

    /// `avx512`, `avx2`, `sse4.2`, `neon` or `baseline`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

/// Runs `$body` compiled for the instruction set, which also vectorises the plain loops in it.
/// Everything it calls must be `#[inline(always)]`.
macro_rules! vectorised {
    ($set:expr, $simd:pat => $body:expr) => {
        fearless_simd::dispatch!($set.level, $simd => $body)
    };
}
pub(crate) use vectorised;

#[cfg(target_endian = "big")]
compile_error!("the kernels read pairs of bytes as little-endian words");

/// The most byte lanes that any instruction set has.
pub(crate) const WIDEST: usize = 64;

/// Loads a vector with no bounds check.
///
/// # Safety
/// `at + V::LEN` must not exceed the length of `values`.
#[inline(always)]
pub(crate) unsafe fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    debug_assert!(at + V::LEN <= values.len());
    // SAFETY: the caller keeps the range inside the slice.
    V::from_slice(simd, unsafe { values.get_unchecked(at..at + V::LEN) })
}

/// The upper half of each product. Compilers turn this loop into one instruction.
#[inline(always)]
pub(crate) fn multiply_high<S: Simd>(mut left: S::i16s, right: S::i16s) -> S::i16s {
    for (a, b) in left.as_mut_slice().iter_mut().zip(right.as_slice()) {
        *a = ((i32::from(*a) * i32::from(*b)) >> 16) as i16;
    }
    left
}

/// A reusable buffer that starts on a cache line, so that vector stores do not straddle two.
#[derive(Debug, Default)]
pub(crate) struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// Sets the length. The values are whatever an earlier use left.
    pub fn set_len(&mut self, len: usize) {
        if self.storage.len() < len + WIDEST {
            self.storage = vec![T::default(); len + WIDEST];
            self.start = self.storage.as_ptr().align_offset(WIDEST).min(WIDEST);
        }
        self.len = len;
    }
}

impl<T> std::ops::Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> std::ops::DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
