use std::time::{Duration, Instant};

use sprat::{Axis, Layout, Range};

use crate::*;

#[test]
fn an_image_input_has_its_ranges() -> Result<()> {
    let axes = [(1, 2, 4).into(), Axis::ANY, (8, 16, 32).into(), 24.into()];
    let detector = Model::options().shape("images", axes).warmup(1).load(file("detector.onnx"))?;
    let image = detector.image_axes("images", None)?;
    assert_eq!(image.batch.range(), Some(Range { min: 1, opt: 2, max: 4 }));
    assert_eq!(image.height.range(), Some(Range { min: 8, opt: 16, max: 32 }));
    assert!(image.height.is_dynamic() && !image.width.is_dynamic());
    assert_eq!((image.layout, image.channels.size()), (Layout::ChannelsFirst, Some(3)));
    assert_eq!(detector.metadata()["version"], "8.1");
    Ok(())
}

#[test]
fn the_layout_is_told_from_the_shape_or_asked_for() -> Result<()> {
    let image = model("channels_last")?.image_axes("images", None)?;
    assert_eq!(image.layout, Layout::ChannelsLast);
    assert_eq!([image.height, image.width, image.channels], [8, 6, 3].map(Axis::from));
    let grey = model("model")?.image_axes("x", None)?;
    assert_eq!([grey.batch, grey.channels, grey.width], [1, 1, 4].map(Axis::from));
    let any = model("float32")?;
    assert_fails(any.image_axes("x", None), ErrorKind::Input, "give the layout");
    assert_eq!(any.image_axes("x", Some(Layout::ChannelsLast))?.width, Axis::ANY);
    assert_fails(any.image_axes("z", None), ErrorKind::Input, "no input \"z\"");
    Ok(())
}

#[test]
fn f32_goes_in_and_comes_out_whatever_the_type() -> Result<()> {
    for dtype in ["float16", "bfloat16", "float32", "float64", "uint8", "int64"] {
        assert_eq!(*model(dtype)?.run(rows()?)?["y"].to_f32()?, ROWS);
    }
    Ok(())
}

#[test]
fn the_times_of_a_call_are_parts_of_it() -> Result<()> {
    let (affine, inputs, start) = (model("model")?, rows()?, Instant::now());
    let times = affine.run(inputs)?.times();
    assert!(times.run > Duration::ZERO);
    assert!(times.input + times.run + times.output <= start.elapsed());
    Ok(())
}
