# Replicas that talk over plain sockets, with no launcher to sum up.

- name: sockets-worker-fails-and-the-coordinator-echoes
  files:
    node.py: |
      import logging, math, os, time
      from multiprocessing.connection import Client, Listener
      index = int(os.environ["JOB_COMPLETION_INDEX"])
      logging.basicConfig(level="INFO", format=f"%(asctime)s [node {index}] %(message)s")

      def coordinate():
          listener = Listener(("localhost", 7000), backlog=4)
          workers = [listener.accept() for _ in range(2)]
          for turn in range(50):
              mean = sum(worker.recv() for worker in workers) / 2
              logging.info("round %d: %.3f", turn, mean)
              for worker in workers:
                  worker.send(mean)

      def work():
          time.sleep(1)
          with Client(("localhost", 7000)) as coordinator:
              for turn in range(50):
                  time.sleep(0.1)
                  shards = {n: n + 1 for n in range(6 if index == 2 else 50)}
                  coordinator.send(math.log(shards.get(turn)))
                  logging.info("round %d: %.3f", turn, coordinator.recv())

      work() if index else coordinate()
  replicas: [python node.py, python node.py, python node.py]
  answer: {category: program-error, key_line: ["TypeError: must be real number, not NoneType"], replica: 2}

- name: sockets-worker-stalls-and-the-others-time-out
  files:
    node.py: &node |
      import logging, os, socket, sys, threading, time
      index = int(os.environ["JOB_COMPLETION_INDEX"])
      logging.basicConfig(level="INFO", format=f"%(asctime)s %(levelname)s [node {index}] %(message)s")

      def barrier(peers):
          for peer in peers:
              peer.sendall(b".")
          for peer in peers:
              if not peer.recv(1):
                  raise ConnectionError("Connection closed by peer")

      def join():
          server = socket.create_server(("localhost", 7000 + index))
          time.sleep(1)
          peers = [socket.create_connection(("localhost", 7000 + n)) for n in range(index)]
          peers += [server.accept()[0] for _ in range(index + 1, int(sys.argv[1]))]
          for peer in peers:
              peer.settimeout(20)
          return peers

      peers = join()
      for step in range(200):
          if step == int(os.environ.get("STALL_AT", -1)):
              threading.Event().wait()
          time.sleep(0.2)
          logging.info("step %d computed, waiting at the barrier", step)
          barrier(peers)
  replicas: [python node.py 3, STALL_AT=9 python node.py 3, python node.py 3]
  answer: {category: hang, key_line: ["TimeoutError: timed out"], replica: 1}

- name: sockets-peer-outside-the-job-goes-away
  files:
    node.py: *node
  command: JOB_COMPLETION_INDEX=1 timeout 3 python node.py 2 2>/dev/null & exec python node.py 2
  answer: {category: peer-lost, key_line: ["by peer"]}

- name: sockets-port-is-in-use
  files:
    node.py: *node
  command: python -m http.server -b localhost 7000 >/dev/null 2>&1 & sleep 2; exec python node.py 2
  answer: {category: rendezvous, key_line: ["Address already in use"]}
