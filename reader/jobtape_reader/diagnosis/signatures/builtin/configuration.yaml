# Command lines, configuration files and environment variables.

- id: configuration-variable-missing
  category: bad-arguments
  pattern: 'KeyError: ''(?P<name>[A-Za-z_]\w*)'''
  near: '(<frozen os>|/os\.py)", line \d+, in __getitem__|environ\[[''"]\w+[''"]\].*\n[\s~^]*KeyError'
  meaning: The environment variable {name} is not set.
  remedy: Set {name} in the container's `env`, or take it from a ConfigMap or Secret.
  sample: |
    File "<frozen os>", line 679, in __getitem__
    KeyError: 'DATA_ROOT'
  source: CPython, Lib/os.py

- id: configuration-variable-not-a-number
  category: bad-arguments
  confidence: medium
  pattern: 'ValueError: (invalid literal for int\(\)|could not convert string to float)|(int|float)\(\) argument must be a string.*NoneType'
  near: '(int|float)\((os\.)?(environ|getenv)|(int|float)\(sys\.argv'
  meaning: >-
    An environment variable or argument that must be a number is unset or holds something else.
  remedy: >-
    Correct its value in the pod's spec. Kubernetes sets NAME_PORT to tcp://... for each Service
    unless enableServiceLinks is false.
  sample: |
    port = int(os.environ["CACHE_PORT"])
    ValueError: invalid literal for int() with base 10: 'tcp://10.0.0.7:6379'
  source: CPython 3.11, the interpreter's messages

- id: configuration-key-missing
  category: bad-arguments
  confidence: low
  pattern: 'KeyError: '''
  near: '\b(config|cfg|conf|settings|hparams)(\[[^\]]+\])+.*\n[\s~^]*KeyError'
  meaning: The configuration lacks a key that the program reads.
  remedy: Add the key to the configuration, or correct its spelling.
  sample: |
    rate = config["optimizer"]["lr"]
    KeyError: 'lr'
  source: CPython 3.11, the interpreter's messages

- id: configuration-field-unknown
  category: bad-arguments
  confidence: low
  pattern: '(Config|Settings|Arguments|Args|Options)\.__init__\(\) (got an unexpected keyword argument|missing \d+ required)'
  meaning: The class that holds the configuration was given a key it does not know, or lacks one.
  remedy: >-
    Correct the key in the configuration file, or use the version of the code that it was written
    for.
  sample: 'TypeError: TrainConfig.__init__() got an unexpected keyword argument ''lrr'''
  source: CPython 3.11, the interpreter's messages

- id: configuration-click
  category: bad-arguments
  pattern: 'No such (option|command)[: ]+[''"-]|Missing (option|argument) [''"]|Invalid value for [''"](-|[A-Z_]+[''"])|Got unexpected extra argument|Option ''\S+'' requires an argument|click\.exceptions\.(UsageError|BadParameter)'
  meaning: The program rejected its command line.
  remedy: Compare the container's `command` and `args` with the program's --help.
  sample: 'Error: Missing option ''--input''.'
  source: Click, click/exceptions.py

- id: configuration-absl
  category: bad-arguments
  pattern: 'FATAL Flags parsing error|Unknown command line flag|\b(UnrecognizedFlagError|IllegalFlagValueError)\b'
  meaning: The program rejected one of its flags.
  remedy: Compare the container's `command` and `args` with the program's --help.
  sample: 'FATAL Flags parsing error: Unknown command line flag ''batchsize'''
  source: Abseil, absl/app.py and absl/flags/_exceptions.py

- id: configuration-hydra-override
  category: bad-arguments
  pattern: 'Could not (override ''|append to config|delete from config)|Error parsing override|(OverrideParse|ConfigComposition|LexerNoViableAlt)Exception|mismatched input ''.*'' expecting <EOF>|missing EQUAL at'
  meaning: Hydra could not apply an override from the command line.
  remedy: >-
    Correct the key's spelling, put + before a new key, and quote values that hold special
    characters.
  sample: Could not override 'trainer.max_epoch'.
  source: Hydra, hydra/_internal/config_loader_impl.py

