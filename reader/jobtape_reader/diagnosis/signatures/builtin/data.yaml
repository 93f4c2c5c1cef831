# Libraries that read and process data.

- id: data-array-too-large
  category: out-of-memory
  pattern: 'Unable to allocate [\d.]+ \w+ for an array|_ArrayMemoryError|ArrowMemoryError|(malloc|realloc) of size \d+ failed'
  meaning: An array did not fit in memory.
  remedy: >-
    Check that the size is the one intended. Work in chunks or with a smaller type, or raise the
    memory limit.
  sample: >-
    numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array with shape
    (100000, 100000)
  source: NumPy, numpy/_core/_exceptions.py

- id: data-numpy-mismatch
  category: missing-dependency
  pattern: 'compiled using NumPy 1\.x cannot be run|numpy\.\w+ size changed, may indicate binary|multiarray failed to import|_ARRAY_API not found|Importing the numpy C-extensions failed|compiled against (API|ABI) version|was removed in the NumPy 2'
  meaning: A package was made for another version of NumPy than the one installed.
  remedy: Upgrade that package, or pin NumPy to the version it was made for (often numpy<2).
  sample: A module that was compiled using NumPy 1.x cannot be run in
  source: NumPy, numpy/core/_multiarray_umath.py

- id: data-linear-algebra
  category: numerics
  confidence: medium
  pattern: 'Singular matrix|(SVD|Eigenvalues) did not converge|not positive[- ]definite|must not contain infs or NaNs'
  meaning: A matrix was singular, badly conditioned or not finite.
  remedy: Check the inputs for NaN, and for constant or repeated columns, or add regularisation.
  sample: 'numpy.linalg.LinAlgError: Singular matrix'
  source: NumPy, numpy/linalg/_linalg.py

- id: data-not-finite
  category: numerics
  confidence: medium
  pattern: 'Input (\w+ )?contains (NaN|infinity)'
  meaning: An estimator or a metric was given NaN or infinity.
  remedy: >-
    Find the step that produces these values. If they are gaps in the data, drop or impute them
    first.
  sample: 'ValueError: Input X contains NaN.'
  source: scikit-learn, sklearn/utils/validation.py

- id: data-unfit-samples
  category: bad-data
  confidence: medium
  pattern: 'Found array with 0 (sample|feature)|inconsistent numbers of samples|Found unknown categories|feature names should match|The least populated class|previously unseen labels|has \d+ features, but \w+ is expecting|needs samples of at least 2 classes|With n_samples=0'
  meaning: The data does not have the rows, columns or classes that the estimator needs.
  remedy: >-
    Check what the earlier steps produced, and that it has the same columns as the data used for
    fitting.
  sample: >-
    ValueError: Found array with 0 sample(s) (shape=(0, 12)) while a minimum of 1 is required.
  source: scikit-learn, sklearn/utils/validation.py

- id: data-estimator-parameter
  category: bad-arguments
  confidence: medium
  pattern: 'The ''\w+'' parameter of \w+ must be|Invalid parameter ''?\w+''? for estimator'
  meaning: An estimator was given a parameter that it does not accept.
  remedy: Set the parameter to one of the values that the message lists.
  sample: >-
    InvalidParameterError: The 'max_depth' parameter of DecisionTreeClassifier must be an int
  source: scikit-learn, sklearn/utils/_param_validation.py

- id: data-joblib-worker-lost
  role: echo
  category: peer-lost
  confidence: medium
  pattern: 'managed by the executor was unexpectedly terminated'
  meaning: A joblib worker died without raising an exception.
  remedy: >-
    Lower n_jobs or raise the memory limit. The exit codes in the log show a kill (-9) or a crash (-11).
  sample: >-
    TerminatedWorkerError: A worker process managed by the executor was unexpectedly terminated.
  source: joblib, joblib/externals/loky/process_executor.py

- id: data-joblib-worker-killed
  category: out-of-memory
  confidence: medium
  pattern: 'exit codes of the workers are \{.*SIGKILL'
  meaning: A joblib worker was killed with SIGKILL, most likely for lack of memory.
  remedy: Lower n_jobs, or raise the container's memory limit.
  sample: The exit codes of the workers are {SIGKILL(-9)}
  source: joblib, joblib/externals/loky/process_executor.py

- id: data-engine-missing
  category: missing-dependency
  pattern: 'Missing optional dependency|Unable to find a usable engine|Install (s3fs|gcsfs|adlfs) to access'
  meaning: A package that is needed for this format or storage is not installed.
  remedy: Install the package that the message names in the image.
  sample: 'ImportError: Unable to find a usable engine; tried using: ''pyarrow'', ''fastparquet''.'
  source: pandas, pandas/io/parquet.py

