# The SDKs of clouds and of hosted services.

- id: clouds-aws-no-credentials
  category: access-denied
  pattern: 'Unable to locate credentials|Partial credentials found|NoCredentialsError|Unable to load (AWS )?credentials|NoCredentialProviders|Could not load credentials from any providers|NoAuthWithAWSException|no EC2 IMDS role found'
  meaning: The AWS SDK found no credentials.
  remedy: >-
    Bind the pod's service account to an IAM role, or set AWS_ACCESS_KEY_ID and
    AWS_SECRET_ACCESS_KEY from a Secret.
  sample: 'botocore.exceptions.NoCredentialsError: Unable to locate credentials'
  source: botocore, botocore/exceptions.py

- id: clouds-aws-denied
  category: access-denied
  pattern: '(\(|api error |Error Code: |<Code>)(AccessDenied\w*|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken\w*|InvalidClientTokenId|InvalidToken|InvalidIdentityToken|UnrecognizedClientException|UnauthorizedOperation)\b|An error occurred \(40[13]\)|is not authorized to perform|AWS Error ACCESS_DENIED|Access Key Id you provided does not exist|security token included in the request is'
  meaning: The service refused the credentials, or they do not allow this action.
  remedy: >-
    Check that the credentials are current, and that the role's and the bucket's policies allow the
    action.
  sample: 'An error occurred (AccessDenied) when calling the GetObject operation: Access Denied'
  source: botocore, botocore/exceptions.py; s3fs, s3fs/errors.py

- id: clouds-aws-throttled
  category: rate-limit
  pattern: '\bSlowDown\b|reduce your request rate|ThrottlingException|\(Throttling\)|RequestLimitExceeded|ProvisionedThroughputExceeded|AWS Error SLOW_DOWN'
  meaning: The service slowed the job down because it sent too many requests.
  remedy: Set AWS_RETRY_MODE=adaptive and a higher AWS_MAX_ATTEMPTS, or send fewer requests at once.
  sample: >-
    An error occurred (SlowDown) when calling the PutObject operation: Please reduce your request
    rate.
  source: botocore, botocore/retries/standard.py

- id: clouds-object-missing
  category: missing-file
  pattern: '\bNoSuch(Key|Bucket)(Exception)?\b|An error occurred \(404\)|The specified (key|bucket|blob|container) does not exist|\b(Blob|Container)NotFound\b|No such object: |storage: (object|bucket) doesn''t exist|exceptions\.NotFound: 404|No URLs matched|matched no objects|user-provided path .* does not exist'
  meaning: An object or bucket that the job needs does not exist.
  remedy: >-
    Check the bucket, the key and the endpoint, and that the step which writes the object has
    finished.
  sample: >-
    An error occurred (NoSuchKey) when calling the GetObject operation: The specified key does not
    exist.
  source: botocore, botocore/exceptions.py; Azure SDK, azure/storage/blob/_shared/models.py

- id: clouds-settings-missing
  category: bad-arguments
  pattern: 'You must specify a region|The config profile \(.*\) could not be found|Invalid bucket name|Invalid endpoint: |Unable to load region|Project was not passed and could not be determined|Service host/port is not set|Invalid kube-config file'
  meaning: A cloud client lacks a setting, or was given a wrong one.
  remedy: >-
    Set the region, project, profile or endpoint that the message names in the container's `env`.
  sample: 'botocore.exceptions.NoRegionError: You must specify a region.'
  source: botocore, botocore/exceptions.py; google-cloud-core, google/cloud/client/__init__.py

- id: clouds-unreachable
  category: network
  pattern: 'Could not connect to the endpoint URL|(Read|Connect) timeout on endpoint URL|Connection was closed before we received a valid response|AWS Error NETWORK_CONNECTION|azure\.core\.exceptions\.Service(Request|Response)Error|An error occurred \((50[0234]|InternalError|ServiceUnavailable|RequestTimeout)\)|api_core\.exceptions\.(ServiceUnavailable|DeadlineExceeded|InternalServerError)'
  meaning: A cloud service could not be reached, or failed to answer.
  remedy: >-
    Check the endpoint and the region, and that the pod's egress is allowed. Retry with backoff.
  sample: >-
    botocore.exceptions.EndpointConnectionError: Could not connect to the endpoint URL:
    "https://example.com/"
  source: botocore, botocore/exceptions.py

- id: clouds-google-no-credentials
  category: access-denied
  pattern: 'DefaultCredentialsError|default credentials were not found|[Cc]ould not (find|load the) default credentials|Application Default Credentials are not available|auth\.exceptions\.RefreshError|invalid_grant'
  meaning: The client found no credentials, or could not renew them.
  remedy: >-
    Set up Workload Identity for the pod's service account, or point GOOGLE_APPLICATION_CREDENTIALS
    at a mounted key.
  sample: 'google.auth.exceptions.DefaultCredentialsError: Your default credentials were not found.'
  source: google-auth, google/auth/_default.py

