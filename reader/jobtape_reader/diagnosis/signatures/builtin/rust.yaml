# Rust's standard library and common crates.

- id: rust-memory
  category: out-of-memory
  pattern: 'memory allocation of \d+ bytes failed'
  meaning: The program could not allocate memory, and aborted.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: memory allocation of 68719476736 bytes failed
  source: Rust, the output of a program that uses std

- id: rust-stack-overflow
  category: crash
  pattern: 'has overflowed its stack|fatal runtime error: stack overflow'
  meaning: A thread overflowed its stack.
  remedy: Look for unbounded recursion or large local arrays, or give the thread more stack.
  sample: 'fatal runtime error: stack overflow'
  source: Rust, the output of a program that uses std

- id: rust-other-thread-panicked
  role: echo
  category: program-error
  confidence: medium
  pattern: '\bPoisonError\b|Any \{ \.\. \}|value: (RecvError|SendError)|JoinError::Panic|a scoped thread panicked|(sending|receiving) on a closed channel'
  meaning: A thread failed because another had panicked or stopped.
  remedy: Read the first panic in the log.
  sample: 'called `Result::unwrap()` on an `Err` value: PoisonError { .. }'
  source: Rust, the output of a program that uses std

- id: rust-variable-missing
  category: bad-arguments
  confidence: medium
  pattern: ': NotPresent$|environment variable not found'
  meaning: An environment variable that the program needs is not set.
  remedy: Set the variable in the container's `env`, or take it from a ConfigMap or Secret.
  sample: 'called `Result::unwrap()` on an `Err` value: NotPresent'
  source: Rust, the output of a program that uses std

- id: rust-input-unparsable
  category: bad-data
  confidence: medium
  pattern: 'Parse(Int|Float)Error|invalid digit found in string|invalid float literal|Utf8Error|did not contain valid UTF-8|kind: (InvalidData|UnexpectedEof)|UnequalLengths|found record with \d+ fields|EOF while parsing a'
  meaning: The input is not of the form that the program expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }'
  source: Rust, the output of a program that uses std

- id: rust-backtrace-note
  role: teardown
  pattern: 'run with `RUST_BACKTRACE='
  sample: 'note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace'
  source: Rust, the output of a program that uses std
