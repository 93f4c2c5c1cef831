# C and C++.

- name: cpp-bad-alloc
  files:
    mesh.cpp: |
      #include <iostream>
      #include <vector>
      int main() {
        for (size_t side = 64; side < 4096; side *= 2) {
          std::cout << "Refining the grid to " << side << "^3" << std::endl;
          std::vector<double> grid(side * side * side);
        }
      }
  setup: g++ -o mesh mesh.cpp
  command: ulimit -c 0 -v 500000; exec ./mesh
  answer: {category: out-of-memory, key_line: ["std::bad_alloc"]}

- name: c-double-free
  files:
    align.c: |
      #include <stdio.h>
      #include <stdlib.h>
      int main(void) {
        char *read = malloc(150);
        for (int n = 1; n <= 4; n++) fprintf(stderr, "[align] processed %d reads, 0 errors\n", n * 10000);
        free(read);
        free(read);
      }
    run.sh: |
      set -e
      ./align
      echo finished
  setup: gcc -w -o align align.c
  command: ulimit -c 0; exec bash run.sh
  answer: {category: crash, key_line: ["double free detected"]}

- name: c-illegal-instruction-after-a-warning
  trap: true
  files:
    infer.c: |
      #include <stdio.h>
      int main(void) {
        if (!fopen("tuning.cache", "r")) perror("warning: tuning.cache");
        fprintf(stderr, "loaded 291 tensors\nwarming up\n");
        __builtin_trap();
      }
  setup: gcc -o infer infer.c
  command: ulimit -c 0; exec ./infer
  answer: {category: crash, key_line: null}
