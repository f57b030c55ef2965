//! Thread pools that survive `fork`.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result, cancel};

const MAX_THREADS: usize = 256;

/// How many threads a call may use. Results never depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Threads(Option<NonZeroUsize>);

impl Threads {
    /// One thread per core.
    pub const ALL: Self = Self(None);
    /// The calling thread alone.
    pub const ONE: Self = Self(Some(NonZeroUsize::MIN));

    /// At most `count` threads; 0 means one per core.
    pub fn new(count: usize) -> Self {
        Self(NonZeroUsize::new(count))
    }

    /// The number of threads that will run.
    pub fn count(self) -> usize {
        self.0.map_or_else(cores, NonZeroUsize::get).min(MAX_THREADS)
    }

    /// Runs `work` on each job and returns the results in the jobs' order. Idle threads take jobs
    /// one at a time, so make each worth some tens of microseconds.
    pub(crate) fn map<J: Send, R: Send>(self, jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
        match self.pool(jobs.len()) {
            Some(pool) => pool.install(|| jobs.into_par_iter().with_max_len(1).map(&work).collect()),
            None => jobs.into_iter().map(work).collect(),
        }
    }

    /// [`Self::map`] for work that may be long, and so can be [cancelled](crate::cancellable).
    pub(crate) fn try_map<J: Send, R: Send>(
        self,
        jobs: Vec<J>,
        work: impl Fn(J) -> R + Sync,
    ) -> Result<Vec<R>> {
        if !cancel::is_watched() {
            return Ok(self.map(jobs, work));
        }
        let Some(pool) = self.pool(jobs.len()) else {
            return jobs.into_iter().map(|job| cancel::check().map(|()| work(job))).collect();
        };
        let (stopped, mut results) = (AtomicBool::new(false), None);
        pool.in_place_scope(|scope| {
            // The sender's end, also by a panic, wakes the caller, who alone may ask whether to stop.
            let (running, ended) = mpsc::sync_channel::<()>(0);
            scope.spawn(|_| {
                let _running = running;
                let unless_stopped = |job| (!stopped.load(Ordering::Relaxed)).then(|| work(job));
                results = jobs.into_par_iter().with_max_len(1).map(unless_stopped).collect();
            });
            while cancel::check().is_ok() {
                if ended.recv_timeout(cancel::INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            stopped.store(true, Ordering::Relaxed);
        });
        results.ok_or(Error::Cancelled)
    }

    /// Runs `work` inside the pool, where a series of short [`Self::map`] calls wakes no thread.
    pub(crate) fn enter<R: Send>(self, work: impl FnOnce() -> R + Send) -> R {
        match self.pool(usize::MAX) {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// A forked child inherits a pool without its threads, and perhaps a held lock. So pools are
    /// marked with their process, found without a lock, and never freed.
    fn pool(self, jobs: usize) -> Option<&'static ThreadPool> {
        static POOLS: [AtomicPtr<(u32, ThreadPool)>; MAX_THREADS + 1] =
            [const { AtomicPtr::new(std::ptr::null_mut()) }; MAX_THREADS + 1];
        if jobs < 2 || self.count() < 2 {
            return None;
        }
        let (slot, process) = (&POOLS[self.count()], std::process::id());
        loop {
            let seen = slot.load(Ordering::Acquire);
            // SAFETY: a slot holds null or a pointer from `Box::into_raw` below, which is never freed.
            if let Some((_, pool)) = unsafe { seen.as_ref() }.filter(|(owner, _)| *owner == process) {
                return Some(pool);
            }
            // Where no thread can be started, the caller does the work.
            let pool = ThreadPoolBuilder::new().num_threads(self.count()).build().ok()?;
            let fresh = Box::into_raw(Box::new((process, pool)));
            if slot.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread filled the slot first, so `fresh` was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

/// Cached, because the standard library reads several files for it on Linux.
fn cores() -> usize {
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
}
