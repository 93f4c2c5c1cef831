# DeepSpeed and Megatron. DeepSpeed's launcher is in launchers.yaml.

- id: deepspeed-loss-scale
  category: numerics
  pattern: 'Current loss scale already at minimum'
  meaning: The gradients overflowed at every loss scale, so training has diverged.
  remedy: >-
    Use bf16 in place of fp16, or lower the learning rate, and resume from an earlier checkpoint.
  sample: >-
    Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.
  source: DeepSpeed, runtime/fp16/loss_scaler.py

- id: deepspeed-batch-size
  category: bad-arguments
  pattern: 'Check batch related parameters|global batch size \(\d+\) is not divisible by'
  meaning: The global batch size does not fit the micro batch size and the number of ranks.
  remedy: >-
    Make the global batch size the product of the micro batch size, the accumulation steps and the
    data-parallel size.
  sample: >-
    AssertionError: Check batch related parameters. train_batch_size is not equal to
    micro_batch_per_gpu * gradient_acc_step * world_size 64 != 4 * 2 * 4
  source: DeepSpeed, runtime/config.py; Megatron Core, num_microbatches_calculator.py

- id: deepspeed-configuration
  category: bad-arguments
  pattern: 'DeepSpeed config values that mismatch|You are using ZeRO-Offload with a client provided
    optimizer|validation errors? for DeepSpeed\w+|No slot ''\d+'' specified on host|DeepSpeed
    requires --deepspeed_config'
  meaning: DeepSpeed refused its configuration.
  remedy: >-
    Correct the setting that the message names. With Transformers' Trainer, the value "auto" keeps a
    DeepSpeed setting equal to the Trainer's.
  sample: "ValueError: No slot '4' specified on host 'localhost'"
  source: DeepSpeed, runtime/engine.py and launcher/runner.py

- id: deepspeed-config-missing
  category: missing-file
  pattern: 'Expected a string path to an existing deepspeed config'
  meaning: DeepSpeed's configuration file does not exist.
  remedy: Check the path, and that the file is in the image or mounted from a ConfigMap.
  sample: >-
    ValueError: Expected a string path to an existing deepspeed config, or a dictionary or a valid
    base64. Received: ds.json
  source: DeepSpeed, runtime/config.py

- id: deepspeed-checkpoint-world-size
  category: bad-checkpoint
  pattern: 'The checkpoint being loaded used a DP world size of'
  meaning: The ZeRO checkpoint was saved by a different number of ranks.
  remedy: Resume with as many ranks as saved it, or convert it with ds_to_universal.py.
  sample: >-
    ZeRORuntimeException: The checkpoint being loaded used a DP world size of 16 but the current
    world size is 8.
  source: DeepSpeed, runtime/engine.py

- id: deepspeed-notes
  role: harmless
  pattern: 'OVERFLOW! .*Skipping step|async_io requires the dev libaio|async_io: please install|If
    libaio is already installed|Please specify the CUTLASS repo|sparse_attn requires a torch
    version|using untested triton version|Unable to find hostfile, will proceed|df: \S*\.triton\S*:
    No such file|compiler_compat/ld: .*(?:cannot find -l(?:aio|cufile)|libcufile)'
  near: 'OVERFLOW|aio|async_io|CUTLASS|sparse_attn|triton|hostfile|cufile'
  sample: >-
    [WARNING] async_io requires the dev libaio .so object and headers but these were not found.
  source: DeepSpeed, op_builder/async_io.py and runtime/fp16/loss_scaler.py

- id: megatron-not-finite
  category: numerics
  pattern: 'found (?:NaN|Inf) in local (?:grad norm|forward loss)|Unexpected result -?(?:nan|inf)\b'
  meaning: A rank's loss or gradients became NaN or infinite.
  remedy: >-
    Resume from an earlier checkpoint with a lower learning rate, or skip the batch. If it is always
    the same node, have its GPUs checked.
  sample: >-
    RuntimeError: Rank 3, node train-0, device 3, iteration 912: Unexpected result nan
    (message='found NaN in local grad norm for bucket #0')
  source: Megatron Core, rerun_state_machine.py

- id: megatron-parallel-sizes
  category: bad-arguments
  pattern: 'world[_ ]size \(\d+\) is not divisible by|num_(?:attention_heads|query_groups) \(\d+\)
    must be a multiple'
  meaning: The parallel sizes do not divide the number of ranks or the model's heads.
  remedy: >-
    Choose tensor, pipeline and context parallel sizes whose product divides the world size, and a
    tensor parallel size that divides the heads.
  sample: 'RuntimeError: world_size (12) is not divisible by 8'
  source: Megatron Core, parallel_state.py
