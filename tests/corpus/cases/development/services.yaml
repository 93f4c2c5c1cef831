# Clients of a service. The service is a mock on the loopback interface.

- name: service-s3-access-denied
  files:
    mock.py: &mock |
      """Answers with each status in turn, and then goes on with the last."""
      import http.server, os, ssl, sys, time
      statuses = sys.argv[1:]
      CODES = {"403": ("AccessDenied", "Access Denied"), "404": ("NoSuchKey", "The specified key does not exist.")}

      class Handler(http.server.BaseHTTPRequestHandler):
          def do_GET(self):
              status = statuses.pop(0) if len(statuses) > 1 else statuses[0]
              if status == "stall":
                  time.sleep(60)
              body = "{}"
              if status in CODES:
                  body = "<Error><Code>%s</Code><Message>%s</Message></Error>" % CODES[status]
              self.send_response(int(status))
              self.send_header("Content-Length", str(len(body)))
              self.end_headers()
              self.wfile.write(body.encode())
          do_POST = do_PUT = do_GET

      server = http.server.ThreadingHTTPServer(("127.0.0.1", 9000), Handler)
      if os.path.exists("cert.pem"):
          context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
          context.load_cert_chain("cert.pem", "key.pem")
          server.socket = context.wrap_socket(server.socket, server_side=True)
      if not os.fork():
          server.serve_forever()
    upload.py: |
      import logging, boto3
      logging.basicConfig(level="INFO")
      s3 = boto3.client("s3", endpoint_url="http://localhost:9000", aws_access_key_id="test", aws_secret_access_key="test")

      def publish(path):
          logging.info("Uploading %s", path)
          s3.upload_file(path, "models", f"ranker/{path}")

      open("model.bin", "w").write("weights")
      logging.info("Training finished")
      publish("model.bin")
  setup: python mock.py 403
  command: python upload.py
  answer: {category: access-denied, key_line: ["An error occurred (AccessDenied)"]}

- name: service-s3-missing-key-after-retries
  trap: true
  files:
    mock.py: *mock
    fetch.py: |
      import logging, boto3, botocore.config
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")
      s3 = boto3.client("s3", endpoint_url="http://localhost:9000", aws_access_key_id="test", aws_secret_access_key="test",
                        config=botocore.config.Config(retries={"total_max_attempts": 1}))

      def fetch(key):
          for attempt in range(1, 5):
              try:
                  return s3.get_object(Bucket="events", Key=key)["Body"].read()
              except s3.exceptions.NoSuchKey:
                  raise
              except Exception as error:
                  logging.warning("Attempt %d: %s", attempt, error)

      for day in range(1, 6):
          fetch(f"day={day}/part-0.json")
          logging.info("Fetched day %d", day)
  setup: python mock.py 429 503 200 200 200 404
  command: python fetch.py
  answer: {category: missing-file, key_line: ["An error occurred (NoSuchKey)"]}

- name: service-rate-limit-behind-tenacity
  files:
    mock.py: *mock
    label.py: |
      import requests, tenacity

      @tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_fixed(0.2))
      def complete(prompt):
          response = requests.post("http://localhost:9000/v1/completions")
          response.raise_for_status()
          return response.json()

      for number in range(10):
          complete(f"Label document {number}")
          print(f"Labelled document {number}", flush=True)
  setup: python mock.py 200 200 200 429
  command: python label.py
  answer: {category: rate-limit, key_line: ["429 Client Error: Too Many Requests"]}

- name: service-name-does-not-resolve
  files:
    track.py: |
      import requests

      def start_run(name):
          print(f"Registering run {name}", flush=True)
          return requests.post("http://tracking.example.invalid:5000/api/runs", json={"name": name})

      start_run("baseline")
  command: python track.py
  answer: {category: network, key_line: ["Temporary failure in name resolution"]}

- name: service-untrusted-certificate
  files:
    mock.py: *mock
    download.py: |
      import urllib.request

      def download(name):
          print(f"Downloading {name}", flush=True)
          urllib.request.urlretrieve(f"https://localhost:9000/datasets/{name}", name)

      download("reviews.tar.gz")
  setup: |
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem
    python mock.py 200
  command: python download.py
  answer: {category: network, key_line: ["CERTIFICATE_VERIFY_FAILED"]}

- name: service-read-times-out
  files:
    mock.py: *mock
    sync.py: |
      import logging, sys, requests
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)-8s %(message)s")
      try:
          for page in range(9):
              requests.get("http://localhost:9000/features", params={"page": page}, timeout=2)
              logging.info("Synced page %d", page)
      except Exception as error:
          logging.critical("Giving up: %s", error)
          sys.exit(1)
      finally:
          logging.info("Closing the feature store")
          logging.info("Done")
  setup: python mock.py 200 200 200 stall
  command: python sync.py
  answer: {category: network, key_line: ["Read timed out"]}

- name: service-retried-refusals-before-a-key-error
  trap: true
  files:
    mock.py: *mock
    client.py: |
      import logging, requests, urllib3
      logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(name)s: %(message)s")
      session = requests.Session()
      session.mount("http://", requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(8, backoff_factor=0.4)))

      def best_score(results):
          return results["metrics"]["f1"]

      session.get("http://localhost:9000/health")
      logging.info("The model server is up")
      print(best_score({"metric": {"f1": 0.8}}))
  command: (sleep 3; python mock.py 200) >/dev/null 2>&1 & exec python client.py
  answer: {category: program-error, key_line: ["KeyError: 'metrics'"]}
