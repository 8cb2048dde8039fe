use std::ffi::c_char;
use std::ptr;

use crate::ffi::{self, call};
use crate::handle::Handle;
use crate::{Axis, Model, Result, Value};

/// Where an image's channels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Channels, height, width.
    ChannelsFirst,
    /// Height, width, channels.
    ChannelsLast,
}

fn name_of(layout: Option<Layout>) -> *const c_char {
    match layout {
        Some(Layout::ChannelsFirst) => c"chw".as_ptr(),
        Some(Layout::ChannelsLast) => c"hwc".as_ptr(),
        None => ptr::null(),
    }
}

/// How [`Model::read_image`] prepares a picture. Fill the rest in with `..Default::default()`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageOptions<'a> {
    /// The height and width to resize to; the default is the input's own, or else the picture's.
    pub size: Option<(u32, u32)>,
    /// In place of `size`, to keep the proportions.
    pub shorter_side: Option<u32>,
    /// A level from 0 to 255 becomes `(level - mean) * scale`. Each has one number for all the
    /// channels, or one for each in the model's order.
    pub mean: &'a [f32],
    /// See `mean`.
    pub scale: &'a [f32],
    /// The default is told from the input's shape.
    pub layout: Option<Layout>,
    /// Puts blue first.
    pub bgr: bool,
}

/// The axes of an input that takes images. One that the input lacks has size 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ImageAxes {
    pub layout: Layout,
    pub batch: Axis,
    pub channels: Axis,
    pub height: Axis,
    pub width: Axis,
}

impl Model {
    /// Makes the tensor that an input takes from the bytes of a JPEG or PNG file. The picture is
    /// turned upright, resized, and cut to the input's size about its centre.
    pub fn read_image(&self, input: &str, file: &[u8], options: &ImageOptions) -> Result<Value> {
        let name = ffi::c_name(input)?;
        let (height, width) = options.size.unwrap_or_default();
        let options = ffi::sprat_image_options {
            struct_size: std::mem::size_of::<ffi::sprat_image_options>(),
            height: height.into(),
            width: width.into(),
            shorter_side: options.shorter_side.unwrap_or_default().into(),
            mean: options.mean.as_ptr(),
            mean_count: options.mean.len(),
            scale: options.scale.as_ptr(),
            scale_count: options.scale.len(),
            layout: name_of(options.layout),
            bgr: options.bgr.into(),
        };
        let (model, bytes) = (self.as_ptr(), file.as_ptr().cast());
        // SAFETY: all that is pointed to outlives the call, and the new value owns its elements.
        unsafe {
            Handle::make(|value| {
                call!(sprat_model_read_image(
                    model,
                    name.as_ptr(),
                    bytes,
                    file.len(),
                    &options,
                    value
                ))
            })
        }
        .map(Value)
    }

    /// The batch, channels, height and width that an input takes.
    ///
    /// With no `layout`, the channels are the one axis at either end that has size 1 or 3; it is an
    /// error if that leaves a doubt.
    pub fn image_axes(&self, input: &str, layout: Option<Layout>) -> Result<ImageAxes> {
        let name = ffi::c_name(input)?;
        let layout = name_of(layout);
        let mut places = ffi::sprat_image_axes::default();
        // SAFETY: the model is live, and both texts end with a zero byte.
        unsafe {
            call!(sprat_model_get_image_axes(self.as_ptr(), name.as_ptr(), layout, &mut places))
        }?;
        let shape = self.input(input).and_then(|spec| spec.shape.as_ref());
        let axis = |place: i64| match usize::try_from(place) {
            Ok(index) => shape.map_or(Axis::ANY, |axes| axes[index].clone()),
            Err(_) => Axis::from(1),
        };
        let is_last = places.channels > places.width;
        Ok(ImageAxes {
            layout: if is_last { Layout::ChannelsLast } else { Layout::ChannelsFirst },
            batch: axis(places.batch),
            channels: axis(places.channels),
            height: axis(places.height),
            width: axis(places.width),
        })
    }
}
