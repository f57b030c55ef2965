//! Ctrl-C during a native call. Python runs signal handlers on its main thread alone, so that thread
//! passes the news on to its workers with a [`Cancellation`].

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;

use crate::{Error, Result, cancellable};

thread_local! {
    static BOUND: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

#[derive(Default)]
#[pyclass(frozen, module = "boostcascade._native")]
struct Cancellation(Arc<AtomicBool>);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn bind_thread(&self) {
        BOUND.set(Some(self.0.clone()));
    }

    fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[pyfunction]
fn check_cancelled() -> PyResult<()> {
    let is_cancelled =
        BOUND.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)));
    if is_cancelled { Err(Error::Cancelled.into()) } else { Ok(()) }
}

/// Runs `work` without the interpreter's lock, until it ends or a signal handler raises.
pub(super) fn interruptible<R: Send>(py: Python, work: impl FnOnce() -> Result<R> + Send) -> PyResult<R> {
    check_cancelled()?;
    py.detach(|| {
        let raised = Rc::new(Cell::new(None));
        let slot = raised.clone();
        let should_stop = move || {
            let answer =
                check_cancelled().and_then(|()| Python::try_attach(|py| py.check_signals()).transpose());
            answer.map_err(|error| slot.set(Some(error))).is_err()
        };
        cancellable(should_stop, work).map_err(|error| raised.take().unwrap_or_else(|| error.into()))
    })
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Cancellation>()?;
    module.add_function(wrap_pyfunction!(check_cancelled, module)?)
}
