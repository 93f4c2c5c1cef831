# Shells and the commands that scripts run.

- id: shell-command-missing
  category: missing-dependency
  pattern: '(?P<command>[^\s:]+): command not found'
  meaning: The script runs {command}, which is not in the image.
  remedy: Install {command} in the image, or add its folder to PATH.
  sample: 'run.sh: line 3: aws: command not found'
  source: the output of bash

- id: shell-command-not-found
  category: missing-dependency
  pattern: '(: (line )?\d+:( exec:)?|^(/bin/)?(ba|a|da)?sh:( exec:)?) (?P<command>[^\s:]+): not found$'
  meaning: The script runs {command}, which is not in the image.
  remedy: Install {command} in the image, or add its folder to PATH.
  sample: 'run.sh: 3: aws: not found'
  source: the output of dash and BusyBox

- id: shell-interpreter-missing
  category: missing-dependency
  pattern: 'bad interpreter|cannot execute: required file not found|^(/usr/bin/)?env: .*No such file or directory|^exec \S+: no such file or directory|exec user process caused:? "?no such file|\$''\\r'': command not found'
  meaning: A program, or the interpreter or loader that it names, is not in the image.
  remedy: >-
    Check the #! line and that the script has Unix line endings. A binary needs the C library that
    it was built for.
  sample: 'bash: line 1: ./run.sh: cannot execute: required file not found'
  source: the output of bash

- id: shell-variable-missing
  category: bad-arguments
  pattern: '(?P<name>\w+): (unbound variable|parameter (null or )?not set)'
  meaning: The script uses ${name}, which is not set.
  remedy: Set {name} in the container's `env` or `args`, or give it a default in the script.
  sample: 'run.sh: line 5: BUCKET: unbound variable'
  source: the output of bash, dash and BusyBox

- id: shell-variable-required
  category: bad-arguments
  confidence: low
  pattern: ': (line )?\d+: [A-Z][A-Z0-9]*_[A-Z0-9_]+: '
  meaning: The script requires a variable that is not set.
  remedy: Set the variable in the container's `env`, or take it from a ConfigMap or Secret.
  sample: 'run.sh: line 5: RUN_ID: give the id of the run'
  source: the output of bash, dash and BusyBox

- id: shell-syntax
  category: program-error
  pattern: 'syntax error near unexpected token|: \d+: Syntax error: |line \d+: syntax error: |unexpected EOF while looking for matching|: [Bb]ad substitution|[Ii]llegal option -o pipefail|: (\[\[|source): not found$'
  meaning: The shell could not run the script as it is written.
  remedy: Correct the line shown. Run a script that uses bash's features with bash, not sh.
  sample: 'run.sh: 2: set: Illegal option -o pipefail'
  source: the output of bash, dash and BusyBox

- id: shell-path-missing
  category: missing-file
  confidence: medium
  pattern: 'can''t cd to |cannot open \S+ No such file|No rule to make target|not a git repository|fatal: repository ''.*'' (not found|does not exist)|Remote branch \S+ not found|couldn''t find remote ref'
  meaning: A file, folder or revision that the script uses does not exist.
  remedy: Check its name, the container's workingDir, and the volume mounts.
  sample: 'run.sh: 4: cd: can''t cd to /workspace'
  source: the output of dash, make and git

- id: shell-killed
  category: out-of-memory
  confidence: medium
  pattern: '^Killed$|\d+ Killed(\s|$)|Killed signal terminated program|\] Killed$|terminated by signal 9\b'
  meaning: A process was killed with SIGKILL, most likely by the kernel for lack of memory.
  remedy: Raise the container's memory limit, or hold less in memory at once.
  sample: 'run.sh: line 7: 21 Killed python prepare.py'
  source: the output of bash, dash and BusyBox

- id: shell-closing
  role: teardown
  pattern: '^Terminated$|\d+ Terminated\s|Exiting with failure status due to previous errors|Error is not recoverable: exiting now|Try ''.* --help'' for (more information|help)|Waiting for unfinished jobs'
  sample: 'tar: Exiting with failure status due to previous errors'
  source: the output of tar and coreutils

- id: shell-step-failed
  role: echo
  category: program-error
  confidence: low
  pattern: 'make(\[\d+\])?: \*\*\* .*Error \d+|subprocess-exited-with-error|Child returned status \d+'
  meaning: A command that a build tool ran has failed.
  remedy: Read that command's own output, earlier in the log.
  sample: 'make: *** [Makefile:12: train] Error 1'
  source: the output of make

- id: shell-git-denied
  category: access-denied
  pattern: 'could not read (Username|Password) for|Authentication failed for ''|Permission denied \(publickey|Host key verification failed|detected dubious ownership'
  meaning: Git or SSH lacks credentials, or does not trust the host or the repository.
  remedy: >-
    Mount a token, or a key and known_hosts, from a Secret. For a checkout that another user owns,
    set safe.directory.
  sample: 'fatal: could not read Username for ''https://example.com'': No such device or address'
  source: Git, the messages of git and git-remote-http

- id: shell-package-unavailable
  category: missing-dependency
  confidence: medium
  pattern: 'No matching distribution found for|Could not find a version that satisfies|ResolutionImpossible|requires a different Python|is not a supported wheel on this platform|Failed (building|to build) (installable )?wheel|Unable to locate package'
  meaning: A package could not be installed in the version that was asked for.
  remedy: >-
    Check its name and version, and that the pod reaches the index. It is more reliable to install
    packages when the image is built.
  sample: 'ERROR: No matching distribution found for featurelib==9.1'
  source: pip, pip/_internal/resolution/resolvelib/factory.py

- id: shell-notices
  role: harmless
  pattern: 'pip''s dependency resolver does not currently|requires .*, (but you have .* which is incompatible|which is not installed)\.$|Running pip as the ''root'' user|^debconf: .*|setlocale: LC_\w+: cannot change locale.*|cannot set terminal process group|no job control in this shell'
  sample: >-
    ERROR: pip's dependency resolver does not currently take into account all the packages that are
    installed.
  source: pip, pip/_internal/commands/install.py
