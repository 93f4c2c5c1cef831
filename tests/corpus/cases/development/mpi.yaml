# Jobs of several processes, under mpirun.

- name: mpi-one-rank-raises
  files:
    solve.py: &solve |
      import numpy as np
      from mpi4py import MPI
      world = MPI.COMM_WORLD

      def step(number):
          matrix = np.eye(4) * (0 if (world.rank, number) == (2, 3) else 1)
          return np.linalg.solve(matrix, np.ones(4)).sum()

      for number in range(10):
          total = world.allreduce(step(number))
          if world.rank == 0:
              print(f"iteration {number}: residual {total}", flush=True)
  command: |
    export MPI4PY_LIBMPI=$(dirname "$(which mpirun)")/../lib/libmpi.so
    mpirun --allow-run-as-root --oversubscribe --tag-output -n 3 python -m mpi4py solve.py
  answer: {category: numerics, key_line: ["LinAlgError: Singular matrix"], rank: 2}

- name: mpi-no-rank-finds-the-library
  files:
    solve.py: *solve
  command: mpirun --allow-run-as-root --oversubscribe --tag-output -n 3 python -m mpi4py solve.py
  answer:
    category: missing-dependency
    key_line: ["cannot load MPI library", "cannot open shared object file"]

- name: mpi-one-rank-segfaults
  files:
    halo.c: |
      #include <mpi.h>
      #include <stdio.h>
      void exchange(double *halo) { halo[0] = 1; MPI_Barrier(MPI_COMM_WORLD); }
      int main(int argc, char **argv) {
        int rank; double halo[4];
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        for (int t = 0; t < 9; t++) {
          exchange(rank == 1 && t == 5 ? NULL : halo);
          if (!rank) { printf("timestep %d\n", t); fflush(stdout); }
        }
        return MPI_Finalize();
      }
  setup: OMPI_CC=gcc mpicc -o halo halo.c
  command: mpirun --allow-run-as-root --oversubscribe -n 3 ./halo
  answer: {category: crash, key_line: ["Segmentation fault"], rank: 1}

- name: mpi-too-few-slots
  command: echo "Launching 64 ranks"; mpirun --allow-run-as-root -n 64 hostname
  answer: {category: bad-arguments, key_line: ["There are not enough slots available"]}
