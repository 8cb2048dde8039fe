use crate::{ffi, DType};

/// What sort of value an input or an output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {
    Tensor,
    Sequence,
    Map,
    Optional,
}

impl Kind {
    pub(crate) fn of(kind: ffi::sprat_kind) -> Self {
        match kind {
            ffi::SPRAT_SEQUENCE => Self::Sequence,
            ffi::SPRAT_MAP => Self::Map,
            ffi::SPRAT_OPTIONAL => Self::Optional,
            _ => Self::Tensor,
        }
    }
}

/// The sizes that an axis may have. They are equal for a fixed size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least.
    pub min: usize,
    /// The usual size, which warm-up and tuning use.
    pub opt: usize,
    /// The most.
    pub max: usize,
}

/// One axis of a shape: as a model declares it, or as [`Options::shape`](crate::Options::shape)
/// is to make it.
///
/// ```
/// use sprat::Axis;
///
/// assert_eq!(Axis::from(3).size(), Some(3));
/// assert!(Axis::from((1, 4, 8)).is_dynamic());
/// assert_eq!(Axis::ANY.range(), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    range: Option<Range>,
    symbol: Option<String>,
}

impl Axis {
    /// An axis that nothing bounds. Given as an option, it leaves the file's own declaration.
    pub const ANY: Self = Self { range: None, symbol: None };

    /// The size, if it is fixed.
    pub fn size(&self) -> Option<usize> {
        self.range.filter(|range| range.min == range.max).map(|range| range.min)
    }

    /// Whether the size may differ between runs.
    pub fn is_dynamic(&self) -> bool {
        self.size().is_none()
    }

    /// The sizes allowed, unless nothing bounds them.
    pub fn range(&self) -> Option<Range> {
        self.range
    }

    /// The file's name for the size, such as `batch`.
    pub fn symbol(&self) -> Option<&str> {
        self.symbol.as_deref()
    }

    pub(crate) fn to_c(&self) -> ffi::sprat_range {
        let clamped = |size: usize| i64::try_from(size).unwrap_or(i64::MAX);
        let sizes = self.range.map(|range| [range.min, range.opt, range.max].map(clamped));
        let [min, opt, max] = sizes.unwrap_or([-1; 3]);
        ffi::sprat_range { min, opt, max }
    }
}

impl From<usize> for Axis {
    fn from(size: usize) -> Self {
        (size, size, size).into()
    }
}

impl From<(usize, usize, usize)> for Axis {
    fn from((min, opt, max): (usize, usize, usize)) -> Self {
        Self { range: Some(Range { min, opt, max }), symbol: None }
    }
}

/// What a model declares about one input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spec {
    /// Empty for an `element`.
    pub name: String,
    /// Whether it is a tensor, a sequence, a map or an optional.
    pub kind: Kind,
    /// Of a tensor's elements or a map's keys, if the file says.
    pub dtype: Option<DType>,
    /// A tensor's axes, if the file says how many there are.
    pub shape: Option<Vec<Axis>>,
    /// The items of a sequence or an optional, or a map's values.
    pub element: Option<Box<Spec>>,
    /// Whether this is an input that no output needs. It may be left out, and is ignored if given.
    pub unused: bool,
}

impl Spec {
    /// # Safety
    /// `spec` is that of a live model.
    pub(crate) unsafe fn of(spec: &ffi::sprat_spec) -> Self {
        // SAFETY: each array has `rank` entries, and each text is null or a C string.
        let axis = |index: usize| unsafe {
            let (range, symbol) = (*spec.ranges.add(index), *spec.symbols.add(index));
            let [min, opt, max] = [range.min, range.opt, range.max].map(|size| size as usize);
            Axis {
                range: (range.min >= 0).then_some(Range { min, opt, max }),
                symbol: (!symbol.is_null()).then(|| ffi::text(symbol)),
            }
        };
        // SAFETY: the element is null, or another of the model's specs.
        let (name, element) =
            unsafe { (ffi::text(spec.name), spec.element.as_ref().map(|inner| Self::of(inner))) };
        Self {
            name,
            kind: Kind::of(spec.kind),
            dtype: DType::of(spec.dtype),
            shape: usize::try_from(spec.rank).ok().map(|rank| (0..rank).map(axis).collect()),
            element: element.map(Box::new),
            unused: spec.unused != 0,
        }
    }
}
