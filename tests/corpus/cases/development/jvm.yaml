- name: java-last-caused-by
  files:
    Export.java: |
      import java.io.*;
      import java.net.Socket;
      import java.util.concurrent.*;
      import java.util.logging.Logger;

      public class Export {
        static Socket connect() {
          try { return new Socket("localhost", 5432); }
          catch (IOException e) { throw new IllegalStateException("Could not initialize the pool", e); }
        }
        public static void main(String[] args) throws Exception {
          Logger.getLogger("export").info("Exporting table orders");
          ExecutorService pool = Executors.newSingleThreadExecutor();
          try { pool.submit(Export::connect).get(); }
          catch (ExecutionException e) { throw new RuntimeException("Step export-orders failed", e); }
          finally { pool.shutdown(); }
        }
      }
  setup: javac Export.java
  command: java Export
  answer: {category: network, key_line: ["java.net.ConnectException: Connection refused"]}

- name: java-heap-is-full
  files:
    Join.java: |
      import java.util.*;

      public class Join {
        public static void main(String[] args) {
          Map<Integer, byte[]> table = new HashMap<>();
          for (int row = 0; row < 100000; row++) {
            table.put(row, new byte[65536]);
            if (row % 100 == 0) System.out.println("Hashed " + row + " row groups");
          }
        }
      }
  setup: javac Join.java
  command: java -Xmx32m Join
  answer: {category: out-of-memory, key_line: ["java.lang.OutOfMemoryError"]}

- name: java-out-of-memory-error-means-threads
  files:
    Fanout.java: |
      public class Fanout {
        public static void main(String[] args) {
          for (int partition = 0; partition < 200; partition++) {
            Thread consumer = new Thread(null, () -> {
              try { Thread.sleep(20000); } catch (InterruptedException e) { }
            }, "consumer-" + partition, 64 << 20);
            consumer.setDaemon(true);
            consumer.start();
            if (partition % 5 == 0) System.out.println("Started consumer " + partition);
          }
        }
      }
  setup: javac Fanout.java
  command: ulimit -v 3000000; MALLOC_ARENA_MAX=1 exec java -Xmx32m Fanout
  answer: {category: resource-limit, key_line: ["unable to create native thread"]}

- name: java-class-is-missing
  files:
    Main.java: |
      public class Main {
        public static void main(String[] args) {
          System.out.println("Compacting 14 files");
          org.example.codec.Snappy.compress();
        }
      }
    org/example/codec/Snappy.java: |
      package org.example.codec;
      public class Snappy { public static void compress() { } }
  setup: javac Main.java; rm -r org
  command: java Main
  answer: {category: missing-dependency, key_line: ["NoClassDefFoundError", "ClassNotFoundException"]}

- name: java-caught-refusal-before-a-null-pointer
  trap: true
  files:
    Billing.java: |
      import java.net.*;
      import java.util.*;
      import java.util.logging.*;

      public class Billing {
        static final Logger log = Logger.getLogger("billing");
        static double convert(Map<String, Double> rates, String currency) { return 10 * rates.get(currency); }
        public static void main(String[] args) throws Exception {
          try { new Socket("localhost", 6379); }
          catch (ConnectException e) { log.log(Level.WARNING, "No cache; reading rates from the file", e); }
          for (String currency : List.of("EUR", "USD", "CHF"))
            log.info("Invoiced " + convert(Map.of("EUR", 1.0, "USD", 1.1), currency));
        }
      }
  setup: javac -g Billing.java
  command: java Billing
  answer: {category: program-error, key_line: ["java.lang.NullPointerException"]}
