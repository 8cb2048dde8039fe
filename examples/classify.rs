//! Prints the three likeliest classes of each picture, all through one shared model:
//! `classify resnet18.onnx cat.jpg dog.png`

use std::error::Error;
use std::{env, fs, thread};

use sprat::{ImageOptions, Model};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn classify(model: &Model, path: &str) -> Result<Vec<usize>> {
    let imagenet = ImageOptions {
        shorter_side: Some(256),
        mean: &[123.675, 116.28, 103.53],
        scale: &[1.0 / 58.395, 1.0 / 57.12, 1.0 / 57.375],
        ..Default::default()
    };
    let input = &model.inputs()[0].name;
    let image = model.read_image(input, &fs::read(path)?, &imagenet)?;
    let outputs = model.run([(input, image.tensor()?.view()?)])?;
    let scores = outputs[0].to_f32()?;
    let mut classes: Vec<usize> = (0..scores.len()).collect();
    classes.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    classes.truncate(3);
    Ok(classes)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (model, paths) = arguments.split_first().ok_or("give a model, and then pictures")?;
    let model = &Model::load(model)?;
    thread::scope(|scope| {
        let jobs: Vec<_> = paths.iter().map(|path| scope.spawn(|| classify(model, path))).collect();
        for (path, job) in paths.iter().zip(jobs) {
            println!("{path}: {:?}", job.join().expect("no panic")?);
        }
        Ok(())
    })
}
