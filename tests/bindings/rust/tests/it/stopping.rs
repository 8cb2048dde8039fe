use std::thread;
use std::time::Duration;

use sprat::{CancelToken, Outputs, RunOptions};

use crate::*;

fn turn(looped: &Model, trips: i64, options: &RunOptions) -> Result<Outputs> {
    let trips = [trips];
    let inputs = [("x", TensorView::new(&[], &[1f32])?), ("trips", TensorView::new(&[], &trips)?)];
    looped.run_with(inputs, options)
}

#[test]
fn a_token_stops_an_endless_loop_and_the_model_works_afterwards() -> Result<()> {
    let (looped, token) = (model("loop")?, CancelToken::new());
    let options = RunOptions::new().cancel(&token);
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(50));
            token.cancel();
        });
        assert_fails(turn(&looped, i64::MAX, &options), ErrorKind::Cancelled, "interrupted");
    });
    assert_fails(turn(&looped, 1, &options), ErrorKind::Cancelled, "interrupted");
    assert_eq!(turn(&looped, 2, &RunOptions::new())?["y"].as_slice::<f32>()?, [3.]);
    Ok(())
}

#[test]
fn a_timeout_of_zero_does_not_mean_for_ever() -> Result<()> {
    let options = RunOptions::new().timeout(Duration::ZERO);
    assert_fails(turn(&model("loop")?, i64::MAX, &options), ErrorKind::Usage, "must be positive");
    Ok(())
}