- id: data-csv
  category: bad-data
  pattern: 'Error tokenizing data|No columns to parse from file|pandas\.errors\.(ParserError|EmptyDataError)|CSV parse error|CSV conversion error|Empty CSV file|found more fields than defined|could not parse `.*` as dtype|\b_?csv\.Error: |the number of columns changed from'
  meaning: A CSV file is empty, or has a row that does not fit the others.
  remedy: >-
    Look at the row that the message names, and check the delimiter, the quoting and the column
    types.
  sample: 'pyarrow.lib.ArrowInvalid: CSV parse error: Expected 4 columns, got 6'
  source: Apache Arrow, the messages of libarrow; pandas, pandas/errors/__init__.py

- id: data-column-missing
  category: bad-data
  confidence: medium
  pattern: 'Usecols do not match columns|are in the \[columns\]|\] not in index|\] not found in axis|unable to find column|ColumnNotFoundError|No match for FieldRef'
  meaning: The data lacks a column that the program uses.
  remedy: Compare the input's columns with those that the code expects.
  sample: 'KeyError: "None of [Index([''price''], dtype=''object'')] are in the [columns]"'
  source: pandas, pandas/core/indexes/base.py

- id: data-label-missing
  category: bad-data
  confidence: low
  pattern: 'KeyError: '''
  near: 'pandas/core/frame\.py", line \d+, in __getitem__'
  meaning: A DataFrame lacks a column that the program uses.
  remedy: Compare the input's columns with those that the code expects.
  sample: |
    File "/opt/lib/pandas/core/frame.py", line 4102, in __getitem__
    KeyError: 'price'
  source: pandas, pandas/core/indexes/base.py

- id: data-not-a-number
  category: bad-data
  pattern: '(could not convert string to float|invalid literal for int\(\) with base \d+): (?P<value>b?[''"].*[''"])'
  near: 'csv|json|pandas|sklearn|\b(row|record|field|cell|column|sample)'
  meaning: The input has {value} where the program expects a number.
  remedy: Find the records that hold {value}, and correct them, or treat that value as missing.
  sample: |
    return float(row["price"])
    ValueError: could not convert string to float: 'n/a'
  source: CPython, the interpreter's messages

- id: data-value-unparsable
  category: bad-data
  confidence: medium
  pattern: '[Cc]ould not convert string (to float|''.*'' to)|invalid literal for int\(\) with base|Unable to parse string "|time data .* (does not|doesn''t) match format|Unknown datetime string format|Invalid isoformat string|Out of bounds nanosecond timestamp|Cannot convert non-finite values|conversion from `\w+` to `\w+` failed|Failed to parse string: |Conversion failed for column'
  meaning: A value in the input is not of the type that the program expects.
  remedy: Find the value that the message quotes, and clean it or handle it when reading.
  sample: 'ValueError: could not convert string to float: ''1,5'''
  source: CPython, Lib/_strptime.py and the interpreter's messages

- id: data-parquet
  category: bad-data
  pattern: 'Parquet magic bytes not found|Parquet file size is \d+ bytes|deserialize thrift|Not an Arrow file|Corrupt snappy compressed data|must end with PAR1|File out of specification|is not a Parquet file'
  meaning: A Parquet or Arrow file is truncated, damaged or of another format.
  remedy: Write or copy the file again, and keep unfinished files out of the folder that is read.
  sample: 'pyarrow.lib.ArrowInvalid: Parquet magic bytes not found in footer.'
  source: Apache Arrow, the messages of libparquet

- id: data-arrow-schema
  category: bad-data
  confidence: medium
  pattern: 'Unable to merge: Field|Schema at index \d+ was different|JSON parse error|polars\.exceptions\.SchemaError'
  meaning: Parts of the data do not agree on their columns or types.
  remedy: Give the reader an explicit schema, or rewrite the files that differ.
  sample: >-
    pyarrow.lib.ArrowTypeError: Unable to merge: Field id has incompatible types: int64 vs string
  source: Apache Arrow, the messages of libarrow

- id: data-image
  category: bad-data
  pattern: 'cannot identify image file|image file is truncated|broken data stream when|broken PNG file|DecompressionBombError|Truncated File Read'
  meaning: An image is damaged, too large or not an image at all.
  remedy: Find the file and replace it, or skip unreadable images in the loader.
  sample: 'PIL.UnidentifiedImageError: cannot identify image file ''/data/img/0412.jpg'''
  source: Pillow, PIL/Image.py and PIL/ImageFile.py

