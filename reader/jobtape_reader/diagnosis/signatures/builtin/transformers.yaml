# Hugging Face's libraries: Transformers, the Hub's client, Datasets, Tokenizers, Safetensors, PEFT.

- id: hub-gated
  category: access-denied
  pattern: 'GatedRepoError|Cannot access gated repo|trying to access a gated repo|is a gated dataset
    on the Hub|Access to (?:model|dataset) \S+ is restricted'
  near: '(?i)gated|restricted'
  meaning: The repository on the Hub is gated, and the job has no token with permission to read it.
  remedy: Accept the repository's terms, and set HF_TOKEN in the pod from a Secret.
  sample: 'OSError: You are trying to access a gated repo.'
  source: huggingface_hub, errors.py; Transformers, utils/hub.py

- id: hub-bad-token
  category: access-denied
  pattern: 'Invalid user token|LocalTokenNotFoundError|Token is required .*but no token
    found|Invalid credentials in Authorization header'
  meaning: The token for the Hub is missing or not valid.
  remedy: Set HF_TOKEN in the pod from a Secret that holds a current token.
  sample: 'huggingface_hub.errors.HfHubHTTPError: Invalid user token.'
  source: huggingface_hub, hf_api.py

- id: hub-no-repository
  category: missing-file
  confidence: medium
  pattern: 'RepositoryNotFoundError|Repository Not Found for url|is not a local folder and is not a
    valid model identifier|doesn''t exist on the Hub or cannot be accessed'
  meaning: 'No such repository was found on the Hub: the name is wrong, or it is private.'
  remedy: Check the name or the local path. For a private repository, set HF_TOKEN in the pod.
  sample: 'OSError: acme/base-7b is not a local folder and is not a valid model identifier'
  source: huggingface_hub, errors.py; Transformers, utils/hub.py; Datasets, load.py

- id: hub-path-taken-for-name
  category: missing-file
  pattern: 'Repo id must (?:be in the form|use alphanumeric).*: ''\.{0,2}/|Incorrect
    path_or_model_id'
  meaning: A local folder for the model does not exist, so its path was taken for a name on the Hub.
  remedy: Check the path, and that the volume with the model is mounted there.
  sample: >-
    HFValidationError: Repo id must be in the form 'repo_name' or 'namespace/repo_name':
    '/models/base/7b'.
  source: huggingface_hub, utils/_validators.py

- id: hub-file-missing
  category: missing-file
  pattern: 'Entry Not Found for url|Revision Not Found for url|is not a valid git identifier|does
    not appear to have a file named|Error no file named \S+.* found in directory|Can''t find
    ''\w+\.json'' at|Cannot find any model weights with'
  unless: 'safetensors conversion'
  meaning: The model's folder or repository lacks a file or revision that is needed.
  remedy: >-
    Check the path and the revision, and that the download or save which made the folder finished.
  sample: 'OSError: /models/base does not appear to have a file named config.json.'
  source: huggingface_hub, errors.py; Transformers, modeling_utils.py; PEFT, config.py

- id: transformers-cannot-load
  category: missing-file
  confidence: low
  pattern: 'Can''t load (?:tokenizer|the model|the configuration|image processor|feature extractor)
    (?:for|of)|Unrecognized model in'
  meaning: Transformers did not find usable files at that name or path.
  remedy: Check that the folder holds config.json, the weights and the tokenizer's files.
  sample: "OSError: Can't load tokenizer for '/models/base'."
  source: Transformers, tokenization_utils_base.py

- id: hub-unreachable
  category: network
  confidence: medium
  pattern: 'We couldn''t connect to ''.*'' to load|cannot find the requested files in the local
    cache|Couldn''t reach ''.*'' on the Hub|Consistency check failed: file should be of size|CAS
    service error'
  meaning: The files could not be fetched from the Hub, and are not in the cache.
  remedy: >-
    Allow the pod to reach the Hub, or download the files beforehand to a volume and point HF_HOME
    at it.
  sample: "ConnectionError: Couldn't reach 'acme/corpus' on the Hub (ConnectTimeout)"
  source: Transformers, utils/hub.py; huggingface_hub, file_download.py; Datasets, load.py

- id: hub-offline
  category: missing-file
  pattern: 'outgoing traffic has been disabled|(?i:offline mode is enabled)|OfflineModeIsEnabled'
  meaning: Offline mode is on, and the files are not in the cache.
  remedy: Point HF_HOME at a volume that holds the files, or unset HF_HUB_OFFLINE.
  sample: >-
    LocalEntryNotFoundError: Cannot find the requested files in the disk cache and outgoing traffic
    has been disabled.
  source: huggingface_hub, errors.py

- id: hub-rate-limit
  category: rate-limit
  pattern: 'HfHubHTTPError: .*\b429\b|you have reached your ''\w+'' rate limit|We had to rate limit'
  meaning: The Hub rate-limited the job, because it made too many requests.
  remedy: Set HF_TOKEN, and download the files once to a shared volume instead of once per rank.
  sample: 'huggingface_hub.errors.HfHubHTTPError: 429 Too Many Requests'
  source: huggingface_hub, utils/_http.py

