//! The choice of instruction set, made at run time, and what vector kernels share.

use std::sync::OnceLock;

use fearless_simd::{Level, prelude::*};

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

/// An operation that every CPU has and `fearless_simd` lacks. Compilers find the instruction from the
/// plain formula, but on x86 they stop short of the full width, so there it is named.
macro_rules! lanewise {
    ($(#[$doc:meta])* $name:ident($vector:ident): |$a:ident, $b:ident| $plain:expr, $avx512:ident, $avx2:ident) => {
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name<S: Simd>(mut left: S::$vector, right: S::$vector) -> S::$vector {
            #[cfg(target_arch = "x86_64")]
            {
                use std::arch::x86_64::{$avx2, $avx512};
                use std::mem::transmute_copy;
                let level = left.token().level();
                // SAFETY: the token proves that the CPU has the instruction, and both types are the
                // same number of plain bytes.
                unsafe {
                    if level.as_avx512().is_some() && size_of_val(&left) == 64 {
                        return transmute_copy(&$avx512(transmute_copy(&left), transmute_copy(&right)));
                    }
                    if level.as_avx2().is_some() && size_of_val(&left) == 32 {
                        return transmute_copy(&$avx2(transmute_copy(&left), transmute_copy(&right)));
                    }
                }
            }
            for (out, &$b) in left.as_mut_slice().iter_mut().zip(right.as_slice()) {
                let $a = *out;
                *out = $plain;
            }
            left
        }
    };
}

lanewise! {
    /// The upper half of each product.
    multiply_high(i16s): |a, b| ((i32::from(a) * i32::from(b)) >> 16) as i16, _mm512_mulhi_epi16, _mm256_mulhi_epi16
}

lanewise! {
    /// The mean of each pair, rounded up.
    mean_up(u8s): |a, b| ((u16::from(a) + u16::from(b) + 1) >> 1) as u8, _mm512_avg_epu8, _mm256_avg_epu8
}

/// `[body(0), body(1), ..]`, always inlined: a closure would not get the caller's instruction set.
/// A kernel written as a series of these keeps several vectors in step, which hides their latency.
macro_rules! each {
    ($count:expr, $blank:expr, |$index:ident| $body:expr) => {{
        let mut all = [$blank; $count];
        for ($index, one) in all.iter_mut().enumerate() {
            *one = $body;
        }
        all
    }};
}
pub(crate) use each;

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
