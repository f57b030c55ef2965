//! Stopping a long call part of the way.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// The time between questions. Python must take its lock to answer, so a short call never asks.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

struct Watch {
    should_stop: Box<dyn FnMut() -> bool>,
    due: Instant,
    has_stopped: bool,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// Runs `work`, whose scans ask `should_stop` about 20 times a second, always on the calling thread.
/// After a yes they end early, and the result is [`Error::Cancelled`].
///
/// ```
/// # #[cfg(feature = "bundled")] {
/// use boostcascade::image::{Channels, ImageView};
/// use std::time::{Duration, Instant};
///
/// let detector = boostcascade::Detector::load("face-fast")?;
/// let image = ImageView::new(&[0; 64 * 48], 64, 48, Channels::Grey)?;
/// let deadline = Instant::now() + Duration::from_secs(60);
/// let is_late = move || Instant::now() > deadline;
/// assert!(boostcascade::cancellable(is_late, || detector.detect(image, &Default::default()))?.is_empty());
/// # }
/// # Ok::<(), boostcascade::Error>(())
/// ```
pub fn cancellable<R>(
    should_stop: impl FnMut() -> bool + 'static,
    work: impl FnOnce() -> Result<R>,
) -> Result<R> {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let watch =
        Watch { should_stop: Box::new(should_stop), due: Instant::now() + INTERVAL, has_stopped: false };
    let _outer = Restore(WATCH.replace(Some(watch)));
    let result = work();
    if WATCH.take().is_some_and(|watch| watch.has_stopped) { Err(Error::Cancelled) } else { result }
}

/// Whether this thread is inside [`cancellable`].
pub(crate) fn is_watched() -> bool {
    let watch = WATCH.take();
    let is_watched = watch.is_some();
    WATCH.set(watch);
    is_watched
}

/// Fails once the work should stop. Hold no thread-local buffer across it: a Python signal handler
/// may run here, and may itself detect.
pub(crate) fn check() -> Result<()> {
    let Some(mut watch) = WATCH.take() else { return Ok(()) };
    if !watch.has_stopped && Instant::now() >= watch.due {
        watch.has_stopped = (watch.should_stop)();
        watch.due = Instant::now() + INTERVAL;
    }
    let result = if watch.has_stopped { Err(Error::Cancelled) } else { Ok(()) };
    WATCH.set(Some(watch));
    result
}

/// For a loop of cheap steps: the items until [`check`] fails. It then fails for the caller too, who
/// must ask before using what the loop made.
pub(crate) fn until_stopped<T>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let goes_on = |(index, _): &(usize, T)| index % 1024 != 1023 || check().is_ok();
    items.into_iter().enumerate().take_while(goes_on).map(|(_, item)| item)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::Threads;

    #[test]
    fn jobs_are_left_undone_after_a_yes_and_only_then() {
        for threads in [Threads::ONE, Threads::new(2)] {
            let done = AtomicUsize::new(0);
            let jobs = |count: usize| {
                threads.try_map((0..count).collect(), |job| {
                    std::thread::sleep(INTERVAL / 10);
                    done.fetch_add(1, Ordering::Relaxed);
                    job
                })
            };
            assert!(matches!(cancellable(|| true, || jobs(5000)), Err(Error::Cancelled)));
            assert!(done.load(Ordering::Relaxed) < 5000);
            assert_eq!(jobs(2).unwrap(), [0, 1]);
            assert_eq!(cancellable(|| false, || jobs(30)).unwrap(), Vec::from_iter(0..30));
        }
    }

    #[test]
    fn a_loop_that_was_cut_short_gives_no_result() {
        let count = cancellable(|| true, || Ok(until_stopped(0u64..).map(std::hint::black_box).count()));
        assert!(matches!(count, Err(Error::Cancelled)));
    }
}
