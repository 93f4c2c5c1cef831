# Ray.

- id: ray-memory-monitor
  category: out-of-memory
  pattern: 'killed due to the node running low on memory|killed due to memory
    pressure|ray\.exceptions\.OutOfMemoryError|RayOutOfMemoryError'
  near: '(?i)ray|low on memory|memory pressure'
  meaning: Ray's memory monitor killed a worker, because the pod was nearly out of memory.
  remedy: Raise the pod's memory limit, or run fewer tasks at once by giving each a larger num_cpus.
  sample: 'ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.'
  source: Ray, the raylet

- id: ray-object-store-full
  category: out-of-memory
  confidence: medium
  pattern: 'ObjectStoreFullError|local object store is full of objects that are still in scope'
  meaning: Ray's object store is full.
  remedy: >-
    Drop references to objects that are no longer needed, or raise object-store-memory together with
    the pod's memory limit.
  sample: >-
    ray.exceptions.ObjectStoreFullError: Failed to put object in object store because it is full.
  source: Ray, exceptions.py

- id: ray-disk-full
  category: disk-full
  pattern: 'OutOfDiskError|local disk''s utilization is over capacity'
  meaning: The disk to which Ray spills objects is full.
  remedy: Mount a larger volume at /tmp/ray, or keep fewer objects alive.
  sample: 'ray.exceptions.OutOfDiskError: Local disk is full'
  source: Ray, exceptions.py

- id: ray-shared-memory
  category: shared-memory
  pattern: 'object store size \(.*\) exceeds /dev/shm size'
  meaning: /dev/shm is smaller than Ray's object store.
  remedy: 'Mount an emptyDir with `medium: Memory` at /dev/shm, or lower object-store-memory.'
  sample: 'ValueError: The configured object store size (20.0 GB) exceeds /dev/shm size (0.06 GB).'
  source: Ray, _private/services.py

- id: ray-worker-died
  role: echo
  category: peer-lost
  pattern: 'The actor died unexpectedly|worker died unexpectedly while executing|A worker died or
    was killed while executing|The actor is dead because|Worker unexpectedly exits with a connection
    error|Worker exit type: SYSTEM_ERROR|ActorUnavailableError'
  near: '(?i)actor|worker'
  unless: 'memory pressure|low on memory'
  meaning: A Ray worker or actor died.
  remedy: >-
    Read that worker's log under /tmp/ray, and see whether its pod was killed for lack of memory.
    max_restarts and max_retries let Ray recover from this.
  sample: 'ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.'
  source: Ray, exceptions.py

- id: ray-node-died
  role: echo
  category: peer-lost
  pattern: 'has been marked dead
    because|NodeDiedError|OwnerDiedError|ObjectLostError|LocalRayletDiedError|ObjectReconstructionFailed\w*Error|have
    been lost due to node failure'
  meaning: A Ray node or process went away, with the work or objects that it held.
  remedy: See whether its pod was evicted, preempted or killed for lack of memory.
  sample: 'ray.exceptions.OwnerDiedError: Failed to retrieve object 00ff.'
  source: Ray, exceptions.py

- id: ray-head-unreachable
  category: rendezvous
  confidence: medium
  pattern: 'Failed to connect to GCS|Could not find any running Ray instance|Timed out while waiting
    for GCS|ray client connection timeout'
  unless: 'TaskEventBuffer'
  meaning: Ray could not reach the cluster's head.
  remedy: Check that the head pod is running, and that RAY_ADDRESS names its Service and port.
  sample: 'ConnectionError: Could not find any running Ray instance.'
  source: Ray, _private/services.py

- id: ray-resources-unavailable
  role: echo
  category: rendezvous
  confidence: medium
  pattern: 'Placement group creation timed out|worker group startup timed out after'
  meaning: Ray could not start all the workers, for lack of resources.
  remedy: >-
    Ask for no more workers, CPUs and GPUs than the worker groups can give, and look for pending
    pods.
  sample: >-
    WorkerGroupStartupTimeoutError: The worker group startup timed out after 60 seconds waiting for
    8 workers.
  source: Ray, train/v2/_internal/exceptions.py

- id: ray-unschedulable
  category: bad-arguments
  confidence: low
  pattern: 'No available node types can fulfill resource request|(?:Task|Actor)UnschedulableError'
  meaning: No Ray node has the resources that a task or actor asks for.
  remedy: Lower its num_cpus or num_gpus, or add a worker group that has them.
  sample: "Error: No available node types can fulfill resource request {'GPU': 2.0}."
  source: Ray, autoscaler/_private/autoscaler.py

- id: ray-runtime-env
  category: missing-dependency
  confidence: medium
  pattern: 'RuntimeEnvSetupError|Failed to set up runtime environment|runtime_env setup failed'
  meaning: Ray could not build the job's runtime environment.
  remedy: >-
    Read the installer's error in the log, and correct runtime_env, or put the packages in the image.
  sample: 'ray.exceptions.RuntimeEnvSetupError: Failed to set up runtime environment.'
  source: Ray, exceptions.py

- id: ray-version-mismatch
  category: missing-dependency
  pattern: '[Vv]ersion mismatch: The cluster was started with'
  meaning: This process has another version of Ray or Python than the cluster.
  remedy: Use one image for the head, the workers and the submitter.
  sample: 'RuntimeError: Version mismatch: The cluster was started with:'
  source: Ray, _private/utils.py

- id: ray-get-timeout
  role: echo
  category: hang
  confidence: medium
  pattern: 'Get timed out: some object\(s\) not ready'
  meaning: A task did not finish within the timeout of ray.get.
  remedy: >-
    See with `ray list tasks` whether it is waiting for resources or stuck, or raise the timeout.
  sample: 'ray.exceptions.GetTimeoutError: Get timed out: some object(s) not ready.'
  source: Ray, _raylet.so

- id: ray-trials-failed
  role: echo
  category: program-error
  confidence: medium
  pattern: 'Trials did not complete|The Ray Train run failed'
  meaning: A trial or a training worker failed.
  remedy: Read the worker's own error, above or in the trial's error.txt.
  sample: "ray.tune.error.TuneError: ('Trials did not complete', [train_00003])"
  source: Ray, tune/tune.py

- id: ray-notes
  role: harmless
  pattern: 'Failed to establish connection to the (?:event\+)?metrics exporter agent|object store is
    using \S+ instead of /dev/shm|is over \d+% full, available space'
  near: 'metrics exporter|object store|available space'
  sample: >-
    Failed to establish connection to the metrics exporter agent. Metrics will not be exported.
  source: Ray, the raylet
