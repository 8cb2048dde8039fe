//! pytest runs these, with SPRAT_TEST_FILES naming the folder that binding_models.py fills.

mod models;
mod operators;
mod stopping;
mod values;
mod vision;

use std::fmt::Debug;
use std::path::PathBuf;

use sprat::{ErrorKind, Model, Result, TensorView};

const ROWS: [f32; 8] = [1., 2., 3., 4., 5., 6., 7., 8.];
const AFFINE: [f32; 4] = [7.5, 8., 19.5, 8.];

fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SPRAT_TEST_FILES").expect("SPRAT_TEST_FILES")).join(name)
}

fn model(name: &str) -> Result<Model> {
    Model::load(file(&format!("{name}.onnx")))
}

fn rows() -> Result<[(&'static str, TensorView<'static>); 1]> {
    Ok([("x", TensorView::new(&[2, 4], &ROWS)?)])
}

#[track_caller]
fn assert_fails(result: Result<impl Debug>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}
