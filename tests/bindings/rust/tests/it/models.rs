use std::{fs, thread};

use sprat::{Axis, DType, Kind, Precision};

use crate::*;

#[test]
fn a_device_that_is_passed_over_is_reported() -> Result<()> {
    let options = Model::options().device("cuda:99").precision(Precision::Fp32).no_cache();
    assert_fails(options.load(file("model.onnx")), ErrorKind::Device, "cuda");
    let model = options.device("cpu").warmup(3).load(file("model.onnx"))?;
    assert_eq!((model.device(), model.format()), ("cpu", "onnx"));
    assert!(model.placement_json()?.contains("cuda"));
    Ok(())
}

#[test]
fn bytes_need_the_folder_of_their_external_weights() -> Result<()> {
    let bytes = fs::read(file("external.onnx")).unwrap();
    assert_fails(Model::options().load_bytes(&bytes), ErrorKind::Model, "weights.bin");
    let model = Model::options().external_data(file("")).load_bytes(&bytes)?;
    drop(bytes);
    assert_eq!(model.run(rows()?)?["y"].as_slice::<f32>()?, AFFINE);
    Ok(())
}

#[test]
fn facts_are_those_of_the_file_and_the_options() -> Result<()> {
    let affine = Model::options().threads(1).memory_limit(1 << 30).load(file("model.onnx"))?;
    assert_eq!((affine.threads(), affine.memory_limit()), (1, 1 << 30));
    assert_eq!(affine.metadata()["author"], "Zoë");
    assert_eq!(affine.header()["graph_name"], "test");
    let axes = affine.output("y").unwrap().shape.as_ref().unwrap();
    assert_eq!((axes[0].symbol(), axes[0].size(), &axes[1]), (Some("batch"), None, &Axis::from(2)));

    let map = model("map")?.inputs()[0].clone();
    assert_eq!((map.kind, map.dtype), (Kind::Map, Some(DType::String)));
    assert_eq!(map.element.unwrap().dtype, Some(DType::Float32));
    assert_eq!(model("float32")?.inputs()[0].shape, None);
    Ok(())
}

#[test]
fn reports_show_what_runs() -> Result<()> {
    let plain = Model::options().optimize(false).load(file("model.onnx"))?;
    assert!(plain.profile_json(rows()?)?.contains("MatMul"));
    assert!(!model("model")?.profile_json(rows()?)?.contains("MatMul"));
    assert!(plain.statistics_json()?.contains("programs_compiled"));
    assert!(Model::options().inspect_json(file("unsupported.onnx"))?.contains("Frobnicate"));
    Ok(())
}

#[test]
fn threads_share_a_model_and_results_outlive_it() -> Result<()> {
    let affine = model("model")?;
    let run = |n: f32| affine.run([("x", TensorView::new(&[1, 4], &[n, 0., 0., 0.])?)]);
    let results = thread::scope(|scope| {
        [0., 1., 2., 3.].map(|n| scope.spawn(move || run(n))).map(|job| job.join().unwrap())
    });
    thread::spawn(|| drop(affine)).join().unwrap();
    for (n, outputs) in results.into_iter().enumerate() {
        assert_eq!(outputs?["y"].as_slice::<f32>()?, [n as f32 + 0.5, 10.]);
    }
    Ok(())
}

#[test]
fn text_with_a_zero_byte_is_refused() -> Result<()> {
    assert_fails(Model::load("model.onnx\0"), ErrorKind::Usage, "not a path");
    let [(_, x)] = rows()?;
    assert_fails(model("model")?.run([("x\0", &x)]), ErrorKind::Input, "not a name");
    Ok(())
}
