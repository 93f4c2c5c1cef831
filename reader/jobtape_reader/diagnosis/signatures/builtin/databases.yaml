# Databases and message brokers.

- id: databases-login
  category: access-denied
  pattern: 'password authentication failed|no password supplied|no pg_hba\.conf entry|permission denied for (table|schema|database|relation|sequence)|Access denied for user|\bWRONGPASS\b|\bNOAUTH\b|invalid username-password pair|(Topic|Group)Authorization(Failed|Exception)|SaslAuthentication'
  meaning: The database refused the job's user or password, or that user lacks a privilege.
  remedy: Check the user and password in the job's Secret, and what that user has been granted.
  sample: 'psycopg2.OperationalError: FATAL: password authentication failed for user "etl"'
  source: PostgreSQL 15, the messages of postgres and libpq; redis-py, redis/_parsers/base.py

- id: databases-unreachable
  category: network
  pattern: 'Can''t connect to (local )?MySQL server|Lost connection to MySQL|MySQL server has gone away|server closed the connection unexpectedly|the database system is (starting up|shutting down|in recovery)|terminating connection due to administrator|Error -?\d+ connecting to \S+:\d+|NoBrokersAvailable|not present in metadata after \d+ ms|Unable to bootstrap from|Communications link failure|ServerSelectionTimeoutError'
  meaning: The database or broker could not be reached, or dropped the connection.
  remedy: >-
    Check the address, that the service is up, and that no NetworkPolicy or proxy blocks the pod.
    Retry with backoff.
  sample: 'pymysql.err.OperationalError: (2013, ''Lost connection to MySQL server during query'')'
  source: PyMySQL, pymysql/connections.py; PostgreSQL 15, the messages of libpq

- id: databases-connections
  category: resource-limit
  confidence: medium
  pattern: 'too many clients already|remaining connection slots are reserved|[Tt]oo many connections|max number of clients reached|QueuePool limit of size'
  meaning: The database, or the client's pool, has no connection left.
  remedy: >-
    Release connections after use, run fewer pods at once, or put a pooler in front of the database.
  retry: true
  sample: 'FATAL: sorry, too many clients already'
  source: PostgreSQL 15, the messages of postgres; SQLAlchemy, sqlalchemy/pool/impl.py

- id: databases-contention
  category: program-error
  confidence: medium
  pattern: '(ERROR: +|DeadlockDetected\w*: )deadlock detected|Deadlock found when trying to get lock|could not serialize access|database is locked|Lock wait timeout exceeded'
  meaning: A transaction failed because of a conflict with another transaction.
  remedy: >-
    Retry the transaction, keep transactions short, and take locks in the same order everywhere.
  retry: true
  sample: 'sqlite3.OperationalError: database is locked'
  source: SQLite, the messages of libsqlite3; PostgreSQL 15, the messages of postgres

- id: databases-statement-timeout
  category: network
  confidence: medium
  pattern: 'canceling statement due to (statement|lock) timeout'
  meaning: The database cancelled a query that took too long.
  remedy: Make the query cheaper, or raise statement_timeout for this job.
  sample: 'ERROR: canceling statement due to statement timeout'
  source: PostgreSQL 15, the messages of postgres

- id: databases-row-rejected
  category: bad-data
  confidence: medium
  pattern: 'violates (unique|not-null|foreign key|check) constraint|invalid input syntax for|value too long for type|(extra data after last expected|missing data for) column|(UNIQUE|NOT NULL|CHECK|FOREIGN KEY) constraint failed|Duplicate entry ''|database disk image is malformed|file is not a database'
  meaning: The database rejected a row, or its file is damaged.
  remedy: >-
    Correct the row or file that the message names. If an earlier attempt wrote the row, make the
    insert idempotent.
  sample: 'ERROR: duplicate key value violates unique constraint "orders_pkey"'
  source: PostgreSQL 15, the messages of postgres; SQLite, the messages of libsqlite3

- id: databases-schema
  category: program-error
  confidence: medium
  pattern: '(relation|column) "[^"]+" (of relation "[^"]+" )?does not exist|no such (table|column): |syntax error at or near|ambiguous column name|column reference "[^"]+" is ambiguous|near "[^"]*": syntax error'
  meaning: A query does not fit the database's schema, or is not valid SQL.
  remedy: Run the migrations before the job, or correct the query.
  sample: 'ERROR: relation "events" does not exist'
  source: PostgreSQL 15, the messages of postgres; SQLite, the messages of libsqlite3

- id: databases-address
  category: bad-arguments
  confidence: medium
  pattern: 'Could not parse (SQLAlchemy|rfc1738) URL|database "[^"]+" does not exist|Unknown database ''|invalid dsn'
  meaning: The connection string is malformed, or names a database that does not exist.
  remedy: Correct the connection string in the job's Secret or configuration.
  sample: 'sqlalchemy.exc.ArgumentError: Could not parse SQLAlchemy URL from given URL string'
  source: SQLAlchemy, sqlalchemy/engine/url.py

- id: databases-disk-full
  category: disk-full
  pattern: 'database or disk is full'
  meaning: SQLite had no room for its database or its temporary files.
  remedy: Enlarge the volume, or point SQLITE_TMPDIR at a larger one.
  sample: 'sqlite3.OperationalError: database or disk is full'
  source: SQLite, the messages of libsqlite3