- id: data-hdf5-locked
  category: access-denied
  confidence: medium
  pattern: 'unable to lock file, errno'
  meaning: An HDF5 file is locked by another process, or its file system has no locks.
  remedy: Let only one process write the file, or set HDF5_USE_FILE_LOCKING=FALSE for readers.
  retry: true
  sample: >-
    OSError: Unable to open file (unable to lock file, errno = 11, error message = 'Resource
    temporarily unavailable')
  source: HDF5, the messages of libhdf5

- id: data-file-damaged
  category: bad-data
  confidence: medium
  pattern: 'file signature not found|truncated file: eof|bad object header version|UnpicklingError|pickle data was truncated|Ran out of input|No data left in file|Failed to interpret file .* as a pickle|Failed to read all data for array|magic string is not correct|Excel file format cannot be determined|DecodeError: Error parsing message'
  meaning: A file is empty, truncated or not of the format that its reader expects.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'EOFError: No data left in file'
  source: NumPy, numpy/lib/_npyio_impl.py; HDF5, the messages of libhdf5; CPython, Lib/pickle.py

- id: data-archive-damaged
  category: bad-data
  confidence: medium
  pattern: 'Not a gzipped file|BadGzipFile|BadZipFile|File is not a zip file|Bad CRC-32|CRC check failed|before the end-of-stream marker|tarfile\.ReadError|Error -\d while decompressing|LZMAError|ZstdError|not in gzip format|(?i:gzip): .*(unexpected end of file|invalid (header|compressed data|checksum))|Unexpected EOF in archive|does not look like a tar archive|End-of-central-directory signature not found|incorrect header check|zip\.ZipException|Unexpected end of ZLIB|not a valid zip file'
  meaning: A compressed file or archive is truncated, damaged or of another format.
  remedy: Download or write it again, and compare its size and checksum with the original's.
  sample: 'EOFError: Compressed file ended before the end-of-stream marker was reached'
  source: CPython, Lib/gzip.py, Lib/zipfile.py and Lib/tarfile.py; the output of gzip, tar and unzip

- id: data-json
  category: bad-data
  confidence: medium
  pattern: 'JSONDecodeError\b|Expecting value: line \d+ column|Unterminated string starting at'
  meaning: Text that should be JSON is empty, truncated or not JSON at all.
  remedy: Find the file or record that was being read, and repair, replace or skip it.
  sample: 'json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)'
  source: CPython, Lib/json/decoder.py

- id: data-encoding
  category: bad-data
  confidence: medium
  pattern: 'codec can''t decode byte|UnicodeDecodeError|(?i:invalid utf-?8)|MalformedInputException|invalid multibyte string'
  meaning: The input is not text in the encoding that it is read with.
  remedy: >-
    Name the right encoding when opening the file, and check that it is not compressed or binary.
  sample: >-
    UnicodeDecodeError: 'utf-8' codec can't decode byte 0xff in position 0: invalid start byte
  source: CPython 3.11, the interpreter's messages

- id: data-checkpoint-damaged
  category: bad-checkpoint
  confidence: medium
  pattern: 'UnpicklingError|pickle data was truncated|Ran out of input|\bEOF(Error|Exception)\b|[Uu]nexpected EOF|JSONDecodeError|BadZipFile|File is not a zip file|No data left in file|file signature not found|truncated file: eof|StreamCorruptedException|InvalidClassException'
  near: '(?i)(load|restor|resum|read)\w*[ (.]*(from |the )?\S*(checkpoint|ckpt|snapshot)|(checkpoint|ckpt)\w*(\.(load|restore|read|py)|_?(path|file|dir))|torch\.load|load_(state|model|weights)|in (resume|restore)'
  meaning: A checkpoint is empty, truncated or damaged.
  remedy: >-
    Resume from an earlier checkpoint. Write checkpoints under a temporary name and rename them when
    they are complete.
  sample: |
    File "/app/state.py", line 40, in load_checkpoint
    _pickle.UnpicklingError: pickle data was truncated
  source: CPython, Lib/pickle.py and the interpreter's messages

- id: data-validation
  category: bad-data
  confidence: low
  pattern: '\d+ validation errors? for \w+'
  meaning: A record did not pass validation.
  remedy: Look at the fields that are listed in the log, and correct the record or its model.
  sample: 'pydantic_core._pydantic_core.ValidationError: 2 validation errors for Order'
  source: pydantic, the messages of pydantic_core

- id: data-matplotlib-cache
  role: harmless
  pattern: 'Matplotlib created a temporary (config/)?cache|mkdir -p failed for path .*matplotlib.*|Fontconfig error: '
  sample: Matplotlib created a temporary cache directory at /tmp/matplotlib-x1
  source: Matplotlib, matplotlib/__init__.py

- id: data-protobuf-too-new
  category: missing-dependency
  pattern: 'Descriptors cannot (not )?be created directly|Protobuf Gencode/Runtime (major )?versions'
  meaning: A package's generated code does not fit the installed protobuf.
  remedy: Upgrade the package that was being imported, or pin protobuf to the version that it needs.
  sample: 'TypeError: Descriptors cannot be created directly.'
  source: Protocol Buffers, python/descriptor.c and runtime_version.py

- id: data-nltk-resource
  category: missing-dependency
  pattern: 'Resource (?P<name>\S+) not found\.'
  near: 'NLTK|nltk'
  meaning: The image lacks NLTK's {name}.
  remedy: Run python -m nltk.downloader {name} when the image is built.
  sample: |
    Resource punkt not found.
    Please use the NLTK Downloader to obtain the resource:
  source: NLTK, nltk/data.py
