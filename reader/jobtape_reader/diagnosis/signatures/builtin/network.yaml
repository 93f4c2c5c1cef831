# Names, connections, TLS, HTTP and gRPC.

- id: network-dns
  category: network
  confidence: medium
  pattern: '(?i)name or service not known|temporary failure in name resolution|no address associated with hostname|nodename nor servname|could(n''t| not) resolve (host|proxy)|unable to resolve host|NameResolutionError|socket\.gaierror|UnknownHostException|UnresolvedAddressException|\bENOTFOUND\b|\bEAI_AGAIN\b|no such host|server misbehaving|failed to lookup address|DNS resolution failed|could not translate host name|wget: bad address'
  meaning: A host name could not be resolved.
  remedy: >-
    Check its spelling and namespace, that the Service exists, and that the pod may reach the
    cluster's DNS.
  sample: 'socket.gaierror: [Errno -2] Name or service not known'
  source: glibc, the texts of gai_strerror; the messages of curl, wget and libpq; Go, src/net

- id: network-refused
  category: network
  confidence: medium
  pattern: '(?i)connection ?refused|\bECONNREFUSED\b|could(n''t| not) connect to server'
  meaning: Nothing was listening at the address that the program called.
  remedy: >-
    Check the host and port, and that the service is ready before the job starts. Retry with
    backoff.
  sample: 'ConnectionRefusedError: [Errno 111] Connection refused'
  source: glibc, the texts of strerror

- id: network-unreachable
  category: network
  confidence: medium
  pattern: '(?i)no route to host|network is unreachable|\bE(HOST|NET)UNREACH\b|cannot assign requested address'
  meaning: The pod has no network route to an address.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: 'OSError: [Errno 113] No route to host'
  source: glibc, the texts of strerror

- id: network-reset
  category: network
  confidence: medium
  pattern: '(?i)connection reset|\bECONNRESET\b|connection aborted|remote end closed connection|server disconnected|IncompleteRead|retrieval incomplete: got only|ChunkedEncodingError|Response payload is not completed|socket hang up|empty reply from server|peer closed connection without|EOF occurred in violation of protocol|UNEXPECTED_EOF_WHILE_READING'
  meaning: The other side closed a connection before the exchange was over.
  remedy: Retry with backoff, and check whether the service or a proxy restarted at that time.
  sample: 'http.client.RemoteDisconnected: Remote end closed connection without response'
  source: CPython, Lib/http/client.py

- id: network-timeout
  category: network
  confidence: medium
  pattern: '(?i)\b(connection|connect|(read|write|handshake)( operation)?|request) timed out|urlopen error timed out|port \d+ failed: timeout expired|\bETIMEDOUT\b|i/o timeout|TLS handshake timeout|(Connect|Read|Socket|Server|Pool)Timeout(Error|Exception)?(:|\(|$)|socket\.timeout: |Client\.Timeout exceeded'
  meaning: A service did not answer in time.
  remedy: >-
    Check that the service is up and that no NetworkPolicy drops the traffic. Raise the client's
    timeout, and retry with backoff.
  sample: >-
    urllib3.exceptions.ReadTimeoutError: HTTPConnectionPool(host='store', port=80): Read timed out.
  source: urllib3, urllib3/connectionpool.py

- id: network-socket-timeout
  category: network
  confidence: medium
  pattern: 'TimeoutError(: timed out|$)'
  near: '/(http/client|socket|ssl)\.py|aiohttp/|urllib3?/|httpcore/|open_connection'
  meaning: A service did not answer in time.
  remedy: >-
    Check that the service is up and that no NetworkPolicy drops the traffic. Raise the client's
    timeout, and retry with backoff.
  sample: |
    File "/usr/lib/python3.11/socket.py", line 706, in readinto
    TimeoutError: timed out
  source: CPython, Lib/socket.py

- id: network-cannot-connect
  category: network
  confidence: medium
  pattern: 'Max retries exceeded|Failed to establish a new connection|Cannot connect to host|All connection attempts failed|\bhttp(x|core)\.ConnectError|ProxyError|Tunnel connection failed|APIConnectionError|curl: \((5|6|7|18|28|35|52|56)\)'
  unless: 'too many 429'
  meaning: The program could not get an answer from a service.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: >-
    aiohttp.client_exceptions.ClientConnectorError: Cannot connect to host store:80 ssl:default
  source: aiohttp, aiohttp/client_exceptions.py; urllib3, urllib3/exceptions.py

