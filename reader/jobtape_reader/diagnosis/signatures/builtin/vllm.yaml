# vLLM.

- id: vllm-no-room-for-cache
  category: gpu-out-of-memory
  pattern: 'No available memory for the cache blocks|KV cache is needed, which is larger than|larger
    than the maximum number of tokens that can be stored in KV cache'
  meaning: After the weights were loaded, too little GPU memory was left for the KV cache.
  remedy: >-
    Lower --max-model-len, raise --gpu-memory-utilization, or raise --tensor-parallel-size with more
    GPUs.
  sample: 'ValueError: No available memory for the cache blocks.'
  source: vLLM, v1/core/kv_cache_planning.py

- id: vllm-gpu-in-use
  category: gpu-out-of-memory
  pattern: 'on startup is less than desired GPU memory utilization'
  meaning: The GPU had less free memory at start than vLLM was told to take.
  remedy: Lower --gpu-memory-utilization, or stop the other process that uses the GPU.
  sample: >-
    ValueError: Free memory on device (20.1/79.1 GiB) on startup is less than desired GPU memory
    utilization (0.9, 71.2 GiB).
  source: vLLM, v1/worker/utils.py

- id: vllm-warm-up-memory
  category: gpu-out-of-memory
  pattern: 'CUDA out of memory occurred when warming up'
  meaning: The GPU ran out of memory while vLLM warmed up.
  remedy: Lower --max-num-seqs or --gpu-memory-utilization.
  sample: >-
    RuntimeError: CUDA out of memory occurred when warming up sampler with 1024 dummy requests.
  source: vLLM, v1/worker/gpu_model_runner.py

- id: vllm-max-model-len
  category: bad-arguments
  pattern: 'is greater than the derived max_model_len'
  meaning: --max-model-len is longer than the model supports.
  remedy: Lower --max-model-len to the length that the message gives.
  sample: >-
    Value error, User-specified max_model_len (65536) is greater than the derived max_model_len
    (max_position_embeddings=8192)
  source: vLLM, config/model.py

- id: vllm-tensor-parallel
  category: bad-arguments
  pattern: 'must be divisible by tensor parallel size'
  meaning: The model's attention heads cannot be split evenly over the GPUs.
  remedy: Set --tensor-parallel-size to a divisor of the number of heads.
  sample: >-
    Value error, Total number of attention heads (28) must be divisible by tensor parallel size (8).
  source: vLLM, config/model.py

- id: vllm-too-few-gpus
  category: bad-arguments
  confidence: medium
  pattern: 'is larger than the number of available GPUs|number of required \w+s exceeds the total
    number of available'
  meaning: vLLM was told to use more GPUs than it has.
  remedy: >-
    Make --tensor-parallel-size times --pipeline-parallel-size equal the GPUs that the pods request.
  sample: 'ValueError: World size (4) is larger than the number of available GPUs (2) in this node.'
  source: vLLM, config/parallel.py

- id: vllm-no-device
  category: gpu-setup
  pattern: 'Failed to infer device type'
  meaning: vLLM found no accelerator.
  remedy: Set a limit for nvidia.com/gpu, and use an image built for the node's accelerator.
  sample: >-
    RuntimeError: Failed to infer device type, please set the environment variable
    `VLLM_LOGGING_LEVEL=DEBUG`
  source: vLLM, config/device.py

- id: vllm-unknown-architecture
  category: missing-dependency
  confidence: medium
  pattern: 'Model architectures .* (?:are not supported for now|failed to be inspected)'
  meaning: This installation of vLLM cannot run the model's architecture.
  remedy: Use a release of vLLM that lists the model, and look above for an import that failed.
  sample: "ValueError: Model architectures ['AcmeForCausalLM'] are not supported for now."
  source: vLLM, model_executor/models/registry.py

- id: vllm-prompt-too-long
  category: bad-data
  confidence: medium
  pattern: 'is longer than the maximum model length of'
  meaning: A prompt is longer than the model's context.
  remedy: Truncate or drop long prompts, or raise --max-model-len.
  sample: >-
    ValueError: The decoder prompt (length 9100) is longer than the maximum model length of 8192.
  source: vLLM, v1/engine/input_processor.py

- id: vllm-weights-missing
  category: bad-checkpoint
  pattern: 'Following weights were not initialized from checkpoint'
  meaning: The checkpoint lacks weights that the model needs.
  remedy: Check that all its shards are there, and that config.json belongs to them.
  sample: "ValueError: Following weights were not initialized from checkpoint: {'lm_head.weight'}"
  source: vLLM, model_executor/model_loader/default_loader.py

- id: vllm-worker-timeout
  role: echo
  category: hang
  pattern: 'RPC call to \w+ timed out|Engine iteration timed out|Timed out waiting for engines?
    (?:core processes to start|to send)'
  meaning: vLLM's engine or one of its workers did not answer in time.
  remedy: >-
    Look at the workers' last lines, and dump their stacks with py-spy. Try --enforce-eager to rule
    out slow compilation.
  sample: 'TimeoutError: RPC call to execute_model timed out.'
  source: vLLM, v1/executor/multiproc_executor.py and v1/engine/core_client.py

- id: vllm-engine-died
  role: echo
  category: program-error
  confidence: medium
  pattern: 'Engine core initialization failed|EngineDeadError|EngineCore encountered an
    issue|WorkerProc initialization failed|Engine process failed to start|Background loop has
    errored already|(?:Worker|Engine core) proc \S+ died unexpectedly'
  meaning: vLLM's engine process failed.
  remedy: >-
    Read the first error from the engine or its workers, above. If there is none, check whether one
    was killed for lack of memory.
  sample: >-
    RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}
  source: vLLM, v1/engine/utils.py and v1/engine/exceptions.py

- id: vllm-failure-notices
  role: teardown
  pattern: 'EngineCore (?:failed to start|encountered a fatal error)\.$|WorkerProc (?:failed to
    start|hit an exception)\.$|Dumping (?:input data|scheduler output)|AsyncLLM output_handler
    failed'
  sample: ERROR [core.py:588] EngineCore failed to start.
  source: vLLM, v1/engine/core.py

- id: vllm-waiting
  role: harmless
  pattern: 'No available shared memory broadcast block found'
  sample: No available shared memory broadcast block found in 60 seconds.
  source: vLLM, distributed/device_communicators/shm_broadcast.py