- id: hub-retrying
  role: harmless
  pattern: 'Retrying in [\d.]+s \[Retry \d+/\d+\]|Rate limited\. Waiting [\d.]+s before retry|thrown
    while requesting (?:HEAD|GET)'
  near: 'Retry|thrown while requesting'
  sample: Retrying in 2s [Retry 2/5].
  source: huggingface_hub, utils/_http.py

- id: datasets-no-disk
  category: disk-full
  pattern: 'Not enough disk space\. Needed'
  meaning: The cache's volume has no room for the dataset.
  remedy: Point HF_HOME or HF_DATASETS_CACHE at a larger volume, or stream the dataset.
  sample: 'OSError: Not enough disk space. Needed: 212.40 GiB'
  source: Datasets, builder.py

- id: transformers-too-old
  category: missing-dependency
  pattern: 'Transformers does not recognize this architecture|is required for a normal functioning
    of this module|Tokenizer class \w+ does not exist|data did not match any variant of untagged
    enum \w+Wrapper|Dataset scripts are no longer supported|`rope_scaling` must be a dictionary
    with'
  meaning: >-
    The installed version of a Hugging Face library does not fit the model, the dataset or another
    package.
  remedy: >-
    Install the versions of transformers, tokenizers and datasets that the model's or dataset's card
    names.
  sample: >-
    ValueError: The checkpoint you are trying to load has model type `acme2` but Transformers does
    not recognize this architecture.
  source: Transformers, models/auto/configuration_auto.py and utils/versions.py; Datasets, load.py

