- name: rust-first-panic-poisons-a-lock
  files:
    main.rs: |
      use std::sync::{Arc, Mutex};
      use std::{thread, time::Duration};

      fn main() {
          let counts = Arc::new(Mutex::new(vec![0u32; 4]));
          let workers: Vec<_> = [1usize, 7, 2].into_iter().enumerate().map(|(id, bucket)| {
              let counts = counts.clone();
              thread::Builder::new().name(format!("worker-{id}")).spawn(move || {
                  thread::sleep(Duration::from_millis(100 * id as u64));
                  counts.lock().unwrap()[bucket] += 1;
                  println!("worker {id} finished");
              }).unwrap()
          }).collect();
          thread::sleep(Duration::from_millis(500));
          for worker in workers {
              worker.join().expect("worker failed");
          }
      }
  setup: rustc --edition 2021 -o job main.rs
  command: ./job
  answer: {category: program-error, key_line: ["index out of bounds: the len is 4"]}

- name: rust-main-returns-an-error
  files:
    main.rs: |
      fn main() -> std::io::Result<()> {
          println!("tokenizer 0.4.1: training on corpus.txt");
          let text = std::fs::read_to_string("corpus.txt")?;
          println!("{} bytes", text.len());
          Ok(())
      }
  setup: rustc -o job main.rs
  command: ./job
  answer: {category: missing-file, key_line: ["kind: NotFound"]}
