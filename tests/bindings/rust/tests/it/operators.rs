use std::sync::Arc;

use sprat::{DType, Error, Operator};

use crate::*;

fn scale() -> Operator {
    Operator::new("Scale").inputs([DType::Float32]).outputs([None]).attributes(["by"])
}

// One test, since operators are registered for the whole process.
#[test]
fn a_closure_computes_fails_panics_and_is_dropped() -> Result<()> {
    for operator in [scale(), scale().keeps_shape()] {
        let witness = Arc::new(());
        let captured = witness.clone();
        operator.register(move |call| {
            let _ = &captured;
            let (x, by) = (call.input(0)?, call.attribute::<f32>("by")?[0]);
            match x.as_slice::<f32>()? {
                [1.] => panic!("one is {}", "odd"),
                [2.] => std::panic::panic_any(2),
                [3.] => Err("three\0")?,
                [4.] => Err(Error::new(ErrorKind::Input, "four"))?,
                [5.] => _ = call.attribute::<f32>("absent")?,
                [6.] => _ = call.output::<i32>(0, x.shape())?,
                [7.] => {}
                all => {
                    (call.output(0, x.shape())?.iter_mut().zip(all)).for_each(|(y, x)| *y = x * by)
                }
            }
            Ok(())
        })?;
        let scaled = model("scale")?;
        operator.unregister()?;
        assert_fails(model("scale"), ErrorKind::Model, "Scale");

        let run = |x: &[f32]| scaled.run([("x", TensorView::new(&[x.len()], x)?)]);
        assert_fails(run(&[1.]), ErrorKind::Model, "its function panicked: one is odd");
        assert_fails(run(&[2.]), ErrorKind::Model, "\"mine\"");
        assert_fails(run(&[3.]), ErrorKind::Model, "three");
        assert_fails(run(&[4.]), ErrorKind::Input, "four");
        assert_fails(run(&[5.]), ErrorKind::Model, "attribute \"absent\" is missing");
        assert_fails(run(&[6.]), ErrorKind::Model, "int32");
        assert_fails(run(&[7.]), ErrorKind::Model, "did not make output 0");
        assert_eq!(run(&[2., -4.])?["y"].as_slice::<f32>()?, [5., -10.]);
        assert_eq!(run(&[])?["y"].shape()?, [0]);

        assert_eq!(Arc::strong_count(&witness), 2);
        drop(scaled);
        assert_eq!(Arc::strong_count(&witness), 1);
    }
    Ok(())
}

#[test]
fn a_closure_takes_and_makes_strings() -> Result<()> {
    Operator::new("Shout").inputs([DType::String]).outputs([DType::String]).register(|call| {
        assert!(
            call.optional_attribute("ending").is_some() && call.optional_attribute("x").is_none()
        );
        let (x, ending) = (call.input(0)?, call.string_attribute("ending")?[0]);
        let loud: Vec<_> = x.strings()?.iter().map(|text| text.to_uppercase() + ending).collect();
        Ok(call.copy_output(0, &TensorView::strings(x.shape(), &loud)?)?)
    })?;
    let outputs = model("shout")?.run([("x", TensorView::strings(&[2], &["é", "hi"])?)])?;
    assert_eq!(outputs["y"].tensor()?.strings()?, ["É!", "HI!"]);
    Ok(())
}
