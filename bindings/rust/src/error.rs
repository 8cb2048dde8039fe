use std::fmt;

use crate::ffi;

/// The result of a call into Sprat.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The model is unreadable, invalid or unsupported, or one of its operators failed.
    Model,
    /// An input does not fit the model.
    Input,
    /// A device cannot be used.
    Device,
    /// The job needs more memory than allowed, or passes a stated limit.
    Limit,
    /// The run passed its timeout, or was cancelled.
    Cancelled,
    /// An option is out of range, or a value was read as what it is not.
    Usage,
    /// A fault in Sprat.
    Internal,
    /// Sprat's C library cannot be opened, or is of another version than the crate.
    Library,
}

const STATUSES: [(ErrorKind, ffi::sprat_status); 6] = [
    (ErrorKind::Model, ffi::SPRAT_MODEL_ERROR),
    (ErrorKind::Input, ffi::SPRAT_INPUT_ERROR),
    (ErrorKind::Device, ffi::SPRAT_DEVICE_ERROR),
    (ErrorKind::Limit, ffi::SPRAT_LIMIT_ERROR),
    (ErrorKind::Cancelled, ffi::SPRAT_CANCELLED),
    (ErrorKind::Usage, ffi::SPRAT_USAGE_ERROR),
];

impl ErrorKind {
    pub(crate) fn of_status(status: ffi::sprat_status) -> Self {
        STATUSES.iter().find(|pair| pair.1 == status).map_or(Self::Internal, |pair| pair.0)
    }

    pub(crate) fn status(self) -> ffi::sprat_status {
        STATUSES.iter().find(|pair| pair.0 == self).map_or(ffi::SPRAT_INTERNAL_ERROR, |pair| pair.1)
    }
}

/// A failure, which displays as a message that names its cause.
///
/// ```
/// let error = sprat::Model::load("absent.onnx").unwrap_err();
/// assert_eq!(error.kind(), sprat::ErrorKind::Model);
/// assert!(error.to_string().contains("absent.onnx"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of a chosen kind, for a custom operator to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error of the named kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)))
    };
}
pub(crate) use fail;
