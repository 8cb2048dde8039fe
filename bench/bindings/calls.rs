//! calls MODEL SIZE...: see Caller in programs.py.

use std::hint::black_box;
use std::time::Instant;

use sprat::{Model, TensorView};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::options().threads(1).load(arguments.next().ok_or("no model")?)?;
    let shape = arguments.map(|size| size.parse()).collect::<Result<Vec<usize>, _>>()?;
    let x = vec![0.5f32; shape.iter().product()];
    let call = || -> sprat::Result<()> {
        let outputs = model.run([("x", TensorView::new(&shape, &x)?)])?;
        black_box(outputs[0].as_slice::<f32>()?);
        Ok(())
    };
    for line in std::io::stdin().lines() {
        let count: usize = line?.parse()?;
        let start = Instant::now();
        let failures = (0..count).filter(|_| call().is_err()).count();
        println!("{} {failures}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