- id: configuration-hydra-config-missing
  category: bad-arguments
  pattern: 'Cannot find primary config|Primary config (directory|module) .*not found|In ''[^'']+'': Could not (find|load) ''|MissingConfigException|You must specify ''[^'']+'', e\.g'
  meaning: Hydra did not find a configuration that was asked for.
  remedy: >-
    Check --config-name, --config-path and the names of the groups, and that the files are in the
    image.
  sample: Cannot find primary config 'train'. Check that it's in your config search path.
  source: Hydra, hydra/_internal/defaults_list.py

- id: configuration-hydra-target-missing
  category: bad-arguments
  confidence: medium
  pattern: 'Error locating target '''
  meaning: Hydra could not import the `_target_` that the configuration names.
  remedy: >-
    Correct `_target_`, or install its package. Set HYDRA_FULL_ERROR=1 to see the import's error.
  sample: >-
    Error locating target 'models.Resnet', set env var HYDRA_FULL_ERROR=1 to see chained exception.
  source: Hydra, hydra/_internal/instantiate/_instantiate2.py

- id: configuration-hydra-wrapper
  role: echo
  category: program-error
  confidence: low
  pattern: 'Error executing job with overrides|Error in call to target '''
  meaning: The program failed under Hydra.
  remedy: Set HYDRA_FULL_ERROR=1 to see the whole traceback.
  sample: 'Error executing job with overrides: [''seed=1'']'
  source: Hydra, hydra/core/utils.py

- id: configuration-hydra-hint
  role: teardown
  pattern: 'Set the environment variable HYDRA_FULL_ERROR=1'
  sample: Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.
  source: Hydra, hydra/_internal/utils.py

- id: configuration-omegaconf
  category: bad-arguments
  pattern: 'Missing mandatory value|Key ''[^'']+'' (is not in struct|not in '')|Interpolation key ''[^'']+'' not found|Unsupported interpolation type|omegaconf\.errors\.\w+: '
  meaning: A key of the configuration is missing, unknown or of the wrong type.
  remedy: Correct the key that the message names, in the configuration file or with an override.
  sample: 'omegaconf.errors.MissingMandatoryValue: Missing mandatory value: data.root'
  source: OmegaConf, omegaconf/dictconfig.py and omegaconf/base.py

- id: configuration-pydantic-settings
  category: bad-arguments
  confidence: medium
  pattern: 'validation errors? for \w*(Settings|Config|Configuration|Args|Arguments|Options|Params)\b|error parsing value for field "'
  meaning: The program's settings did not pass validation.
  remedy: >-
    Set or correct the fields that are listed in the log, in the container's `env` or the
    configuration file.
  sample: 'pydantic_core._pydantic_core.ValidationError: 1 validation error for JobSettings'
  source: pydantic-settings, pydantic_settings/sources/base.py

- id: configuration-yaml-syntax
  category: bad-arguments
  confidence: medium
  pattern: 'yaml\.(scanner|parser|constructor|composer|reader)\.\w+Error|mapping values are not allowed|yaml: (line \d+: |unmarshal errors)|YAMLException: '
  meaning: A YAML file could not be parsed.
  remedy: >-
    Correct the file or ConfigMap at the line shown. Look for tabs, wrong indentation and unquoted
    colons.
  sample: 'yaml.scanner.ScannerError: mapping values are not allowed here'
  source: PyYAML, yaml/scanner.py

- id: configuration-toml-or-ini
  category: bad-arguments
  confidence: medium
  pattern: '(?i)TOMLDecodeError|TOML parse error|configparser\.\w+Error: '
  meaning: A configuration file could not be parsed, or lacks a section or an option.
  remedy: Correct the file or ConfigMap, and check that it is mounted where the program looks.
  sample: 'configparser.NoSectionError: No section: ''database'''
  source: CPython, Lib/configparser.py and Lib/tomllib/_parser.py

- id: configuration-json-syntax
  category: bad-arguments
  confidence: medium
  pattern: 'JSONDecodeError: |in JSON at position|is not valid JSON|Unexpected end of JSON input'
  near: '(?i)(load|read|parse)_?(config|cfg|settings)|(config|settings)\w*\.json|(config|cfg)_?(path|file)|args\.config|loads\(os\.(environ|getenv)'
  meaning: The configuration is not valid JSON.
  remedy: Correct the file, ConfigMap or variable at the position shown.
  sample: |
    File "/app/main.py", line 9, in load_config
    json.decoder.JSONDecodeError: Expecting ',' delimiter: line 4 column 3 (char 41)
  source: CPython, Lib/json/decoder.py
