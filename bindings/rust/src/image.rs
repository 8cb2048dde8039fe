use std::ptr;

use crate::ffi::{self, call};
use crate::{Axis, Model, Result};

/// Where an image's channels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Channels, height, width.
    ChannelsFirst,
    /// Height, width, channels.
    ChannelsLast,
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
    /// The batch, channels, height and width that an input takes.
    ///
    /// With no `layout`, the channels are the one axis at either end that has size 1 or 3; it is an
    /// error if that leaves a doubt.
    pub fn image_axes(&self, input: &str, layout: Option<Layout>) -> Result<ImageAxes> {
        let name = ffi::c_name(input)?;
        let layout = match layout {
            Some(Layout::ChannelsFirst) => c"chw".as_ptr(),
            Some(Layout::ChannelsLast) => c"hwc".as_ptr(),
            None => ptr::null(),
        };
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
