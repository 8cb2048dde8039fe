use sprat::{DType, Input, Value};

use crate::*;

fn through(name: &str, x: TensorView) -> Result<Value> {
    Ok(model(name)?.run([("x", x)])?.into_values().remove(0))
}

#[test]
fn a_view_never_reaches_outside_its_slice() {
    let refused = |view: Result<TensorView>| assert_eq!(view.unwrap_err().kind(), ErrorKind::Input);
    refused(TensorView::new(&[3, 3], &ROWS));
    refused(TensorView::new(&[1 << 63, 2], &ROWS[..0]));
    refused(TensorView::new(&[usize::MAX, 0], &ROWS[..0]));
    refused(TensorView::with_strides(&[2, 4], &[5, 1], &ROWS));
    refused(TensorView::with_strides(&[3], &[1 << 63], &ROWS));
    refused(TensorView::with_strides(&[2, 4], &[4], &ROWS));
    refused(TensorView::with_strides(&[], &[], &ROWS[..0]));
    refused(TensorView::from_bytes(DType::Float16, &[2], &[0; 3]));
    refused(TensorView::strings(&[2], &["one"]));
    assert_fails(
        TensorView::from_bytes(DType::String, &[1], &[1; 16]),
        ErrorKind::Usage,
        "strings",
    );
}

#[test]
fn strides_transpose_and_repeat() -> Result<()> {
    let transposed = through("float32", TensorView::with_strides(&[4, 2], &[1, 4], &ROWS)?)?;
    assert_eq!(transposed.as_slice::<f32>()?, [1., 5., 2., 6., 3., 7., 4., 8.]);
    let repeated = TensorView::with_strides(&[1, 2, 2], &[usize::MAX, 0, 7], &ROWS)?;
    assert_eq!(through("int8", repeated)?.as_slice::<i8>()?, [1, 8, 1, 8]);
    Ok(())
}

#[test]
fn a_result_is_read_only_as_what_it_is() -> Result<()> {
    let flags = through("bool", TensorView::new(&[2], &[true, false])?)?;
    assert_eq!(flags.as_slice::<bool>()?, [true, false]);
    assert_fails(flags.as_slice::<u8>(), ErrorKind::Usage, "the tensor is bool, not uint8");
    let texts = through("string", TensorView::strings(&[2], &[String::from("é"), String::new()])?)?;
    assert_eq!(texts.tensor()?.strings()?, ["é", ""]);
    assert_fails(texts.to_f32(), ErrorKind::Usage, "string cannot be cast");
    let bytes = through("string", TensorView::strings(&[], &[b"\xff"])?)?;
    assert_fails(bytes.tensor()?.strings(), ErrorKind::Usage, "string 0 is not text");
    let list = model("sequence")?.run([("x", Input::sequence([flags.tensor()?.view()?])?)])?;
    assert_fails(list[0].tensor(), ErrorKind::Usage, "not a tensor");
    assert_eq!(format!("{list:?}"), r#"{"y": Sequence([Tensor(float32 [2])])}"#);
    Ok(())
}

#[test]
#[should_panic(expected = r#"there is no output "z" among ["y"]"#)]
fn indexing_by_a_wrong_name_lists_the_right_ones() {
    let outputs = model("model").unwrap().run(rows().unwrap()).unwrap();
    assert!(outputs.get("z").is_none());
    let _ = &outputs["z"];
}

#[test]
fn sparse_rows_lack_what_is_missing() -> Result<()> {
    let forest = Model::load(file("forest.json"))?;
    let (starts, columns, entries) = ([0, 2, 3], [0, 1, 1], [20., 2., 1.]);
    let sparse = Input::sparse(
        2,
        TensorView::new(&[3], &starts)?,
        TensorView::new(&[3], &columns)?,
        TensorView::new(&[3], &entries)?,
    )?;
    let dense = TensorView::new(&[2, 2], &[20., 2., f64::NAN, 1.])?.into();
    let [ours, theirs] = [sparse, dense].map(|rows| forest.run([("data", rows)]).unwrap());
    assert_eq!(ours["prediction"].to_f32()?, theirs["prediction"].to_f32()?);
    Ok(())
}