- id: network-certificate
  category: network
  pattern: '(?i)certificate[_ ]verify[_ ]failed|x509: certificate|PKIX path (building|validation) failed|unable to get local issuer certificate|self[- ]signed certificate( in certificate chain|$)|SSL certificate problem|certificate has expired|unable to verify the first certificate|server certificate verification failed|invalid peer certificate'
  meaning: The server's TLS certificate is not trusted, has expired or is for another name.
  remedy: >-
    Install ca-certificates or your own CA in the image (SSL_CERT_FILE, REQUESTS_CA_BUNDLE,
    NODE_EXTRA_CA_CERTS or the JVM's trust store), or renew the certificate.
  retry: false
  sample: 'ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed'
  source: CPython 3.11, the messages of ssl; Go, src/crypto/x509/verify.go

- id: network-tls
  category: network
  confidence: medium
  pattern: '(?i)wrong[_ ]version[_ ]number|handshake[_ ]failure|SSL(Handshake)?(Error|Exception)\b|server gave HTTP response to HTTPS client'
  meaning: A TLS connection could not be set up, or broke.
  remedy: Check that the port speaks TLS, and that client and server share a version of it.
  sample: 'ssl.SSLError: [SSL: WRONG_VERSION_NUMBER] wrong version number'
  source: CPython 3.11, the messages of ssl

- id: network-bad-url
  category: bad-arguments
  confidence: medium
  pattern: 'No scheme supplied|No connection adapters were found|unknown url type|unsupported protocol scheme|URL is missing an ''http|MalformedURLException|ERR_INVALID_URL'
  meaning: A URL is empty or malformed.
  remedy: Check the setting or variable that it comes from, and begin it with http:// or https://.
  sample: 'requests.exceptions.MissingSchema: Invalid URL ''None'': No scheme supplied.'
  source: Requests, requests/models.py

- id: network-http-denied
  category: access-denied
  confidence: medium
  pattern: '(?i)\b40[137][ :,(-]+(client error|unauthori[sz]ed|forbidden|proxy authentication|message='')|\b(http( error| status)?|status([ _]?code)?|(error|response) code|returned( error)?|responded with)[ :=("-]+40[13]\b'
  meaning: A service refused the request's credentials.
  remedy: >-
    Check that the job's Secret or service account holds valid credentials with the permissions that
    the job needs.
  sample: >-
    requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: https://example.com/v1/data
  source: Requests, requests/models.py; the messages of curl

- id: network-http-not-found
  category: missing-file
  confidence: medium
  pattern: '(?i)\b404[ :,(-]+(client error|not found|message='')|\b(http( error| status)?|status([ _]?code)?|(error|response) code|returned( error)?|responded with)[ :=("-]+404\b'
  meaning: A service has nothing at the URL that was asked for.
  remedy: Check the URL, and the name and version of the object in it.
  sample: 'curl: (22) The requested URL returned error: 404'
  source: Requests, requests/models.py; the messages of curl

- id: network-http-rate-limit
  category: rate-limit
  confidence: medium
  pattern: '(?i)too ?many ?requests|\b429[ :,(-]+(client error|message='')|too many 429 error|\b(http( error| status)?|status([ _]?code)?|(error|response) code|returned( error)?|responded with)[ :=("-]+429\b'
  meaning: A service refused the request because too many were sent.
  remedy: Retry with backoff, run fewer requests at once, or ask for a higher quota.
  sample: 'urllib.error.HTTPError: HTTP Error 429: Too Many Requests'
  source: Requests, requests/models.py; the messages of curl

- id: network-http-server-error
  category: network
  confidence: medium
  pattern: '(?i)\b50[0234][ :,(-]+(server error|internal server|message='')|service (temporarily )?unavailable|bad gateway|gateway time-?out|too many 50\d error|\b(http( error| status)?|status([ _]?code)?|(error|response) code|returned( error)?|responded with)[ :=("-]+50[0234]\b'
  unless: '(?i)slow ?down|reduce your request rate|server ?busy'
  meaning: A service failed or was unavailable.
  remedy: Run the job again when the service has recovered, and retry such requests with backoff.
  sample: >-
    requests.exceptions.HTTPError: 503 Server Error: Service Unavailable for url:
    https://example.com/v1
  source: Requests, requests/models.py; the messages of curl

- id: network-grpc-unavailable
  category: network
  confidence: medium
  pattern: 'StatusCode\.(UNAVAILABLE|DEADLINE_EXCEEDED)|code = (Unavailable|DeadlineExceeded)|StatusRuntimeException: (UNAVAILABLE|DEADLINE_EXCEEDED)|failed to connect to all addresses'
  meaning: A gRPC service could not be reached, or did not answer in time.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: status = StatusCode.UNAVAILABLE
  source: gRPC, grpc/_channel.py

- id: network-grpc-denied
  category: access-denied
  pattern: 'StatusCode\.(UNAUTHENTICATED|PERMISSION_DENIED)|code = (Unauthenticated|PermissionDenied)|StatusRuntimeException: (UNAUTHENTICATED|PERMISSION_DENIED)'
  meaning: A gRPC service refused the call's credentials.
  remedy: >-
    Check that the job's Secret or service account holds valid credentials with the permissions that
    the job needs.
  sample: status = StatusCode.PERMISSION_DENIED
  source: gRPC, grpc/_channel.py

- id: network-unclosed-client
  role: teardown
  pattern: 'Unclosed (client session|connector)'
  sample: Unclosed client session
  source: aiohttp, aiohttp/client.py

- id: network-pool-noise
  role: harmless
  pattern: 'Connection pool is full, discarding connection|All log messages before absl::InitializeLog'
  sample: 'Connection pool is full, discarding connection: store. Connection pool size: 10'
  source: urllib3, urllib3/connectionpool.py

- id: network-bare-timeout
  category: network
  confidence: low
  pattern: '^(socket\.timeout|TimeoutError): timed out$'
  meaning: The other end of a socket did not answer in time.
  remedy: Check that the service or the peer is up and not stuck, or raise the socket's timeout.
  sample: 'TimeoutError: timed out'
  source: CPython, the socket module's messages