- id: transformers-package-missing
  category: missing-dependency
  pattern: 'requires the \S+ library but it was not found|requires the following packages that were
    not found|with `PyTorch` requires `accelerate|has been toggled on, but it cannot be
    used.*(?:installed|package)|quantization requires (?:the latest version of
    )?(?:bitsandbytes|[Aa]ccelerate)'
  meaning: Transformers needs a package that the image lacks.
  remedy: Install the package that the message names in the image.
  sample: >-
    ImportError: LlamaTokenizer requires the SentencePiece library but it was not found in your
    environment.
  source: Transformers, utils/import_utils.py and dynamic_module_utils.py

- id: transformers-remote-code
  category: bad-arguments
  pattern: 'contains custom code which must be executed|set the option
    `trust_remote_code=True`|Please pass the argument `trust_remote_code=True`'
  meaning: The model comes with code of its own, which the job has not allowed to run.
  remedy: Review that code, then pass trust_remote_code=True and pin a revision.
  sample: >-
    ValueError: The repository acme/base contains custom code which must be executed to correctly
    load the model.
  source: Transformers, dynamic_module_utils.py

- id: transformers-unknown-arguments
  category: bad-arguments
  pattern: 'not used by the HfArgumentParser|--load_best_model_at_end requires the'
  meaning: The training arguments hold an unknown name, or settings that conflict.
  remedy: >-
    Correct the arguments that the message names. Some are renamed between versions of transformers.
  sample: >-
    ValueError: Some specified arguments are not used by the HfArgumentParser: ['--lr', '3e-4']
  source: Transformers, hf_argparser.py

- id: transformers-no-checkpoint
  category: missing-file
  confidence: medium
  pattern: 'Can''t find a valid checkpoint at|No valid checkpoint found in output directory'
  meaning: The Trainer was told to resume, and found no checkpoint.
  remedy: >-
    Pass resume_from_checkpoint only when one exists, and keep output_dir on a persistent volume.
  sample: 'ValueError: No valid checkpoint found in output directory (/out/run7)'
  source: Transformers, trainer.py

- id: transformers-checkpoint-mismatch
  category: bad-checkpoint
  pattern: 'You set `ignore_mismatched_sizes` to `False`|Unable to load weights from (?:pytorch
    )?checkpoint file'
  meaning: The saved weights cannot be loaded into this model.
  remedy: >-
    Use the configuration that saved them, and check that the files are complete. For a new head,
    pass ignore_mismatched_sizes=True.
  sample: 'RuntimeError: You set `ignore_mismatched_sizes` to `False`, thus raising an error.'
  source: Transformers, utils/loading_report.py

- id: transformers-padding
  category: program-error
  pattern: 'tokenizer does not have a padding token|activate truncation and/or padding with'
  meaning: The tokenizer could not make the batch's sequences equally long.
  remedy: >-
    Set tokenizer.pad_token, and pass padding=True and truncation=True or use a padding collator.
  sample: 'ValueError: Asking to pad but the tokenizer does not have a padding token.'
  source: Transformers, tokenization_utils_base.py

- id: transformers-no-loss
  category: program-error
  pattern: 'The model did not return a loss from the inputs'
  meaning: The model returned no loss, because the batch has no labels.
  remedy: Give the dataset a `labels` column, or set label_names.
  sample: >-
    ValueError: The model did not return a loss from the inputs, only the following keys: logits.
  source: Transformers, trainer.py

- id: transformers-model-does-not-fit
  category: gpu-out-of-memory
  pattern: 'Some modules are dispatched on the CPU or the disk'
  meaning: The quantized model does not fit in the GPUs' memory.
  remedy: >-
    Request more or larger GPUs, or allow offloading with llm_int8_enable_fp32_cpu_offload=True.
  sample: 'ValueError: Some modules are dispatched on the CPU or the disk.'
  source: Transformers, quantizers/quantizer_bnb_4bit.py

- id: transformers-warnings
  role: harmless
  pattern: 'The current process just got forked|Token indices sequence length is longer than|were
    not initialized from the model checkpoint|of the model checkpoint at \S+ were not used'
  sample: >-
    Token indices sequence length is longer than the specified maximum sequence length for this
    model (900 > 512).
  source: Transformers, tokenization_utils_base.py

- id: safetensors-corrupt
  category: bad-checkpoint
  pattern: 'Error while deserializing header|MetadataIncompleteBuffer|incomplete metadata, file not
    fully covered'
  meaning: A safetensors file is truncated, damaged or only a Git LFS pointer.
  remedy: >-
    Compare its size with the original's, then download it again or resume from an earlier
    checkpoint.
  sample: 'safetensors_rust.SafetensorError: Error while deserializing header: header too large'
  source: Safetensors, _safetensors_rust.abi3.so

- id: datasets-bad-files
  category: bad-data
  pattern: 'DatasetGenerationCastError|because column names don''t
    match|NonMatching(?:SplitsSizes|Checksum)Error'
  meaning: The dataset's files differ from each other, or from what was expected of them.
  remedy: Give all files the same columns or pass `features`, and clear a stale copy from the cache.
  sample: >-
    datasets.exceptions.DatasetGenerationCastError: An error occurred while generating the dataset
  source: Datasets, table.py and exceptions.py

- id: datasets-generation-failed
  category: bad-data
  confidence: low
  pattern: 'An error occurred while generating the dataset'
  meaning: The dataset could not be built from its files.
  remedy: Read the exception above this one, and repair or leave out the file that it names.
  sample: >-
    datasets.exceptions.DatasetGenerationError: An error occurred while generating the dataset
  source: Datasets, builder.py

- id: datasets-no-files
  category: missing-file
  pattern: 'doesn''t contain any data files|Couldn''t find any data file
    at|DataFilesNotFoundError|FileNotFoundError: Unable to find '''
  meaning: No data files were found at the path given.
  remedy: Check data_files or data_dir, and that the volume is mounted there.
  sample: "EmptyDatasetError: The directory at /data/train doesn't contain any data files"
  source: Datasets, data_files.py

- id: datasets-unknown-part
  category: bad-arguments
  pattern: 'Unknown split "|Config name is missing|BuilderConfig ''.*'' not found'
  meaning: The dataset has no split or configuration of that name.
  remedy: Pass load_dataset one of the names that the message lists.
  sample: 'ValueError: Unknown split "valid". Should be one of [''train'', ''test''].'
  source: Datasets, arrow_reader.py and builder.py

- id: datasets-worker-died
  category: out-of-memory
  confidence: low
  pattern: 'One of the subprocesses has abruptly died during map'
  meaning: A worker of Dataset.map died, most often for using too much memory.
  remedy: >-
    Lower num_proc and writer_batch_size, or raise the memory limit. Run without num_proc to see the
    real error.
  sample: 'RuntimeError: One of the subprocesses has abruptly died during map operation.'
  source: Datasets, utils/py_utils.py

- id: peft-target-modules
  category: bad-arguments
  pattern: 'Target modules? .* not found in the base model'
  meaning: The adapter names modules that the model does not have.
  remedy: Set target_modules to names from model.named_modules(), or to "all-linear".
  sample: "ValueError: Target modules {'q_proj'} not found in the base model."
  source: PEFT, tuners/tuners_utils.py

- id: accelerate-tensor-shape
  category: bad-checkpoint
  pattern: 'Trying to set a tensor of shape .* in "(?P<name>[^"]*)" \(which has shape'
  meaning: The saved {name} has another shape than the model's.
  remedy: >-
    Load the weights with the config that they were saved with. After adding tokens, save the
    config again with the new vocabulary size.
  sample: >-
    ValueError: Trying to set a tensor of shape torch.Size([9, 4]) in "weight" (which has shape
    torch.Size([8, 4])), this looks incorrect.
  source: Accelerate, src/accelerate/utils/modeling.py

- id: transformers-output-not-empty
  category: bad-arguments
  pattern: 'already exists and is not empty\. Use --overwrite_output_dir'
  meaning: The output folder holds files of an earlier run, and no checkpoint to resume from.
  remedy: Give another --output_dir, or pass --overwrite_output_dir.
  sample: >-
    ValueError: Output directory (out) already exists and is not empty. Use --overwrite_output_dir
    to overcome.
  source: Transformers 4, examples/pytorch
