//! The `boostcascade._native` module: conversions only, no logic.

mod arrays;
mod choices;
mod depth;
mod detector;
mod integral;
mod interrupts;
mod opencv;
mod recognition;
mod training;

use std::path::PathBuf;

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::{Error, InstructionSet};

pyo3::create_exception!(boostcascade, ModelError, PyValueError, "A model is damaged or unsupported.");

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match &error {
            // Given an errno, `OSError` picks its subclass, such as `FileNotFoundError`.
            Error::Io { path, source } if cfg!(unix) && source.raw_os_error().is_some() => {
                let reason = source.to_string();
                let reason = reason.split(" (os error").next().unwrap_or_default().to_owned();
                PyOSError::new_err((source.raw_os_error(), reason, path.clone().into_os_string()))
            }
            Error::Io { source, .. } => std::io::Error::new(source.kind(), error.to_string()).into(),
            Error::Model(_) => ModelError::new_err(error.to_string()),
            Error::Input(_) => PyValueError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

#[pyfunction]
fn instruction_set() -> PyResult<&'static str> {
    Ok(InstructionSet::preferred()?.name())
}

#[pyfunction]
fn bundled_names() -> Vec<&'static str> {
    crate::model::bundled_names()
}

#[pyfunction]
fn write_atomically(py: Python, path: PathBuf, contents: &[u8]) -> PyResult<()> {
    Ok(py.detach(|| crate::model::write_atomically(&path, contents))?)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("VOTE_UNIT", crate::model::VOTE_UNIT)?;
    module.add("NO_THRESHOLD", -crate::model::MAX_THRESHOLD)?;
    module.add("ModelError", module.py().get_type::<ModelError>())?;
    module.add_function(wrap_pyfunction!(instruction_set, module)?)?;
    module.add_function(wrap_pyfunction!(bundled_names, module)?)?;
    module.add_function(wrap_pyfunction!(write_atomically, module)?)?;
    module.add_class::<detector::Model>()?;
    module.add_class::<training::Objects>()?;
    module.add_class::<training::Trainer>()?;
    depth::register(module)?;
    integral::register(module)?;
    interrupts::register(module)?;
    opencv::register(module)?;
    recognition::register(module)?;
    Ok(())
}
