# What torchrun, torch.multiprocessing, Accelerate and DeepSpeed's launcher say of their workers.

- id: torchrun-child-failed
  role: teardown
  pattern: 'ChildFailedError|failed \(exitcode: -?\d+\) local_rank|Root Cause \(first observed
    failure\)|<NO_OTHER_FAILURES>|^exitcode +: -?\d+ \(pid|^error_file: |traceback : (?:Signal \d+
    \(\w+\) received by PID|To enable traceback see)|^\S+ FAILED$'
  near: 'ChildFailedError|exitcode|local_rank|Failures:|traceback :'
  sample: 'failed (exitcode: -9) local_rank: 1 (pid: 58) of binary: /usr/bin/python3'
  source: PyTorch, torch/distributed/elastic/multiprocessing

- id: torchrun-stopping
  role: teardown
  pattern: 'SignalException|Sending process \d+ closing signal|death signal, shutting down
    workers|Unable to shutdown process \d+ via|Error waiting on exit barrier|Terminating process \d+
    via signal'
  near: 'SignalException|closing signal|death signal|process \d+ via|exit barrier'
  sample: Sending process 57 closing signal SIGTERM
  source: PyTorch, torch/distributed/elastic/multiprocessing/api.py

- id: torchrun-banner
  role: harmless
  pattern: 'Setting OMP_NUM_THREADS environment variable|Redirects are currently not
    supported|values were not passed to `accelerate launch`|Detected kernel version .* below the
    recommended'
  sample: Setting OMP_NUM_THREADS environment variable for each process to be 1 in default
  source: PyTorch, torch/distributed/run.py; Accelerate, commands/launch.py

- id: torchrun-bad-process-count
  category: bad-arguments
  pattern: 'Unsupported nproc_per_node value|is not in "MIN:MAX" format'
  meaning: torchrun was given a count of processes or nodes that it cannot read.
  remedy: >-
    Check --nproc-per-node and --nnodes, and that the variables used for them are set in the pod.
  sample: 'ValueError: Unsupported nproc_per_node value: $(GPUS)'
  source: PyTorch, torch/distributed/run.py

- id: spawn-killed
  category: out-of-memory
  confidence: medium
  pattern: 'process \d+ terminated with signal SIGKILL'
  meaning: A worker process was killed, most likely for using too much memory.
  remedy: Raise the container's memory limit, or hold less data in each process.
  sample: >-
    torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGKILL
  source: PyTorch, torch/multiprocessing/spawn.py

- id: spawn-crashed
  category: crash
  confidence: medium
  pattern: 'process \d+ terminated with signal (?P<signal>SIG(?:SEGV|ABRT|ILL|FPE|BUS))'
  meaning: A worker process crashed with {signal}.
  remedy: Read the worker's last lines, and set PYTHONFAULTHANDLER=1 to see where it crashes.
  sample: >-
    torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with signal SIGSEGV
  source: PyTorch, torch/multiprocessing/spawn.py

- id: spawn-exited
  role: echo
  category: program-error
  confidence: medium
  pattern: 'process \d+ terminated with (?:exit code \d+|signal SIGTERM)'
  meaning: A worker process ended early.
  remedy: Read that worker's own output, earlier in the log.
  sample: >-
    torch.multiprocessing.spawn.ProcessExitedException: process 2 terminated with exit code 1
  source: PyTorch, torch/multiprocessing/spawn.py

- id: deepspeed-launcher-stopping
  role: teardown
  pattern: 'Killing subprocess \d+|exits with return code = -?\d+|pdsh@\S+: \S+ ssh exited with exit
    code'
  sample: >-
    [ERROR] [launch.py:325:sigkill_handler] ['python', '-u', 'train.py'] exits with return code = -9
  source: DeepSpeed, launcher/launch.py

- id: accelerate-child-failed
  role: teardown
  pattern: 'CalledProcessError: Command .*(?:returned non-zero exit status|died with)'
  near: 'accelerate/commands/launch\.py'
  sample: |
    File "/opt/venv/accelerate/commands/launch.py", line 830, in simple_launcher
    subprocess.CalledProcessError: Command '['python', 'train.py']' returned non-zero exit status 1.
  source: Accelerate, commands/launch.py

- id: accelerate-no-batch-fits
  category: gpu-out-of-memory
  pattern: 'No executable batch size found'
  meaning: The GPU ran out of memory at every batch size.
  remedy: Shorten the sequences, shard or quantize the model, or use a GPU with more memory.
  sample: 'RuntimeError: No executable batch size found, reached zero.'
  source: Accelerate, utils/memory.py
