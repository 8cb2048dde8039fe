//! Answers the shared cases from Rust; see ../README.md. What it reads is never freed.

use std::collections::VecDeque;
use std::time::Duration;

use sprat::{Axis, DType, Input, Kind, Model, Result, RunOptions, TensorView, Value};

struct Words(VecDeque<&'static str>);

impl Words {
    fn word(&mut self) -> &'static str {
        self.0.pop_front().unwrap()
    }

    fn number<T: std::str::FromStr>(&mut self) -> T {
        self.word().parse().ok().unwrap()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.number::<usize>()).map(|_| item(self)).collect()
    }

    fn bytes(&mut self) -> &'static [u8] {
        let word = self.word();
        let byte = |at| u8::from_str_radix(&word[at..at + 2], 16).unwrap();
        (1..word.len()).step_by(2).map(byte).collect::<Vec<_>>().leak()
    }

    fn axis(&mut self) -> Axis {
        match [(); 3].map(|()| self.word().parse()) {
            [Ok(min), Ok(opt), Ok(max)] => (min, opt, max).into(),
            _ => Axis::ANY,
        }
    }

    fn tensor(&mut self) -> TensorView<'static> {
        let (_, name) = (self.word(), self.word());
        let dtype = *DType::ALL.iter().find(|dtype| dtype.to_string() == name).unwrap();
        let shape: Vec<usize> = self.list(Self::number);
        if dtype != DType::String {
            return TensorView::from_bytes(dtype, &shape, self.bytes()).unwrap();
        }
        let texts: Vec<_> = (0..shape.iter().product::<usize>()).map(|_| self.bytes()).collect();
        TensorView::strings(&shape, texts.leak()).unwrap()
    }

    fn value(&mut self) -> Input<'static> {
        if self.0[0] == "tensor" {
            return self.tensor().into();
        }
        match self.word() {
            "sequence" => Input::sequence(self.list(Self::value)),
            "table" => {
                Input::table(self.number(), self.list(|words| (words.word(), words.tensor())))
            }
            "optional" => self.list(Self::value).pop().map_or_else(Input::none, Ok),
            _ => {
                let [keys, values] = self.list(Self::tensor).try_into().unwrap();
                Input::map(keys, values)
            }
        }
        .unwrap()
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold("x".into(), |text, byte| text + &format!("{byte:02x}"))
}

fn show(value: &Value, words: &mut Vec<String>) -> Result<()> {
    let items = value.items()?;
    if let Ok(tensor) = value.tensor() {
        words.push(format!("tensor {} {}", tensor.dtype(), tensor.shape().len()));
        words.extend(tensor.shape().iter().map(usize::to_string));
        let parts = tensor.byte_strings().or_else(|_| tensor.as_bytes().map(|all| vec![all]))?;
        words.extend(parts.into_iter().map(hex));
    } else if value.kind() != Kind::Optional || items.is_empty() {
        words.push(format!("{:?} {}", value.kind(), items.len()).to_lowercase());
    }
    items.iter().try_for_each(|item| show(item, words))
}

fn answer(case: &mut Words) -> Result<String> {
    let path = case.word();
    let mut options = Model::options().device(case.word()).memory_limit(case.number());
    options = options.outputs(case.list(Words::word));
    for (name, axes) in case.list(|words| (words.word(), words.list(Words::axis))) {
        options = options.shape(name, axes);
    }
    let mut run = RunOptions::new();
    let (timeout, outputs) = (Duration::from_secs_f64(case.number()), case.list(Words::word));
    if !timeout.is_zero() {
        run = run.timeout(timeout);
    }
    if !outputs.is_empty() {
        run = run.outputs(outputs);
    }
    let inputs = case.list(|words| (words.word(), words.value()));
    let mut words = vec!["ok".to_owned()];
    for (name, value) in options.load(path)?.run_with(inputs, &run)?.iter() {
        words.push(name.into());
        show(value, &mut words)?;
    }
    Ok(words.join(" "))
}

fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let mut cases = Words(text.leak().split_whitespace().collect());
    while !cases.0.is_empty() {
        match answer(&mut cases) {
            Ok(line) => println!("{line}"),
            Err(error) => {
                println!("error {:?} {}", error.kind(), hex(error.to_string().as_bytes()))
            }
        }
    }
}
