use std::fmt;
use std::marker::PhantomData;

use crate::ffi::{self, call};
use crate::handle::Handle;
use crate::{Result, TensorView};

/// Anything that a model takes: a [`TensorView`], or one of the values made here.
///
/// ```
/// use sprat::{Input, TensorView};
///
/// let (ages, cities) = ([31.0, f64::NAN], ["Oslo", "Lima"]);
/// let rows = Input::table(
///     2,
///     [("age", TensorView::new(&[2], &ages)?), ("city", TensorView::strings(&[2], &cities)?)],
/// )?;
/// # Ok::<(), sprat::Error>(())
/// ```
pub struct Input<'a> {
    pub(crate) handle: Handle,
    pub(crate) string_tables: Vec<Vec<ffi::sprat_string>>,
    elements: PhantomData<&'a [u8]>,
}

// SAFETY: the tables stand for shared borrows of bytes.
unsafe impl Send for Input<'_> {}
// SAFETY: as above.
unsafe impl Sync for Input<'_> {}

impl<'a> Input<'a> {
    /// A sequence of tensors, or of other values.
    pub fn sequence(items: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        Self::compose(ffi::SPRAT_SEQUENCE, items.into_iter().map(Into::into).collect())
    }

    /// A map, from a vector of keys and a vector of their values.
    pub fn map(keys: TensorView<'a>, values: TensorView<'a>) -> Result<Self> {
        Self::compose(ffi::SPRAT_MAP, vec![keys.0, values.0])
    }

    /// An optional with nothing in it. One that has a value is given as that value.
    pub fn none() -> Result<Self> {
        Self::compose(ffi::SPRAT_OPTIONAL, Vec::new())
    }

    /// A forest's rows as named columns, each a vector of numbers or strings. They are matched to
    /// the model's features by name, if it has names. NaN is a missing value.
    pub fn table(
        rows: usize,
        columns: impl IntoIterator<Item = (impl AsRef<str>, TensorView<'a>)>,
    ) -> Result<Self> {
        let (mut names, mut parts) = (Vec::new(), Vec::new());
        for (name, column) in columns {
            names.push(ffi::c_name(name.as_ref())?);
            parts.push(column.0);
        }
        let columns: Vec<_> = std::iter::zip(&names, &parts)
            .map(|(name, part)| ffi::sprat_column {
                name: name.as_ptr(),
                values: part.handle.as_ptr(),
                ..Default::default()
            })
            .collect();
        // SAFETY: the names and the columns outlive the call.
        let handle = unsafe {
            Handle::make(|value| {
                call!(sprat_table_compose(rows as i64, columns.as_ptr(), columns.len(), value))
            })
        }?;
        Ok(Self::of(handle, parts))
    }

    /// A forest's rows as compressed sparse rows: SciPy's `indptr`, `indices` and `data`.
    pub fn sparse(
        columns: usize,
        row_starts: TensorView<'a>,
        entry_columns: TensorView<'a>,
        entries: TensorView<'a>,
    ) -> Result<Self> {
        let parts = [row_starts.0, entry_columns.0, entries.0];
        let [starts, places, numbers] = [0, 1, 2].map(|i| parts[i].handle.as_ptr());
        // SAFETY: the parts outlive the call, and the library checks what they hold.
        let handle = unsafe {
            Handle::make(|value| {
                call!(sprat_sparse_compose(columns as i64, starts, places, numbers, value))
            })
        }?;
        Ok(Self::of(handle, parts))
    }

    fn compose(kind: ffi::sprat_kind, parts: Vec<Self>) -> Result<Self> {
        let items: Vec<_> = parts.iter().map(|part| part.handle.as_ptr()).collect();
        // SAFETY: the items outlive the call.
        let handle = unsafe {
            Handle::make(|value| {
                call!(sprat_value_compose(kind, items.as_ptr(), items.len(), value))
            })
        }?;
        Ok(Self::of(handle, parts))
    }

    /// A whole needs what its parts point to, but not their handles.
    pub(crate) fn of(handle: Handle, parts: impl IntoIterator<Item = Self>) -> Self {
        let string_tables = parts.into_iter().flat_map(|part| part.string_tables).collect();
        Self { handle, string_tables, elements: PhantomData }
    }
}

impl AsRef<Self> for Input<'_> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Input").finish_non_exhaustive()
    }
}