- id: clouds-google-rate-limit
  category: rate-limit
  pattern: 'api_core\.exceptions\.(ResourceExhausted|TooManyRequests)|[rR]ateLimitExceeded|Quota exceeded for quota metric|Exceeded rate limits|quotaExceeded'
  meaning: A Google Cloud quota or rate limit was reached.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: >-
    google.api_core.exceptions.ResourceExhausted: 429 Quota exceeded for quota metric 'Requests'
  source: google-api-core, google/api_core/exceptions.py

- id: clouds-google-denied
  category: access-denied
  pattern: 'api_core\.exceptions\.(Forbidden|PermissionDenied|Unauthenticated|Unauthorized)|does not have storage\.\w+\.\w+ access|googleapi: Error 40[13]'
  unless: '(?i)quota|rate ?limit'
  meaning: Google Cloud denied the job's identity permission for this action.
  remedy: Grant the service account a role with the permission that the message names.
  sample: 'google.api_core.exceptions.Forbidden: 403 GET https://example.com/b/o'
  source: google-api-core, google/api_core/exceptions.py

- id: clouds-azure-denied
  category: access-denied
  pattern: 'failed to retrieve a token|ClientAuthenticationError|CredentialUnavailable(Error|Exception)|Authorization(PermissionMismatch|Failure)|AADSTS\d+|Server failed to authenticate the request|not authorized to perform this operation'
  meaning: Azure found no credentials, or refused them.
  remedy: >-
    Set up workload identity for the pod, and give the identity a data role such as Storage Blob
    Data Contributor.
  sample: DefaultAzureCredential failed to retrieve a token from the included credentials.
  source: Azure SDK, azure/identity/_credentials/chained.py

- id: clouds-azure-busy
  category: rate-limit
  pattern: '\bServerBusy\b|(Ingress|Egress|Operations per second) is over the account limit'
  meaning: Azure Storage throttled the job.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: ErrorCode:ServerBusy
  source: Azure SDK, azure/storage/blob/_shared/models.py

- id: clouds-kubernetes-forbidden
  category: access-denied
  pattern: 'is forbidden: User \\?"|ApiException: \(40[13]\)|You must be logged in to the server'
  meaning: The Kubernetes API refused the pod's service account.
  remedy: Give the service account a Role and a RoleBinding for that verb and resource.
  sample: 'kubernetes.client.exceptions.ApiException: (403)'
  source: Kubernetes Python client, kubernetes/client/exceptions.py

- id: clouds-wandb-login
  category: access-denied
  pattern: 'api_key not configured|No API key configured|wandb\.errors\.(\w+\.)?AuthenticationError|API key must (be|have)'
  meaning: Weights & Biases has no valid API key.
  remedy: Set WANDB_API_KEY from a Secret, or set WANDB_MODE=offline.
  sample: 'wandb.errors.UsageError: No API key configured. Use `wandb login` to log in.'
  source: wandb, wandb/sdk/lib/wbauth/authenticate.py

- id: clouds-wandb-closing
  role: teardown
  pattern: 'wandb: .{0,6}(Find logs at|View run |View project |Synced \d+|Waiting for W&B process|Run (history|summary):|You can sync this run).*'
  sample: 'wandb: Find logs at: wandb/run-1/logs'
  source: wandb, wandb/sdk/wandb_run.py

- id: clouds-wandb-retrying
  role: harmless
  pattern: 'wandb: Network error .*(entering retry loop|resolved).*'
  sample: 'wandb: Network error (ConnectionError), entering retry loop.'
  source: wandb, wandb/sdk/lib/retry.py

- id: clouds-mlflow-missing
  category: missing-file
  confidence: medium
  pattern: '\bRESOURCE_DOES_NOT_EXIST\b'
  meaning: MLflow has no such run, experiment or model.
  remedy: Check the name or id, and that MLFLOW_TRACKING_URI names the right server.
  sample: >-
    mlflow.exceptions.RestException: RESOURCE_DOES_NOT_EXIST: Registered Model with name=ranker not
    found
  source: MLflow, mlflow/exceptions.py

- id: clouds-api-key
  category: access-denied
  pattern: '(openai|anthropic)\.(\w+\.)?(AuthenticationError|PermissionDeniedError)|api_key client option must be set|OpenAIError: Missing credentials|Incorrect API key provided'
  meaning: The job sent no API key to the model API, or the key was refused.
  remedy: Set a valid API key in the container's `env`, from a Secret.
  sample: 'openai.AuthenticationError: Error code: 401'
  source: OpenAI Python library, openai/_exceptions.py

- id: clouds-api-rate-limit
  category: rate-limit
  pattern: '\bRateLimitError: |insufficient_quota|rate_limit_exceeded'
  meaning: An API refused the request because a rate limit or quota was reached.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: 'openai.RateLimitError: Error code: 429'
  source: OpenAI Python library, openai/_exceptions.py
