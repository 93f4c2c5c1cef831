# Dask and its distributed scheduler.

- id: dask-worker-memory
  category: out-of-memory
  pattern: 'exceeded \d+% memory budget'
  meaning: A Dask worker passed its memory limit and was restarted.
  remedy: >-
    Use smaller partitions or fewer threads for each worker, or raise --memory-limit and the pod's
    limit.
  sample: Worker tcp://10.0.0.5:4011 (pid=52) exceeded 95% memory budget. Restarting...
  source: Dask distributed, distributed/worker_memory.py

- id: dask-worker-lost
  role: echo
  category: peer-lost
  confidence: medium
  pattern: '\bKilledWorker\b|but all those workers died|\bCommClosedError\b|StreamClosedError|scheduler-connection-lost|Failed to communicate with scheduler'
  meaning: A Dask worker or the scheduler went away.
  remedy: Read that pod's log and see how it ended. The usual reason is a lack of memory.
  sample: >-
    distributed.scheduler.KilledWorker: Attempted to run task 'sum-1' on 4 different workers
  source: Dask distributed, distributed/scheduler.py

- id: dask-scheduler-unreachable
  category: rendezvous
  confidence: medium
  pattern: 'Timed out trying to connect to (tcp|tls)://|Only \d+/\d+ workers arrived'
  meaning: The Dask scheduler and its workers or client did not find each other in time.
  remedy: Check the scheduler's address, and that the scheduler's and the workers' pods are running.
  sample: 'OSError: Timed out trying to connect to tcp://scheduler:8786 after 30 s'
  source: Dask distributed, distributed/comm/core.py and distributed/exceptions.py

- id: dask-environments-differ
  category: missing-dependency
  confidence: medium
  pattern: 'Error during deserialization of the task graph'
  meaning: The scheduler could not load the client's tasks, probably because their packages differ.
  remedy: Use the same image for the client, the scheduler and the workers.
  sample: 'RuntimeError: Error during deserialization of the task graph.'
  source: Dask distributed, distributed/scheduler.py

- id: dask-types-differ
  category: bad-data
  pattern: 'Mismatched dtypes found in|Metadata mismatch found'
  meaning: A partition has other columns or types than Dask expected.
  remedy: Give the types with `dtype` or `meta`, or repair the files that differ.
  sample: 'ValueError: Mismatched dtypes found in `pd.read_csv`/`pd.read_table`.'
  source: Dask, dask/dataframe/io/csv.py

- id: dask-advice
  role: harmless
  pattern: 'Event loop was unresponsive in|full garbage collections took'
  sample: distributed.core - INFO - Event loop was unresponsive in Worker for 4.10s.
  source: Dask distributed, distributed/core.py
