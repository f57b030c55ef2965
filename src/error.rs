//! The crate's one error type.

use std::path::PathBuf;

/// What can go wrong. Each message names the cause in words meant for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A model is damaged, unsupported or past a limit.
    #[error("{0}")]
    Model(String),
    /// An image, an option or training data cannot be used.
    #[error("{0}")]
    Input(String),
    /// The call was stopped through [`cancellable`](crate::cancellable).
    #[error("the call was cancelled")]
    Cancelled,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns the given kind of [`Error`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
